#include "robot_agent/connection/lease_sender.h"

#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

// Answers each request at once, with its lease.
struct EchoLeaseLink : agent::LeaseSender::Link {
  void SendRequest(v1::UpdateLeaseRequest request) override {
    EXPECT_FALSE(response);
    v1::UpdateLeaseResponse echo;
    *echo.mutable_lease() = request.lease();
    response = is_online ? absl::StatusOr<v1::UpdateLeaseResponse>(echo) : absl::UnavailableError("offline");
    if (is_online) delivered_tokens.push_back(request.lease().token());
  }
  std::optional<absl::StatusOr<v1::UpdateLeaseResponse>> TakeResponse() override {
    return std::exchange(response, std::nullopt);
  }
  void CancelRequest() override {}

  bool is_online = true;
  std::optional<absl::StatusOr<v1::UpdateLeaseResponse>> response;
  std::vector<std::string> delivered_tokens;
};

v1::UpdateLeaseRequest MakeTokenRequest(const std::string& token) {
  v1::UpdateLeaseRequest request;
  request.mutable_lease()->set_token(token);
  return request;
}

TEST(LeaseSenderTest, RepeatsEachReleaseUntilTheServerIsBack) {
  EchoLeaseLink link;
  agent::LeaseSender sender(link);
  link.is_online = false;
  sender.EndTask(MakeTokenRequest("first"));
  sender.EndTask(MakeTokenRequest("second"));
  for (int time_s = 0; time_s < 60; ++time_s) {
    link.is_online = time_s > 40;
    EXPECT_FALSE(sender.Update(time_s));
  }
  EXPECT_THAT(link.delivered_tokens, ::testing::ElementsAre("first", "second"));
  EXPECT_FALSE(sender.HasPendingRelease());
}

TEST(LeaseSenderTest, GivesATaskOnlyTheResultOfItsOwnRequest) {
  EchoLeaseLink link;
  agent::LeaseSender sender(link);
  sender.SendRequest(MakeTokenRequest("ended"), 0);
  sender.EndTask(MakeTokenRequest("release"));
  sender.SendRequest(MakeTokenRequest("running"), 0);
  std::vector<std::string> tokens;
  for (int i = 0; i < 5; ++i) {
    if (const auto response = sender.Update(0)) tokens.push_back((*response)->lease().token());
  }
  EXPECT_THAT(tokens, ::testing::ElementsAre("running"));
}

}  // namespace
}  // namespace bellhop::testing
