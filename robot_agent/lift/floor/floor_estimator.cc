#include "robot_agent/lift/floor/floor_estimator.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace bellhop::agent::floor {
namespace {

std::optional<size_t> FindLevelIndex(const std::vector<Level>& levels, const std::string& name) {
  const auto level = std::ranges::find(levels, name, &Level::name);
  return level != levels.end() ? std::optional<size_t>(level - levels.begin()) : std::nullopt;
}

LevelFilter MakeLevelFilter(std::vector<Level> levels, const std::string& origin,
                            const FloorEstimatorOptions& options) {
  const std::optional<size_t> origin_index = origin.empty() ? std::nullopt : FindLevelIndex(levels, origin);
  LevelFilterOptions filter_options = options.filter;
  if (options.has_unlisted_levels) {
    filter_options.unlisted_level_probability = 0.5;
    filter_options.are_levels_ordered = false;
  }
  return {std::move(levels), origin_index, filter_options};
}

// Returns the combination of `rises`, or nullopt if there is none or they contradict each other.
std::optional<Rise> CombineRises(const std::vector<Rise>& rises) {
  constexpr double kMaxDifferenceInStddevs = 3;
  std::optional<Rise> combined;
  for (const Rise& rise : rises) {
    if (combined && std::abs(rise.mean_m - combined->mean_m) >
                        kMaxDifferenceInStddevs * std::hypot(rise.stddev_m, combined->stddev_m))
      return std::nullopt;
    combined = combined ? FuseRises(*combined, rise) : rise;
  }
  return combined;
}

}  // namespace

FloorEstimator::FloorEstimator(std::vector<Level> levels, const std::string& origin,
                               const FloorEstimatorOptions& options)
    : options_(options),
      lamp_(levels.size(), options.lamp),
      display_(levels, options.display),
      lobby_(levels, options.lobby),
      accelerometer_(options.accelerometer),
      barometer_(options.barometer),
      filter_(MakeLevelFilter(std::move(levels), origin, options)) {}

auto FloorEstimator::ListSources(auto& estimator) {
  using Pointer = std::conditional_t<std::is_const_v<std::remove_reference_t<decltype(estimator)>>,
                                     const FloorEvidenceSource*, FloorEvidenceSource*>;
  return std::array<Pointer, kSourceCount>{&estimator.lamp_, &estimator.display_, &estimator.lobby_,
                                           &estimator.accelerometer_, &estimator.barometer_};
}

// During a sensor fault the door may close and open undetected, so it counts as closed.
void FloorEstimator::Update(const RobotState& state, std::optional<double> door_open_time_s) {
  const double previous_time_s = std::exchange(time_s_, state.time_s);
  for (const auto& sample : state.accelerations_m_s2) accelerometer_.AddSample(sample);
  if (state.pressure_pa) barometer_.AddSample(*state.pressure_pa);
  if (state.HasSensorFault()) door_open_time_s.reset();
  bool has_changed = std::exchange(is_door_open_, door_open_time_s.has_value()) != door_open_time_s.has_value();
  if (door_open_time_s) {
    if (filter_.stops().empty() || time_s_ - times_.door.last_open_time_s > options_.min_run_duration_s) {
      // An opening from before this period may have been followed by a run that was not observed.
      BeginStop(time_s_ - previous_time_s > options_.min_run_duration_s
                    ? time_s_
                    : std::clamp(*door_open_time_s, previous_time_s, time_s_));
      has_changed = true;
    }
    times_.door.last_open_time_s = time_s_;
  }
  if (!has_changed && time_s_ - update_time_s_ < options_.update_interval_s) return;
  update_time_s_ = time_s_;
  is_door_open_ ? UpdateBelief() : UpdatePrediction();
}

void FloorEstimator::BeginStop(double open_time_s) {
  constexpr double kRetainedDurationS = 1;  // Before a stop, for the barometer's reference.
  std::optional<DoorInterval> previous;
  if (!filter_.stops().empty()) {
    previous = times_.door;
    for (FloorEvidenceSource* source : ListSources(*this))
      source->DiscardBefore(previous->open_time_s - kRetainedDurationS);
  }
  times_ = {previous, {open_time_s, open_time_s}, open_time_s};
  if (const std::optional<size_t> called_index = lamp_.called_index(); called_index && previous)
    lamp_.RecordStop(*previous, belief_.probabilities[*called_index]);
  filter_.AddStop({.called_index = lamp_.called_index()});
}

Stop FloorEstimator::CollectEvidence(const StopTimes& times) const {
  Stop stop{.called_index = lamp_.called_index()};
  std::ranges::transform(ListSources(*this), stop.evidence.begin(),
                         [&](const FloorEvidenceSource* source) { return source->GetEvidence(times); });
  return stop;
}

// Does nothing while the door is closed, so that frames of the next run do not change the last stop.
void FloorEstimator::UpdateBelief() {
  if (!is_door_open_) return;
  times_.arrival_time_s = std::min(times_.door.open_time_s, accelerometer_.FindArrivalTime(times_).value_or(INFINITY));
  Stop stop = CollectEvidence(times_);
  stop.called_index = filter_.stops().back().called_index;  // A press at this stop is not why the car is here.
  filter_.RemoveLastStop();
  filter_.AddStop(std::move(stop));
  belief_ = filter_.ComputeBeliefs().back();
}

// Filters a provisional stop, at which the door opens now.
void FloorEstimator::UpdatePrediction() {
  constexpr double kMaxFrameAgeS = 2;
  constexpr double kStoppingRiseError = 0.25;  // Relative. The car's jerk and final deceleration are unknown.
  StopTimes times{.door = {time_s_, time_s_}, .arrival_time_s = time_s_ - kMaxFrameAgeS};
  std::optional<AccelerometerSource::Motion> motion;
  if (!filter_.stops().empty()) {
    times.previous = times_.door;
    motion = accelerometer_.EstimateMotion(times_.door, time_s_);
  }
  is_car_moving_ = motion ? motion->is_moving : barometer_.IsMoving(time_s_);
  predicted_probabilities_.resize(0);
  if (motion && !motion->stopping_rise_m) return;
  Stop stop = CollectEvidence(times);
  if (motion) {
    // A display may not yet show the level that the car is slowing for.
    if (motion->is_moving) stop.evidence[static_cast<size_t>(Source::kDisplay)] = {};
    stop.evidence[static_cast<size_t>(Source::kAccelerometer)].rise = motion->rise;
    const double stopping_rise_m = motion->stopping_rise_m.value_or(0);
    for (Evidence& evidence : stop.evidence) {
      if (!evidence.rise) continue;
      evidence.rise->mean_m += stopping_rise_m;
      evidence.rise->stddev_m = std::hypot(evidence.rise->stddev_m, kStoppingRiseError * stopping_rise_m);
    }
  }
  filter_.AddStop(std::move(stop));
  predicted_probabilities_ = filter_.ComputeBeliefs().back().probabilities;
  filter_.RemoveLastStop();
}

void FloorEstimator::RegisterCall(const std::string& level) {
  if (const std::optional<size_t> index = FindLevelIndex(filter_.levels(), level)) lamp_.RegisterCall(*index, time_s_);
}

void FloorEstimator::AddPanelObservation(const Observation& observation, const std::optional<PressTarget>& button) {
  const v1::Button* detection = button ? FindButtonAt(observation, *button) : nullptr;
  if (button)
    lamp_.AddFrame(observation.time_s,
                   detection != nullptr && detection->has_lit() ? std::optional(detection->lit()) : std::nullopt);
  display_.AddFrame(observation.time_s, observation.response.parse_panel().display());
  UpdateBelief();
}

void FloorEstimator::AddLobbyObservation(const Observation& observation) {
  lobby_.AddFrame(observation.time_s, observation.response.localize());
  UpdateBelief();
}

double FloorEstimator::GetProbability(const std::string& level) const {
  const std::optional<size_t> index = FindLevelIndex(filter_.levels(), level);
  return index && !filter_.stops().empty() ? belief_.probabilities[*index] : 0;
}

int FloorEstimator::CountAgreeingSources(const std::string& level) const {
  const std::optional<size_t> index = FindLevelIndex(filter_.levels(), level);
  return index && !filter_.stops().empty() ? static_cast<int>(belief_.agreeing_sources[*index].count()) : 0;
}

Estimate FloorEstimator::GetEstimate() const {
  if (filter_.stops().empty() || filter_.levels().empty()) return {};
  Eigen::Index index = 0;
  const double probability = belief_.probabilities.head(std::ssize(filter_.levels())).maxCoeff(&index);
  return {filter_.levels()[index].name, probability, static_cast<int>(belief_.agreeing_sources[index].count())};
}

bool FloorEstimator::HasEvidence(Source source) const {
  return !filter_.stops().empty() && !filter_.stops().back().evidence[static_cast<size_t>(source)].empty();
}

bool FloorEstimator::IsConfirmed(const std::string& level) const {
  return is_door_open_ && GetProbability(level) >= options_.confirmed_probability &&
         CountAgreeingSources(level) >= options_.min_source_count;
}

bool FloorEstimator::IsExcluded(const std::string& level) const {
  return is_door_open_ && GetProbability(level) < options_.excluded_probability;
}

std::optional<std::string> FloorEstimator::FindIdentifiedLevel() const {
  Estimate estimate = GetEstimate();
  if (!is_door_open_ || estimate.probability < options_.identified_probability ||
      estimate.source_count < options_.min_source_count)
    return std::nullopt;
  return std::move(estimate.level);
}

double FloorEstimator::PredictStopProbability(const std::string& level) const {
  if (is_door_open_) return GetProbability(level);
  const std::optional<size_t> index = FindLevelIndex(filter_.levels(), level);
  return index && predicted_probabilities_.size() > 0 ? predicted_probabilities_[*index] : 0;
}

std::vector<HeightMeasurement> FloorEstimator::ListHeightMeasurements() const {
  const std::vector<Level>& levels = filter_.levels();
  const std::vector<Belief> beliefs = filter_.RemoveHeights().ComputeBeliefs();
  std::vector<HeightMeasurement> measurements;
  std::optional<HeightMeasurement> pending;  // From the last identified stop.
  for (size_t i = 0; i < filter_.stops().size(); ++i) {
    const std::optional<Rise> rise = CombineRises(filter_.stops()[i].ListRises());
    if (!rise) pending.reset();
    if (rise && pending) {
      pending->rise_m += rise->mean_m;
      pending->stddev_m = std::hypot(pending->stddev_m, rise->stddev_m);
    }
    Eigen::Index index = 0;
    if (beliefs[i].probabilities.maxCoeff(&index) < options_.height_anchor_probability || index == std::ssize(levels))
      continue;
    if (pending && pending->from_level != levels[index].name) {
      pending->to_level = levels[index].name;
      measurements.push_back(*pending);
    }
    pending = {.from_level = levels[index].name};
  }
  return measurements;
}

std::string FloorEstimator::ToString() const {
  if (filter_.stops().empty()) return "the door has not opened yet";
  std::vector<std::string_view> descriptions;
  for (const Evidence& evidence : filter_.stops().back().evidence) {
    if (!evidence.empty()) descriptions.emplace_back(evidence.description);
  }
  if (descriptions.empty()) return "no evidence indicates the level";
  constexpr double kMaxShownProbability = 0.9999;
  const Estimate estimate = GetEstimate();
  return absl::StrFormat("%s (level %s: probability %.4f, %d of %d sources)", absl::StrJoin(descriptions, ", "),
                         estimate.level, std::min(estimate.probability, kMaxShownProbability), estimate.source_count,
                         std::max<int>(estimate.source_count, static_cast<int>(descriptions.size())));
}

}  // namespace bellhop::agent::floor
