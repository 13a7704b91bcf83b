#include "common/auth/authorizer.h"

#include "common/auth/revocation_list.h"

namespace bellhop {
namespace {

constexpr std::string_view kStopMethod = "/bellhop.v1.AgentService/Stop";
constexpr std::chrono::seconds kMaxBurstDuration(2);  // The leaky bucket's capacity, at kMaxCallsPerSecond.

}  // namespace

Authorizer::Authorizer(Credentials credentials, std::function<void(const absl::Status&)> on_refusal)
    : credentials_(std::move(credentials)), on_refusal_(std::move(on_refusal)) {
  if (credentials_.revocations == nullptr)
    credentials_.revocations =
        std::make_shared<RevocationList>(credentials_.directory / "revoked.txt", credentials_.ca);
  credentials_.revocations->RequestReload();
}

absl::Status Authorizer::CheckNotRevoked(const Caller& caller) {
  if (!credentials_) return absl::OkStatus();
  if (caller.identity.empty()) return absl::UnauthenticatedError("a client certificate is needed");
  return credentials_.revocations->IsRevoked(caller.identity)
             ? absl::UnauthenticatedError("this certificate is revoked")
             : absl::OkStatus();
}

absl::Status Authorizer::CheckCall(const Caller& caller, std::string_view method) {
  RETURN_IF_ERROR(CheckNotRevoked(caller));
  if ((GetAccessRule(method).roles & caller.role) == 0)
    return absl::PermissionDeniedError(
        absl::StrCat("the role of '", caller.name, "' does not allow this call: ", method));
  if (!credentials_ || method == kStopMethod) return absl::OkStatus();
  const std::scoped_lock lock(mutex_);
  Clock::time_point& bucket_empty_time = bucket_empty_times_[caller.identity];
  if (bucket_empty_time > Clock::now() + kMaxBurstDuration)
    return absl::ResourceExhaustedError(
        absl::StrCat("rate limit exceeded: over ", kMaxCallsPerSecond, " calls a second"));
  bucket_empty_time =
      std::max(bucket_empty_time, Clock::now()) + std::chrono::microseconds(1'000'000 / kMaxCallsPerSecond);
  return absl::OkStatus();
}

absl::Status Authorizer::Authorize(const Caller& caller, std::string_view method) {
  absl::Status status = CheckCall(caller, method);
  if (!status.ok() && on_refusal_) on_refusal_(status);
  return status;
}

}  // namespace bellhop
