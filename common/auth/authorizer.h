// Authorizes calls by role, revocation list and rate limit.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "common/auth/access_policy.h"
#include "common/auth/credentials.h"

namespace bellhop {

// Thread-safe. With empty credentials, it checks roles only.
class Authorizer {
 public:
  // `on_refusal`, if set, receives the status of each call that Authorize refuses.
  explicit Authorizer(Credentials credentials, std::function<void(const absl::Status&)> on_refusal = {});

  // Returns CheckNotRevoked's error, PERMISSION_DENIED if the caller's role may not call `method`, or
  // RESOURCE_EXHAUSTED above kMaxCallsPerSecond. AgentService.Stop has no rate limit.
  absl::Status Authorize(const Caller& caller, std::string_view method);

  // Returns UNAUTHENTICATED if the caller has no certificate or a revoked one. Streams call this repeatedly. A
  // change to revoked.txt takes effect within 250 ms.
  absl::Status CheckNotRevoked(const Caller& caller);

  const Credentials& credentials() const { return credentials_; }

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status CheckCall(const Caller& caller, std::string_view method);

  Credentials credentials_;
  const std::function<void(const absl::Status&)> on_refusal_;
  std::mutex mutex_;  // Guards bucket_empty_times_.
  // Leaky-bucket state by identity: the time at which the bucket is empty again.
  std::map<std::string, Clock::time_point> bucket_empty_times_;
};

}  // namespace bellhop
