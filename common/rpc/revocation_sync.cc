#include "common/rpc/revocation_sync.h"

#include "absl/log/log.h"
#include "common/files.h"
#include "common/rpc/background_call.h"

namespace bellhop {
namespace {

void RunRevocationSyncLoop(const std::stop_token& stop_token, const std::string& server_address,
                           const Credentials& credentials, const std::filesystem::path& cache_file) {
  constexpr std::chrono::seconds kSyncInterval{2};
  RevocationList& revocations = *credentials.revocations;
  std::unique_ptr<v1::AccessService::Stub> stub;
  uint64_t cached_digest = 0;
  do {
    if (stub == nullptr) stub = v1::AccessService::NewStub(CreateChannel(server_address, credentials));
    // The connection may be half-open after an error. The queries that use the same server report its absence.
    if (!ExchangeRevocations(*stub, revocations, stop_token).ok()) stub.reset();
    if (const uint64_t digest = revocations.GetDigest();
        !cache_file.empty() && std::exchange(cached_digest, digest) != digest) {
      const absl::Status status = WritePrivateFile(cache_file, FormatRevocations(revocations.ListSignedRevocations()));
      LOG_IF(ERROR, !status.ok()) << status.message();
    }
  } while (SleepUnlessStopped(stop_token, kSyncInterval));
}

}  // namespace

RevocationMessages ToProto(std::span<const Revocation> revocations) {
  RevocationMessages messages;
  for (const auto& [identity, signature] : revocations) {
    v1::Revocation& message = *messages.Add();
    message.set_identity(identity);
    message.set_signature(signature);
  }
  return messages;
}

std::vector<Revocation> FromProto(const RevocationMessages& messages) {
  std::vector<Revocation> revocations;
  for (const v1::Revocation& message : messages) revocations.push_back({message.identity(), message.signature()});
  return revocations;
}

absl::Status ExchangeRevocations(v1::AccessService::Stub& stub, RevocationList& revocations,
                                 const std::stop_token& stop_token) {
  constexpr std::chrono::seconds kTimeout{10};
  constexpr auto kMethod = &v1::AccessService::Stub::SyncRevocations;
  v1::SyncRevocationsRequest request;
  request.set_known_digest(revocations.GetDigest());
  ASSIGN_OR_RETURN(const v1::SyncRevocationsResponse response,
                   CallUnaryMethod(stub, kMethod, request, kTimeout, stop_token));
  RETURN_IF_ERROR(revocations.AddSignedRevocations(FromProto(response.revocations())));
  request.set_known_digest(revocations.GetDigest());
  if (response.digest() == request.known_digest()) return absl::OkStatus();
  *request.mutable_revocations() = ToProto(revocations.ListSignedRevocations());
  return CallUnaryMethod(stub, kMethod, request, kTimeout, stop_token).status();
}

std::jthread StartRevocationSync(const std::string& server_address, const Credentials& credentials,
                                 const std::filesystem::path& cache_file) {
  if (credentials.revocations == nullptr) return {};
  // This fails for the file of another site, which the first exchange replaces.
  credentials.revocations->AddSignedRevocations(ParseRevocations(ReadFile(cache_file).value_or(""))).IgnoreError();
  return std::jthread(RunRevocationSyncLoop, server_address, credentials, cache_file);
}

}  // namespace bellhop
