#include "robot_agent/connection/frame_router.h"

#include <random>

#include "robot_agent/connection/replica_monitor.h"
#include "tests/support/assertions.h"

namespace bellhop::agent {
namespace {

constexpr double kRouterPeriodS = 0.02;

// Answers after `latency_s`, with its name as the response's only stage.
class ScriptedFrameLink : public FrameLink {
 public:
  ScriptedFrameLink(std::string name, const double& time_s) : name_(std::move(name)), time_s_(time_s) {}

  void SendRequest(v1::StreamFramesRequest request) override {
    EXPECT_FALSE(result_) << name_ << " already has a request in flight";
    v1::StreamFramesResponse response;
    response.set_capture_time_s(request.capture_time_s());
    response.mutable_localize()->add_stages(name_);
    result_ = error.ok() ? FrameRouter::Result(response) : error;
    delivery_time_s_ = time_s_ + latency_s;
    requests.push_back(std::move(request));
  }
  std::optional<FrameRouter::Result> TakeResponse() override {
    return time_s_ >= delivery_time_s_ ? std::exchange(result_, std::nullopt) : std::nullopt;
  }
  void CancelRequest() override {
    result_ = absl::CancelledError();
    delivery_time_s_ = time_s_;
  }

  double latency_s = 0.05;
  absl::Status error;
  std::vector<v1::StreamFramesRequest> requests;

 private:
  std::string name_;
  const double& time_s_;
  std::optional<FrameRouter::Result> result_;
  double delivery_time_s_ = 0;
};

class FrameRouterTest : public ::testing::Test {
 protected:
  // Returns who answered `frame`, or the error. Like the agent, it cancels a frame after 1.8 s.
  std::string ExchangeFrame(v1::StreamFramesRequest frame = {}) {
    const double start_time_s = time_s;
    frame.set_capture_time_s(start_time_s);
    router.SendRequest(frame, time_s);
    for (;; time_s += kRouterPeriodS) {
      last_latency_s = time_s - start_time_s;
      if (const auto result = router.TakeResponse(time_s)) {
        if (!result->ok()) return result->status().ToString();
        EXPECT_EQ((*result)->capture_time_s(), start_time_s);
        return (*result)->localize().stages(0);
      }
      if (last_latency_s > 1.8) router.CancelRequest();
      if (last_latency_s > 2) return "no result";
    }
  }

  void Idle(double duration_s) {
    for (const double end_time_s = time_s + duration_s; time_s < end_time_s; time_s += kRouterPeriodS)
      ASSERT_FALSE(router.TakeResponse(time_s));
  }

  static v1::StreamFramesRequest MakePanelFrame() {
    v1::StreamFramesRequest frame;
    frame.mutable_parse_panel();
    return frame;
  }

  double time_s = 0;
  double last_latency_s = 0;
  ScriptedFrameLink server{"server", time_s};
  ScriptedFrameLink replica{"replica", time_s};
  FrameRouter router{server, &replica};
};

TEST_F(FrameRouterTest, FailsOverFromSilentServerWithin300MsAndBack) {
  EXPECT_EQ(ExchangeFrame(), "server");
  EXPECT_TRUE(replica.requests.empty());
  server.latency_s = INFINITY;
  EXPECT_EQ(ExchangeFrame(), "replica");
  EXPECT_LT(last_latency_s, 0.3);
  for (int i = 0; i < 40; ++i) {
    EXPECT_EQ(ExchangeFrame(), "replica");
    EXPECT_LT(last_latency_s, 0.1);
  }
  EXPECT_FALSE(router.is_server_connected());
  server.latency_s = 0.09;
  const double recovery_time_s = time_s;
  while (ExchangeFrame() == "replica") ASSERT_LT(time_s - recovery_time_s, 1.5);
  EXPECT_TRUE(router.is_server_connected());
  EXPECT_FALSE(router.is_replica_active());
}

TEST_F(FrameRouterTest, FailsOverWithoutDelayAfterConnectionError) {
  server.latency_s = 0;
  server.error = absl::UnavailableError("refused");
  EXPECT_EQ(ExchangeFrame(), "replica");
  EXPECT_LT(last_latency_s, 0.1);
}

TEST_F(FrameRouterTest, ReturnsServerVerdictsButNeverReplicaErrors) {
  server.error = absl::UnauthenticatedError("revoked");
  EXPECT_EQ(ExchangeFrame(), "UNAUTHENTICATED: revoked");
  server.error = absl::UnavailableError("refused");
  replica.error = absl::NotFoundError("no map");
  EXPECT_EQ(ExchangeFrame(), "UNAVAILABLE: refused");
  server.error = absl::OkStatus();
  server.latency_s = 0.8;
  EXPECT_EQ(ExchangeFrame(), "server");
}

TEST_F(FrameRouterTest, MirrorsPanelFramesAndStaysWithReplicaUntilPanelEnds) {
  replica.latency_s = 0.02;
  EXPECT_EQ(ExchangeFrame(MakePanelFrame()), "server");
  EXPECT_EQ(replica.requests.size(), 1);
  server.latency_s = INFINITY;
  EXPECT_EQ(ExchangeFrame(MakePanelFrame()), "replica");
  server.latency_s = 0.02;
  for (int i = 0; i < 5; ++i) {
    Idle(0.5);
    EXPECT_EQ(ExchangeFrame(MakePanelFrame()), "replica");
  }
  Idle(0.5);
  EXPECT_EQ(ExchangeFrame(), "server");
}

TEST_F(FrameRouterTest, ResetsTrackerOfServerThatMissedForgetPlace) {
  v1::StreamFramesRequest frame;
  frame.set_forget_place(true);
  EXPECT_EQ(ExchangeFrame(frame), "server");
  server.latency_s = INFINITY;
  EXPECT_EQ(ExchangeFrame(), "replica");
  EXPECT_FALSE(server.requests.back().forget_place());
  EXPECT_TRUE(replica.requests.back().forget_place());
  EXPECT_EQ(ExchangeFrame(), "replica");
  EXPECT_FALSE(replica.requests.back().forget_place());
}

TEST_F(FrameRouterTest, SparesSlowServer) {
  server.latency_s = 0.5;
  while (time_s < 10) EXPECT_EQ(ExchangeFrame(), "replica");
  EXPECT_LE(server.requests.size(), 5);
  EXPECT_TRUE(router.is_server_connected());
}

TEST_F(FrameRouterTest, AnswersEveryFrameWhileEitherLinkWorks) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    int healthy_count = 0;
    for (ScriptedFrameLink* link : {&server, &replica}) {
      const int fault = random() % 4;
      link->latency_s = fault == 0 ? INFINITY : 0.01 * (random() % 30);
      link->error = fault == 1 ? absl::UnavailableError("refused") : absl::OkStatus();
      healthy_count += fault >= 2 ? 1 : 0;
    }
    for (int i = 0; i < 3; ++i) {
      const std::string result = ExchangeFrame(random() % 2 == 0 ? MakePanelFrame() : v1::StreamFramesRequest());
      ASSERT_NE(result, "no result") << round;
      ASSERT_EQ(result == "server" || result == "replica", healthy_count > 0) << round << " " << result;
      Idle(0.1 * (random() % 4));
    }
  }
}

TEST(AssessReplicaTest, IsUsableOnlyWithFreshCopyOfMap) {
  EXPECT_EQ(AssessReplica(absl::UnavailableError("refused"), "site").fault(), "the replica does not respond: refused");
  v1::ReplicaStatus status;
  status.set_pending_view_count(40);
  EXPECT_EQ(AssessReplica(status, "site").fault(), "the replica has no map 'site': 40 views remain to be downloaded");
  status.clear_pending_view_count();
  status.add_maps()->set_name("site");
  status.set_age_s(0.4);
  EXPECT_TRUE(AssessReplica(status, "site").usable());
  EXPECT_EQ(AssessReplica(status, "site").stale_s(), 0);
  EXPECT_FALSE(AssessReplica(status, "other").usable());
  status.set_age_s(42);
  status.set_fault("cannot reach it");
  EXPECT_TRUE(AssessReplica(status, "site").usable());
  EXPECT_EQ(AssessReplica(status, "site").stale_s(), 42);
  status.set_age_s(700);
  EXPECT_FALSE(AssessReplica(status, "site").usable());
  EXPECT_EQ(AssessReplica(status, "site").fault(), "the replica is 700 s stale: cannot reach it");
}

}  // namespace
}  // namespace bellhop::agent
