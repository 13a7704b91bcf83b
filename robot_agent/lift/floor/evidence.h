// What the sources of FloorEstimator have in common.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

namespace bellhop::agent::floor {

inline constexpr double kGravityMS2 = 9.80665;

// A level that the car serves.
struct Level {
  std::string name;
  std::string button_label;        // Also what the car's display shows there.
  std::optional<double> height_m;  // Above `datum_level`.
  double height_stddev_m = 0.15;
  std::string datum_level;  // Heights with different datums cannot be compared.
};

enum class Source { kLamp, kDisplay, kLobby, kAccelerometer, kBarometer };
inline constexpr size_t kSourceCount = 5;

// A measured vertical displacement of the car. Positive is up.
struct Rise {
  double mean_m = 0;
  double stddev_m = 0;
  double outlier_probability = 0;  // That `mean_m` is unrelated to the true displacement.
};

// The period for which the car's door was observed to be open.
struct DoorInterval {
  double open_time_s = 0;
  double last_open_time_s = 0;
};

// The times that select a source's measurements for one stop.
struct StopTimes {
  std::optional<DoorInterval> previous;  // Unset for the first stop.
  DoorInterval door;
  double arrival_time_s = 0;  // From when the car is known to have been at rest. At most `door.open_time_s`.
};

// What one source says about one stop. All of a source's measurements there form one Evidence, because their errors
// are correlated.
struct Evidence {
  // The relative probability of the reading on each level, and last on a level that is not listed. Empty if the source
  // has no reading, or measures `rise`.
  std::vector<double> likelihoods;
  std::optional<size_t> level_index;  // The index of `likelihoods` that the reading names.
  std::optional<Rise> rise;           // Since the previous stop.
  std::string description;            // For users.

  bool empty() const { return likelihoods.empty() && !rise; }
};

// A sensor or a cue that bears on the car's level. It records timed measurements, and has no notion of the door.
class FloorEvidenceSource {
 public:
  virtual ~FloorEvidenceSource() = default;

  // Returns empty evidence if the source has no usable measurement for `stop`.
  virtual Evidence GetEvidence(const StopTimes& stop) const = 0;

  // Frees the measurements from before `time_s`.
  virtual void DiscardBefore(double time_s) = 0;
};

}  // namespace bellhop::agent::floor
