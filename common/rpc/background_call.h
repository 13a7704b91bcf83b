// Unary calls for a background thread that must stop promptly.
#pragma once

#include <condition_variable>
#include <stop_token>

#include "common/rpc/channel.h"

namespace bellhop {

// Calls `method` of `stub` once. The call ends after `timeout`, and is cancelled when `stop_token` is triggered.
template <typename Stub, typename Request, typename Response>
absl::StatusOr<Response> CallUnaryMethod(Stub& stub,
                                         grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                                         const Request& request, std::chrono::milliseconds timeout,
                                         const std::stop_token& stop_token = {}) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + timeout);
  const std::stop_callback cancel_on_stop(stop_token, [&] { context.TryCancel(); });
  Response response;
  RETURN_IF_ERROR(FromGrpc((stub.*method)(&context, request, &response)));
  return response;
}

// Sleeps for `duration`. Returns false, at once, if `stop_token` is triggered.
inline bool SleepUnlessStopped(const std::stop_token& stop_token, std::chrono::milliseconds duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop_token, duration,
                                                 [&] { return stop_token.stop_requested(); });
}

}  // namespace bellhop
