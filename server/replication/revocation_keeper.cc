#include "server/replication/revocation_keeper.h"

#include "common/rpc/background_call.h"
#include "db/revocation_store.h"

namespace bellhop::replication {

// A failed merge is repeated, and the health check reports a store that fails.
RevocationKeeper::RevocationKeeper(db::Database& database, const Credentials& credentials)
    : database_(database), revocations_(credentials ? credentials.revocations : nullptr) {
  static constexpr std::chrono::milliseconds kMergeInterval{500};
  if (revocations_ == nullptr) return;
  db::MergeRevocations(database_, *revocations_).IgnoreError();
  merge_thread_ = std::jthread([this](const std::stop_token& stop_token) {
    while (SleepUnlessStopped(stop_token, kMergeInterval)) db::MergeRevocations(database_, *revocations_).IgnoreError();
  });
}

absl::StatusOr<v1::SyncRevocationsResponse> RevocationKeeper::SyncRevocations(
    const v1::SyncRevocationsRequest& request) {
  constexpr int kMaxRevocationCount = 10'000;
  if (revocations_ == nullptr) return FailedPrecondition("this server has no --credentials");
  if (request.revocations_size() > kMaxRevocationCount)
    return Invalid("revocations: has ", request.revocations_size(), " elements; expected at most ",
                   kMaxRevocationCount);
  if (!request.revocations().empty()) {
    RETURN_IF_ERROR(PrefixError("revocations", revocations_->AddSignedRevocations(FromProto(request.revocations()))));
    RETURN_IF_ERROR(db::MergeRevocations(database_, *revocations_));
  }
  v1::SyncRevocationsResponse response;
  response.set_digest(revocations_->GetDigest());
  if (response.digest() != request.known_digest())
    *response.mutable_revocations() = ToProto(revocations_->ListSignedRevocations());
  return response;
}

}  // namespace bellhop::replication
