#include "robot_agent/drivers/ros2/driver.h"

#include <thread>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "robot_agent/drivers/ros2/command_publisher.h"
#include "robot_agent/drivers/ros2/network.h"
#include "robot_agent/drivers/ros2/ride_topics.h"
#include "robot_agent/drivers/ros2/sensor_subscriber.h"

namespace bellhop::ros2 {
namespace {

using WallClock = std::chrono::steady_clock;

constexpr double kDiscoveryTimeoutS = 8;
constexpr double kOptionalTopicTimeoutS = 2;  // For topics that a robot need not publish.
constexpr double kDiagnosticsIntervalS = 1;

class Ros2Driver : public agent::Hardware {
 public:
  Ros2Driver(std::unique_ptr<Node> node, const agent::Config& config, const agent::Ros2Options& options,
             agent::RideApiSource get_rides)
      : node_(std::move(node)),
        config_(config),
        options_(options),
        subscriber_(*node_, options),
        publisher_(*node_, options, config.enable_motion),
        diagnostics_(*node_, options.diagnostics),
        get_rides_(std::move(get_rides)) {}

  absl::StatusOr<agent::Description> Describe() override {
    RETURN_IF_ERROR(node_->status());
    RETURN_IF_ERROR(Cycle({}).status());
    // Discovery needs both wall time, for DDS, and simulated time, for the publishers.
    const auto get_elapsed_s = [this, start_s = GetTime(), wall_start_s = GetWallTime()] {
      return std::min(GetTime() - start_s, GetWallTime() - wall_start_s);
    };
    absl::StatusOr<agent::Description> description;
    do {
      RETURN_IF_ERROR(Cycle({}).status());
      if (const std::vector<std::string> missing = subscriber_.ListMissingTopics(); !missing.empty()) {
        description = FailedPrecondition("no messages were received on ", absl::StrJoin(missing, ", "), " in domain ",
                                         options_.domain_id,
                                         "; check the names and types with `ros2 topic list -t`, or set a topic that "
                                         "the robot lacks to \"\"; a robot on rmw_zenoh is not supported");
      } else if (get_elapsed_s() > kOptionalTopicTimeoutS || !subscriber_.HasPendingOptionalTopics()) {
        description = BuildDescription();
      }
    } while (!description.ok() && get_elapsed_s() < kDiscoveryTimeoutS);
    UpdateEndpoints();
    RETURN_IF_ERROR(node_->status());
    return description;
  }

  absl::StatusOr<agent::Readings> Cycle(const agent::Commands& commands) override {
    publisher_.PublishCommands(commands, GetTime(), subscriber_.ToRobotTime(GetTime()) - GetTime());
    UpdateRideTopics();
    if (options_.use_sim_time) {
      RETURN_IF_ERROR(WaitForSimPeriod());
    } else {
      WaitForWallPeriod();
    }
    if (std::abs(GetTime() - diagnostics_time_s_) >= kDiagnosticsIntervalS) {
      PublishDiagnostics();
      UpdateEndpoints();
      node_->AnnounceNode();
    }
    ASSIGN_OR_RETURN(agent::Readings readings, subscriber_.ReadSensors(GetTime(), commands.capture));
    if (readings.base_from_camera) readings.base_from_camera->translation().z() += config_.robot_model.base_height_m;
    return readings;
  }

  std::vector<agent::Finding> CheckCommandPaths() override {
    UpdateEndpoints();
    return publisher_.CheckSubscribers(!options_.scan.empty());
  }

 private:
  double GetWallTime() const { return std::chrono::duration<double>(WallClock::now() - start_time_).count(); }
  // Returns the agent's time, in seconds.
  double GetTime() const { return options_.use_sim_time ? sim_time_s_ : GetWallTime(); }

  void UpdateEndpoints() {
    node_->UpdateGraph();
    publisher_.MatchVelocityType();
  }

  void UpdateRideTopics() {
    agent::RideApi* const rides = get_rides_ && !options_.ride.empty() ? get_rides_() : nullptr;
    if (rides == nullptr) return;
    if (!ride_topics_) ride_topics_.emplace(*node_, options_.ride, *rides);
    ride_topics_->Update(GetTime());
  }

  void WaitForWallPeriod() {
    next_cycle_time_ = std::max(
        next_cycle_time_ + std::chrono::duration_cast<WallClock::duration>(std::chrono::duration<double>(kPeriodS)),
        WallClock::now());
    std::this_thread::sleep_until(next_cycle_time_);
  }

  // Blocks until /clock has advanced by one period or was reset, so a stalled simulator does not make its sensors
  // stale.
  absl::Status WaitForSimPeriod() {
    constexpr double kClockTimeoutS = 10;  // Wall time.
    constexpr double kRoundingToleranceS = 1e-6;
    constexpr std::chrono::milliseconds kPollInterval{2};
    for (const double deadline_s = GetWallTime() + kClockTimeoutS; GetWallTime() < deadline_s;
         std::this_thread::sleep_for(kPollInterval)) {
      const std::optional<double> time_s = subscriber_.ReadSimTime();
      if (!time_s || std::abs(*time_s - sim_time_s_) < kPeriodS - kRoundingToleranceS) continue;
      sim_time_s_ = *time_s;
      return absl::OkStatus();
    }
    return FailedPrecondition("use_sim_time is true, but /clock in domain ", options_.domain_id,
                              " has not advanced for ", kClockTimeoutS, " s");
  }

  absl::StatusOr<agent::Description> BuildDescription() {
    ASSIGN_OR_RETURN(agent::Description description, subscriber_.Describe());
    // A robot without an arm can localize without a transform to its camera.
    if (options_.fingertip_frame.empty() &&
        !agent::RobotModel::CreateWithoutGeometry(description, config_.robot_model).ok())
      description.frames.camera.clear();
    ASSIGN_OR_RETURN(const agent::RobotModel model,
                     agent::RobotModel::CreateWithoutGeometry(description, config_.robot_model));
    publisher_.ConfigureControllers(model.HasArm() ? model.controllers() : std::vector<agent::Controller>());
    std::vector<std::string> joint_names;
    for (const agent::Joint& joint : model.joints()) joint_names.push_back(joint.name);
    subscriber_.ConfigureJoints(std::move(joint_names), model.HasIndependentCameraJoints());
    if (description.force == agent::ForceSource::kNone && subscriber_.ReportsEfforts())
      description.force = agent::ForceSource::kEfforts;
    return description;
  }

  void PublishDiagnostics() {
    constexpr uint8_t kOk = 0;
    constexpr uint8_t kStale = 3;
    const double interval_s = GetTime() - std::exchange(diagnostics_time_s_, GetTime());
    std::deque<std::string> strings;
    std::vector<diagnostic_msgs_msg_dds__DiagnosticStatus_> statuses;
    for (const SubscriptionBase* subscription : subscriber_.ListPeriodicTopics()) {
      const int64_t count = subscription->message_count() -
                            std::exchange(last_message_counts_[subscription], subscription->message_count());
      statuses.push_back(
          {count > 0 ? kOk : kStale,
           strings.emplace_back("bellhop: " + subscription->topic()).data(),
           strings.emplace_back(count > 0 ? absl::StrFormat("%.0f Hz", count / interval_s) : "silent").data(),
           BorrowString(config_.robot.c_str()),
           {}});
    }
    DiagnosticArray message{MakeHeader(subscriber_.ToRobotTime(GetTime()), "")};
    BorrowSequence(message.status, statuses);
    diagnostics_.Publish(message);
  }

  const std::unique_ptr<Node> node_;
  const agent::Config config_;
  const agent::Ros2Options options_;
  SensorSubscriber subscriber_;
  CommandPublisher publisher_;
  Publisher<DiagnosticArray> diagnostics_;
  const agent::RideApiSource get_rides_;
  std::optional<RideTopics> ride_topics_;

  const WallClock::time_point start_time_ = WallClock::now();
  WallClock::time_point next_cycle_time_ = start_time_;
  double sim_time_s_ = 0;
  double diagnostics_time_s_ = 0;
  std::map<const SubscriptionBase*, int64_t> last_message_counts_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<agent::Hardware>> OpenDriver(const agent::Config& config,
                                                            const agent::Ros2Options& options,
                                                            agent::RideApiSource get_rides) {
  agent::Ros2Options used_options = options;
  if (!config.robot_model.urdf_file.empty()) used_options.robot_description.clear();
  ASSIGN_OR_RETURN(std::unique_ptr<Node> node, JoinNetwork(options));
  return std::make_unique<Ros2Driver>(std::move(node), config, used_options, std::move(get_rides));
}

}  // namespace bellhop::ros2
