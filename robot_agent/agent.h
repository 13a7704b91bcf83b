#pragma once

#include "robot_agent/config/config.h"
#include "robot_agent/connection/frame_router.h"
#include "robot_agent/connection/lease_sender.h"
#include "robot_agent/connection/replica_monitor.h"
#include "robot_agent/diagnostics/decision_log.h"
#include "robot_agent/diagnostics/decision_notes.h"
#include "robot_agent/safety/safety_filter.h"
#include "robot_agent/state/frame_pacer.h"
#include "robot_agent/state/map_pose.h"
#include "robot_agent/state/state_estimator.h"
#include "robot_agent/tasks/task.h"

namespace bellhop::agent {

// The control loop: reads the sensors, estimates the state, steps the task, and filters and sends its commands.
// Only one thread may call Step. The other methods are thread-safe.
class Agent {
 public:
  // `hardware` must outlive the agent. Returns an error if the hardware is unreachable, its description is invalid, or
  // the log directory cannot be created.
  static absl::StatusOr<std::unique_ptr<Agent>> Create(const Config& config, Hardware& hardware, ServerLinks links);
  // Like that, with a model that is already loaded.
  static absl::StatusOr<std::unique_ptr<Agent>> Create(const Config& config, Hardware& hardware, ServerLinks links,
                                                       RobotModel model);

  // Runs one control period. On a hardware error, aborts the task and returns the error.
  absl::Status Step();

  // Starts `task`, and returns its id in the decision log. The caller may access `task` again once IsTaskRunning
  // returns false. Returns FailedPrecondition if a task is running, or if `task` requires motion and that is disabled.
  absl::StatusOr<int64_t> StartTask(std::shared_ptr<Task> task);
  bool IsTaskRunning(int64_t task_id);

  // Aborts the running task with `reason`, unless `task_id` is set and differs from its id. The next period commands
  // no motion.
  void StopTask(const std::string& reason, std::optional<int64_t> task_id = std::nullopt);

  // Ends the task `task_id`, if it is running. A ride first leaves the doorway and the car, and releases its lease.
  void CancelTask(int64_t task_id);

  // Makes an idle robot localize again although it is stationary, as when its server has restarted.
  void ResumeIdleFrames();

  v1::WatchStatusResponse GetStatus();
  const RobotModel& robot_model() const { return model_; }
  const Config& config() const { return config_; }
  DecisionLog& decision_log() { return *decision_log_; }

 private:
  Agent(Config config, Hardware& hardware, ServerLinks links, RobotModel model, v1::Camera camera,
        std::unique_ptr<DecisionLog> decision_log);

  // These methods require mutex_.
  void SendFrame(const Readings& readings);
  void ReceiveFrameResponse();
  void UpdateReplicaState();
  TaskOutput StepTask();
  void ApplyTaskOutput(TaskOutput output);
  void ReportLocation();
  void LogDecision(const std::string& message, const std::optional<Observation>& observation);
  void NoteFaults();
  void CancelRunningTask(const std::string& reason);
  void AbortTask(const std::string& reason);
  void EndTask();

  const Config config_;
  Hardware& hardware_;
  const ServerLinks links_;
  const RobotModel model_;
  const SafetyFilter safety_filter_{model_};
  const v1::Camera camera_;
  const std::unique_ptr<DecisionLog> decision_log_;

  std::mutex mutex_;  // Guards all members below.
  StateEstimator state_estimator_{model_};
  RobotState state_;
  Commands commands_;
  bool is_stroking_ = false;
  v1::WatchStatusResponse status_;
  LevelTracker level_tracker_;
  FramePacer frame_pacer_;
  std::string motion_fault_;  // Why motion is currently impossible. Overrides status_.fault().

  std::shared_ptr<Task> task_;
  int64_t task_id_ = 0;  // 0 while idle.
  double task_start_time_s_ = 0;
  DecisionNotes notes_;  // Of the running task.

  FrameRouter frame_router_{*links_.frames, links_.replica_frames.get()};
  std::optional<ReplicaMonitor> replica_monitor_;  // Unset without a replica.

  // The requests in flight, and the ids of the tasks that made them.
  v1::StreamFramesRequest frame_request_;
  int64_t frame_task_id_ = 0;
  std::optional<Observation> pending_observation_;
  v1::Image sent_image_;
  MalformedMessageFilter malformed_frames_;
  double frame_send_time_s_ = -INFINITY;
  LeaseSender lease_sender_{*links_.leases};
};

}  // namespace bellhop::agent
