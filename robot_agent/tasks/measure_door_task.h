#pragma once

#include "robot_agent/control/base_goal_controller.h"
#include "robot_agent/lift/doorway.h"
#include "robot_agent/tasks/task.h"

namespace bellhop::agent {

struct MeasureDoorOptions {
  bool allow_motion = true;  // A door fills the image, so the other headings usually localize better.
  int frame_count = 8;       // With motion, they are spread over one full turn.
  int min_measurement_count = 2;
  double step_timeout_s = 15;  // For each frame, and each turn.
  double max_distance_m = 3;
  double max_lateral_offset_m = 0.6;  // Of the robot from the door's axis.
  double max_yaw_offset_deg = 35;
  double max_position_sigma_m = 0.3;
  double max_disagreement_m = 0.3;  // Between two measurements.
};

// Combines the doorway that the laser detects ahead with the robot's pose on the map, in several frames that must
// agree.
class MeasureDoorTask : public Task {
 public:
  // `model` must outlive the task.
  MeasureDoorTask(const RobotModel& model, std::string map, v1::MeasureDoorRequest request,
                  const MeasureDoorOptions& options = {})
      : model_(model), map_(std::move(map)), request_(std::move(request)), options_(options) {}

  TaskOutput Step(const RobotState& state) override;
  void Abort(const std::string& reason) override { result_.set_reason(reason); }
  v1::TaskRecord GetRecord() const override;
  std::vector<TransitionRecord> TakeTransitions() override { return {}; }
  bool RequiresMotion() const override { return options_.allow_motion; }
  std::string_view name() const override { return "measure_door"; }
  std::string GetStateName() const override { return turn_ ? "turning" : "looking"; }

 private:
  struct Measurement {
    std::string level;
    Eigen::Isometry2d map_from_door;
    double width_m = 0;
    double position_sigma_m = 0;
  };

  void HandleObservation(const RobotState& state, TaskOutput& output);
  absl::StatusOr<Measurement> MeasureDoor(const Observation& observation, const RobotState& state) const;
  // Sets the result to the mean of measurements_, unless they are too few or disagree.
  void CombineMeasurements();

  const RobotModel& model_;
  const std::string map_;
  const v1::MeasureDoorRequest request_;
  const MeasureDoorOptions options_;
  v1::MeasureDoorResponse result_;
  std::vector<Measurement> measurements_;
  std::string failure_reason_;      // Why a frame gave no measurement.
  std::optional<Doorway> doorway_;  // Set by the first step.
  double start_yaw_rad_ = 0;
  std::optional<BaseGoalController> turn_;
  int observation_count_ = 0;
  double step_start_time_s_ = 0;
};

}  // namespace bellhop::agent
