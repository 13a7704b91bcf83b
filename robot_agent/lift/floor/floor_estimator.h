#pragma once

#include "robot_agent/lift/floor/accelerometer_source.h"
#include "robot_agent/lift/floor/barometer_source.h"
#include "robot_agent/lift/floor/camera_sources.h"
#include "robot_agent/lift/floor/level_filter.h"
#include "robot_agent/planning/press_target.h"

namespace bellhop::agent::floor {

struct FloorEstimatorOptions {
  bool has_unlisted_levels = false;  // The list of levels is incomplete, and in no particular order.
  double confirmed_probability = 0.999;
  double identified_probability = 0.99;
  double excluded_probability = 0.02;
  double height_anchor_probability = 0.97;  // Of a stop's level, for a height to be measured from or to it.
  int min_source_count = 2;
  double min_run_duration_s = 3;   // A door that reopens sooner is at the same stop.
  double update_interval_s = 0.2;  // Of the probabilities, between observations.

  LevelFilterOptions filter;
  LampOptions lamp;
  DisplayOptions display;
  LobbyOptions lobby;
  AccelerometerOptions accelerometer;
  BarometerOptions barometer;
};

// The most probable listed level.
struct Estimate {
  std::string level;  // Empty before the door first opens.
  double probability = 0;
  int source_count = 0;  // The sources that agree with it.
};

// The measured height of one level above another.
struct HeightMeasurement {
  std::string from_level;
  std::string to_level;
  double rise_m = 0;
  double stddev_m = 0;
};

// Keeps a probability for each level that the car may be at, from every FloorEvidenceSource that the robot has. The
// queries refer to the latest stop, which is the last time that the door opened. An unlisted `level` has probability 0.
class FloorEstimator {
 public:
  // `levels` are the car's stops, from the bottom up. `origin` is the level at which the door first opens, or "" if
  // that is unknown.
  FloorEstimator(std::vector<Level> levels, const std::string& origin, const FloorEstimatorOptions& options = {});

  // Call once per control period. `door_open_time_s` is when the door began to open, or nullopt while it is closed.
  // After the robot has left, keep passing the last value, so that more frames of the lobby can be added.
  void Update(const RobotState& state, std::optional<double> door_open_time_s);

  // Records that the button of `level` was pressed.
  void RegisterCall(const std::string& level);
  // Adds a ParsePanel response. `button` is the position of the called level's button.
  void AddPanelObservation(const Observation& observation, const std::optional<PressTarget>& button);
  // Adds a Localize response for an image of the lobby.
  void AddLobbyObservation(const Observation& observation);

  double GetProbability(const std::string& level) const;
  int CountAgreeingSources(const std::string& level) const;
  Estimate GetEstimate() const;
  // Returns whether `source` has a reading at this stop.
  bool HasEvidence(Source source) const;

  // Returns whether the door is open, and `level` has confirmed_probability on at least min_source_count sources.
  bool IsConfirmed(const std::string& level) const;
  // Returns whether the door is open, and `level` has less than excluded_probability.
  bool IsExcluded(const std::string& level) const;
  // While the door is open, returns the level that has identified_probability on at least min_source_count sources. A
  // robot that cannot confirm its destination may leave there.
  std::optional<std::string> FindIdentifiedLevel() const;

  // Returns the probability that the car is slowing for `level`, or stands there; 0 while it is measured to speed up or
  // to cruise. It serves to approach the door in time, and is not calibrated.
  double PredictStopProbability(const std::string& level) const;
  // Returns nullopt if the door is closed, and neither the accelerometer nor the barometer works.
  std::optional<bool> IsCarMoving() const { return is_door_open_ ? false : is_car_moving_; }

  // Returns whether a lamp that was on earlier in the ride is now off, so the call is no longer registered.
  bool IsCallLost() const { return lamp_.IsCallLost(); }
  // Returns whether the lamp was observed often enough since the press to detect it turning off.
  bool HasLampBaseline() const { return lamp_.HasBaseline(); }

  // Returns the rises between the stops that were identified without the stored heights, so that a wrong height cannot
  // confirm itself.
  std::vector<HeightMeasurement> ListHeightMeasurements() const;

  // Describes the evidence at this stop, for users.
  std::string ToString() const;

 private:
  // Returns the sources of `estimator`, indexed by Source.
  static auto ListSources(auto& estimator);
  Stop CollectEvidence(const StopTimes& times) const;
  void BeginStop(double open_time_s);
  void UpdateBelief();
  void UpdatePrediction();

  FloorEstimatorOptions options_;
  LampSource lamp_;
  DisplaySource display_;
  LobbySource lobby_;
  AccelerometerSource accelerometer_;
  BarometerSource barometer_;
  LevelFilter filter_;

  double time_s_ = -INFINITY;
  double update_time_s_ = -INFINITY;
  bool is_door_open_ = false;
  StopTimes times_;  // Of the filter's last stop.
  Belief belief_;    // At that stop.

  // Set while the door is closed.
  std::optional<bool> is_car_moving_;
  Eigen::VectorXd predicted_probabilities_;
};

}  // namespace bellhop::agent::floor
