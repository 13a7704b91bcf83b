// Rides of several robots in one building at the same time. They are run in sessions, in which each robot makes
// kRidesPerRobot rides. Between its rides a robot is elsewhere, as if a fleet manager had sent it on.
#include "simulator/trials/ride_recorder.h"

namespace bellhop::sim {
namespace {

constexpr int kRidesPerRobot = 3;
constexpr Interval kAbsenceS{0, 20};                 // Before each ride.
constexpr double kSharedMainLevelProbability = 0.5;  // That a ride starts at the main level, so that queues form.
constexpr double kMaxLingerS = 10;                   // After its ride, for a robot that has yet to release its lease.

// One robot's rides in a session.
class SharingRobot {
 public:
  // Its rides have the absolute trial indices `first_trial_index`, that plus the number of robots, and so on.
  SharingRobot(const TrialOptions& options, MappedSite& site, int first_trial_index, uint32_t seed)
      : options_(options),
        site_(site),
        name_(absl::StrCat("robot-", first_trial_index)),
        trial_index_(first_trial_index),
        random_(seed) {
    ScheduleRide();
  }

  // Advances the robot to `time_s`. Adds the record of a ride that ends to `records`, by its trial index.
  absl::Status AdvanceTo(double time_s, std::map<int, Json>& records) {
    if (ride_ == nullptr) return remaining_ride_count_ > 0 && time_s >= start_time_s_ ? StartRide() : absl::OkStatus();
    if (ride_->world->GetTime() > time_s - World::kPeriodS / 2) return absl::OkStatus();
    agent::Agent& agent = ride_->harness->agent();
    if (!ride_->end_time_s &&
        !(agent.IsTaskRunning(ride_->task_id) && ride_->recorder.RecordStep(*ride_->world, *ride_->task))) {
      ASSIGN_OR_RETURN(Json record, ride_->recorder.FinishRide(*ride_->harness, *ride_->task));
      record["starved"] = record["boarded"] == false;
      record["shared_car"] = ride_->has_shared_car;
      records[trial_index_] = std::move(record);
      ride_->end_time_s = time_s;
    }
    if (ride_->end_time_s && (!agent.GetStatus().ride().holds_lease() || time_s > *ride_->end_time_s + kMaxLingerS)) {
      // An operator frees the car of a stranded robot. Any other lease must end by itself.
      if (records[trial_index_]["left_in_car"] == true) site_.ClearLeases(name_);
      ride_.reset();
      --remaining_ride_count_;
      trial_index_ += options_.world.site.max_robot_count;
      ScheduleRide();
      return absl::OkStatus();
    }
    ride_->has_shared_car |= site_.site().IsSharingCar(ride_->world.get());
    return agent.Step();
  }

 private:
  struct Ride {
    Ride(const TrialOptions& options, int trial_index) : recorder(options, trial_index) {}

    RideRecorder recorder;
    std::unique_ptr<World> world;
    std::unique_ptr<AgentHarness> harness;
    std::shared_ptr<agent::RideTask> task;
    int64_t task_id = 0;
    bool has_shared_car = false;
    std::optional<double> end_time_s;
  };

  void ScheduleRide() {
    const Building& building = site_.site().building();
    start_time_s_ = site_.site().time_s() + SampleUniform(random_, kAbsenceS);
    origin_index_ = SampleBernoulli(random_, kSharedMainLevelProbability) ? building.main_level_index
                                                                          : random_() % building.levels.size();
  }

  absl::Status StartRide() {
    constexpr double kRetryIntervalS = 5;  // While the lobby has no room for the robot.
    auto ride = std::make_unique<Ride>(options_, trial_index_);
    ASSIGN_OR_RETURN(ride->world, site_.CreateWorld(std::mt19937(random_())));
    if (!ride->world->TeleportRobotToLanding(origin_index_)) {
      start_time_s_ += kRetryIntervalS;
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(ride->harness, site_.CreateHarness(*ride->world, random_(), ride->recorder.GetLogDirectory()));
    ride->task = site_.CreateRideTask(*ride->harness, site_.SampleRideRequest(origin_index_, random_), name_);
    ASSIGN_OR_RETURN(ride->task_id, ride->harness->agent().StartTask(ride->task));
    ride_ = std::move(ride);
    return absl::OkStatus();
  }

  const TrialOptions& options_;
  MappedSite& site_;
  std::string name_;
  int trial_index_;
  std::mt19937 random_;
  int remaining_ride_count_ = kRidesPerRobot;
  double start_time_s_ = 0;
  int origin_index_ = 0;
  std::unique_ptr<Ride> ride_;
};

}  // namespace

absl::Status RunSharedTrials(const TrialOptions& options) {
  if (options.scenario == Scenario::kDefault)
    return Invalid("--task shared: --scenario is default; expected hotel, offline or dead-lamps");
  const int robot_count = options.world.site.max_robot_count;
  const int session_size = kRidesPerRobot * robot_count;
  const int end_index = options.first_trial_index + options.trial_count;
  RideReporter reporter(options, {"shared_car", "starved"});
  std::unique_ptr<MappedSite> site;
  int max_wait_s = 0;
  for (int next_index = options.first_trial_index; next_index < end_index;) {
    const int session_start_index = next_index / session_size * session_size;
    RETURN_IF_ERROR(UpdateRideSite(options, session_start_index / session_size, site));
    std::seed_seq seeds{options.seed, static_cast<uint32_t>(session_start_index), static_cast<uint32_t>(robot_count)};
    std::mt19937 random = site->ResetSite(std::mt19937(seeds)());
    std::list<SharingRobot> robots;
    for (int i = 0; i < robot_count; ++i) robots.emplace_back(options, *site, session_start_index + i, random());
    std::map<int, Json> records;
    for (double time_s = site->site().time_s(); next_index < std::min(end_index, session_start_index + session_size);) {
      time_s += World::kPeriodS;
      site->site().AdvanceTo(time_s);
      for (SharingRobot& robot : robots) RETURN_IF_ERROR(robot.AdvanceTo(time_s, records));
      for (; next_index < end_index && records.contains(next_index); ++next_index) {
        max_wait_s = std::max<int>(max_wait_s, records[next_index]["wait_seconds"]);
        reporter.ReportRide(records[next_index]);
      }
    }
  }
  reporter.ReportTotals({{"max_wait_seconds", max_wait_s}});
  return absl::OkStatus();
}

}  // namespace bellhop::sim
