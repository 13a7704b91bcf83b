#include "server/replication/feed_client.h"

#include "common/rpc/background_call.h"

namespace bellhop::replication {
namespace {

constexpr std::chrono::seconds kPollTimeout{5};
// For up to about 2 MB. The channel's keepalive ends a call on a silent link sooner.
constexpr std::chrono::seconds kTransferTimeout{120};

}  // namespace

template <typename Request, typename Response>
absl::StatusOr<Response> FeedClient::CallPrimary(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                                              Response*),
                                                 const Request& request, std::chrono::seconds timeout,
                                                 const std::stop_token& stop_token) {
  if (stub_ == nullptr) stub_ = v1::ReplicationService::NewStub(CreateChannel(primary_address_, credentials_));
  absl::StatusOr<Response> response = CallUnaryMethod(*stub_, method, request, timeout, stop_token);
  if (response.ok()) {
    sent_bytes_ += request.ByteSizeLong();
    received_bytes_ += response->ByteSizeLong();
    return response;
  }
  if (absl::IsUnimplemented(response.status()))
    return FailedPrecondition(primary_address_, " has no change feed; expected a Bellhop server of this release");
  if (absl::IsDeadlineExceeded(response.status()) || absl::IsUnavailable(response.status())) {
    stub_.reset();
    return PrefixError(absl::StrCat("cannot reach ", primary_address_, credentials_ ? "" : " without TLS"), response);
  }
  return PrefixError(primary_address_, response);
}

absl::StatusOr<v1::ListMapHeadsResponse> FeedClient::ListMapHeads(const v1::ListMapHeadsRequest& request,
                                                                  const std::stop_token& stop_token) {
  return CallPrimary(&Stub::ListMapHeads, request, kPollTimeout, stop_token);
}

absl::StatusOr<v1::DiffBucketsResponse> FeedClient::DiffBuckets(const v1::DiffBucketsRequest& request,
                                                                const std::stop_token& stop_token) {
  return CallPrimary(&Stub::DiffBuckets, request, kTransferTimeout, stop_token);
}

absl::StatusOr<v1::ReadViewDataResponse> FeedClient::ReadViewData(const v1::ReadViewDataRequest& request,
                                                                  const std::stop_token& stop_token) {
  return CallPrimary(&Stub::ReadViewData, request, kTransferTimeout, stop_token);
}

}  // namespace bellhop::replication
