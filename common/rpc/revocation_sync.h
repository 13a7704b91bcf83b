// Exchanges signed revocations with a server, through AccessService.
#pragma once

#include <thread>

#include "bellhop/v1/access.grpc.pb.h"
#include "common/auth/credentials.h"
#include "common/auth/revocation_list.h"

namespace bellhop {

using RevocationMessages = google::protobuf::RepeatedPtrField<v1::Revocation>;

RevocationMessages ToProto(std::span<const Revocation> revocations);
std::vector<Revocation> FromProto(const RevocationMessages& messages);

// Makes `revocations` and the server of `stub` each contain the signed revocations of the other. If they are equal,
// that takes one call of a few bytes.
absl::Status ExchangeRevocations(v1::AccessService::Stub& stub, RevocationList& revocations,
                                 const std::stop_token& stop_token = {});

// Returns a thread that calls ExchangeRevocations for `credentials.revocations` every 2 s, or no thread without
// credentials. The list is kept in `cache_file`, if that is not empty, so that it holds after a restart without a
// network. The file is loaded before this function returns.
std::jthread StartRevocationSync(const std::string& server_address, const Credentials& credentials,
                                 const std::filesystem::path& cache_file = {});

}  // namespace bellhop
