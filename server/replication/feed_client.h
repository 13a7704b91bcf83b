// A replica's connection to its primary's change feed.
#pragma once

#include <atomic>
#include <stop_token>

#include "bellhop/v1/replication.grpc.pb.h"
#include "common/auth/credentials.h"

namespace bellhop::replication {

// Counts the bytes that it transfers, and replaces its connection after a timeout, since that may be half-open. Only
// the accessors are thread-safe. Each call is cancelled when its `stop_token` is triggered.
class FeedClient {
 public:
  FeedClient(std::string primary_address, Credentials credentials)
      : primary_address_(std::move(primary_address)), credentials_(std::move(credentials)) {}

  absl::StatusOr<v1::ListMapHeadsResponse> ListMapHeads(const v1::ListMapHeadsRequest& request,
                                                        const std::stop_token& stop_token);
  absl::StatusOr<v1::DiffBucketsResponse> DiffBuckets(const v1::DiffBucketsRequest& request,
                                                      const std::stop_token& stop_token);
  absl::StatusOr<v1::ReadViewDataResponse> ReadViewData(const v1::ReadViewDataRequest& request,
                                                        const std::stop_token& stop_token);

  int64_t sent_bytes() const { return sent_bytes_; }
  int64_t received_bytes() const { return received_bytes_; }

 private:
  using Stub = v1::ReplicationService::Stub;

  template <typename Request, typename Response>
  absl::StatusOr<Response> CallPrimary(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                                       const Request& request, std::chrono::seconds timeout,
                                       const std::stop_token& stop_token);

  const std::string primary_address_;
  const Credentials credentials_;
  std::unique_ptr<Stub> stub_;
  std::atomic<int64_t> sent_bytes_ = 0;
  std::atomic<int64_t> received_bytes_ = 0;
};

}  // namespace bellhop::replication
