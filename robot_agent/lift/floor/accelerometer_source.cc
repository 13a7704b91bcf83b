#include "robot_agent/lift/floor/accelerometer_source.h"

#include <span>

#include "absl/strings/str_format.h"
#include "common/util/statistics.h"

namespace bellhop::agent::floor {
namespace {

constexpr double kKnotIntervalS = 0.05;
constexpr double kSmoothingDurationS = 0.5;  // Averages out vibration, and the jolt of a sill.
constexpr double kMaxSigmaCount = 4;

}  // namespace

// The vertical motion during a period. The vectors have one element per knot.
struct AccelerometerSource::Profile {
  std::vector<double> times_s;
  std::vector<double> speeds_m_s;          // Relative to the mean specific force, so 0 at both ends.
  std::vector<double> accelerations_m_s2;  // Their slope over the preceding kSmoothingDurationS.

  size_t FindIndex(double time_s) const {
    return std::min<size_t>(std::ranges::lower_bound(times_s, time_s) - times_s.begin(), times_s.size() - 1);
  }
  double GetDuration(size_t first, size_t last) const { return times_s[last] - times_s[first]; }

  // Returns the speed at `index`, given that it is 0 at `first`.
  double ComputeSpeed(size_t first, size_t index, double bias_m_s2) const {
    return speeds_m_s[index] - speeds_m_s[first] - bias_m_s2 * GetDuration(first, index);
  }
  double IntegrateSpeed(size_t first, size_t last, double bias_m_s2) const {
    double rise_m = 0;
    for (size_t i = first; i < last; ++i)
      rise_m += (ComputeSpeed(first, i, bias_m_s2) + ComputeSpeed(first, i + 1, bias_m_s2)) / 2 * GetDuration(i, i + 1);
    return rise_m;
  }
  double IntegrateBetweenRests(size_t first, size_t last) const {
    return IntegrateSpeed(first, last, ComputeSpeed(first, last, 0) / GetDuration(first, last));
  }

  // Returns the times of the first and the last acceleration that differs from `bias_m_s2` by over `threshold_m_s2`.
  std::optional<std::pair<double, double>> FindPulses(double bias_m_s2, double threshold_m_s2) const {
    std::optional<std::pair<double, double>> span_s;
    for (size_t i = 0; i < times_s.size(); ++i) {
      if (std::abs(accelerations_m_s2[i] - bias_m_s2) > threshold_m_s2)
        span_s = {span_s ? span_s->first : times_s[i] - kSmoothingDurationS, times_s[i]};
    }
    return span_s;
  }

  // Returns the density of white noise that explains the accelerations outside the pulses.
  double EstimateNoiseDensity(double bias_m_s2, double threshold_m_s2) const {
    constexpr double kStddevPerMedianDeviation = 1.4826;
    std::vector<double> deviations_m_s2;
    for (const double acceleration_m_s2 : accelerations_m_s2) {
      if (std::abs(acceleration_m_s2 - bias_m_s2) <= threshold_m_s2)
        deviations_m_s2.push_back(std::abs(acceleration_m_s2 - bias_m_s2));
    }
    return kStddevPerMedianDeviation * ComputeMedian(deviations_m_s2) * std::sqrt(kSmoothingDurationS);
  }
};

void AccelerometerSource::AddSample(const Stamped<Eigen::Vector3d>& sample) {
  if (last_sample_ && sample.time_s <= last_sample_->time_s) return;
  if (!last_sample_ || sample.value != last_sample_->value) last_change_time_s_ = sample.time_s;
  if (last_sample_) {
    const double interval_s = sample.time_s - last_sample_->time_s;
    next_knot_.integral_m_s += (sample.value + last_sample_->value) / 2 * interval_s;
    next_knot_.is_faulty |= interval_s > options_.max_sample_interval_s ||
                            sample.time_s - last_change_time_s_ > options_.max_constant_duration_s;
  }
  last_sample_ = sample;
  if (!knots_.empty() && sample.time_s - knots_.back().time_s < kKnotIntervalS) return;
  next_knot_.time_s = sample.time_s;
  knots_.push_back(next_knot_);
  next_knot_.is_faulty = false;
}

void AccelerometerSource::DiscardBefore(double time_s) {
  std::erase_if(knots_, [&](const Knot& knot) { return knot.time_s < time_s; });
}

// Returns nullopt unless the sensor worked throughout the period, and measured gravity.
std::optional<AccelerometerSource::Profile> AccelerometerSource::ExtractProfile(double start_time_s,
                                                                                double end_time_s) const {
  const std::span knots(std::ranges::lower_bound(knots_, start_time_s, {}, &Knot::time_s),
                        std::ranges::upper_bound(knots_, end_time_s, {}, &Knot::time_s));
  if (knots.size() < 2 || std::ranges::any_of(knots.subspan(1), &Knot::is_faulty)) return std::nullopt;
  const Knot& first = knots.front();
  const double duration_s = knots.back().time_s - first.time_s;
  if (duration_s < 2 * kSmoothingDurationS || first.time_s - start_time_s > kSmoothingDurationS ||
      end_time_s - knots.back().time_s > kSmoothingDurationS)
    return std::nullopt;
  const Eigen::Vector3d mean_m_s2 = (knots.back().integral_m_s - first.integral_m_s) / duration_s;
  if (!(std::abs(mean_m_s2.norm() - kGravityMS2) < options_.max_gravity_error_m_s2)) return std::nullopt;
  const Eigen::Vector3d up = mean_m_s2.normalized();
  Profile profile;
  for (const Knot& knot : knots) {
    profile.times_s.push_back(knot.time_s);
    profile.speeds_m_s.push_back(
        up.dot(knot.integral_m_s - first.integral_m_s - mean_m_s2 * (knot.time_s - first.time_s)));
  }
  const size_t first_full_index = profile.FindIndex(first.time_s + kSmoothingDurationS);
  for (size_t i = 0; i < knots.size(); ++i) {
    const size_t end = std::max(i, first_full_index);
    const size_t start = profile.FindIndex(profile.times_s[end] - kSmoothingDurationS);
    profile.accelerations_m_s2.push_back(profile.ComputeSpeed(start, end, 0) / profile.GetDuration(start, end));
  }
  return profile;
}

// The terms in the duration are those of integrated white noise and of an integrated random walk, with the speed known
// at both ends.
Rise AccelerometerSource::MakeRise(double mean_m, double duration_s, double noise_density) const {
  constexpr double kWhiteNoiseDivisor = 12;
  constexpr double kRandomWalkDivisor = 720;
  const Eigen::Vector<double, 5> errors_m(
      options_.leveling_error_m, options_.scale_error * mean_m, options_.initial_speed_error_m_s * duration_s / 2,
      std::max(noise_density, options_.min_noise_density_m_s_sqrt_s) *
          std::sqrt(std::pow(duration_s, 3) / kWhiteNoiseDivisor),
      options_.bias_random_walk_m_s2_sqrt_s * std::sqrt(std::pow(duration_s, 5) / kRandomWalkDivisor));
  return {mean_m, errors_m.norm(), options_.outlier_probability};
}

std::optional<AccelerometerSource::Run> AccelerometerSource::MeasureRun(const StopTimes& stop) const {
  if (!stop.previous) return std::nullopt;
  // A door may begin to open while the car levels, so the period ends a little after that.
  const std::optional<Profile> profile =
      ExtractProfile(std::max(stop.previous->open_time_s, stop.previous->last_open_time_s - options_.door_latency_s),
                     std::min(stop.door.last_open_time_s, stop.door.open_time_s + options_.pulse_margin_s));
  if (!profile) return std::nullopt;
  const size_t end = profile->times_s.size() - 1;
  const double duration_s = profile->GetDuration(0, end);
  // If the median acceleration is not the mean one, the speeds at the ends differ: a pulse was missed.
  const double bias_m_s2 = ComputeMedian(profile->accelerations_m_s2);
  const double noise_density = profile->EstimateNoiseDensity(bias_m_s2, options_.pulse_threshold_m_s2);
  if (std::abs(bias_m_s2) * duration_s >
      options_.rest_speed_m_s + options_.bias_error_m_s2 * duration_s + 2 * noise_density * std::sqrt(duration_s))
    return std::nullopt;
  const Rise untrimmed = MakeRise(profile->IntegrateBetweenRests(0, end), duration_s, noise_density);

  // The error grows faster than the duration, so the time for which the car was parked is left out.
  const auto pulses_s = profile->FindPulses(bias_m_s2, options_.pulse_threshold_m_s2);
  if (!pulses_s) return Run{untrimmed};
  const size_t first = profile->FindIndex(pulses_s->first - options_.pulse_margin_s);
  const size_t last = profile->FindIndex(pulses_s->second + options_.pulse_margin_s);
  const Rise trimmed =
      MakeRise(profile->IntegrateBetweenRests(first, last), profile->GetDuration(first, last), noise_density);
  if (std::abs(trimmed.mean_m - untrimmed.mean_m) > kMaxSigmaCount * untrimmed.stddev_m) return Run{untrimmed};
  return Run{trimmed, pulses_s->second};
}

Evidence AccelerometerSource::GetEvidence(const StopTimes& stop) const {
  const std::optional<Run> run = MeasureRun(stop);
  if (!run) return {};
  return {.rise = run->rise, .description = absl::StrFormat("the accelerometer measured %+.1f m", run->rise.mean_m)};
}

std::optional<double> AccelerometerSource::FindArrivalTime(const StopTimes& stop) const {
  const std::optional<Run> run = MeasureRun(stop);
  return run ? run->arrival_time_s : std::nullopt;
}

// The final speed is not known yet, so the bias is that of the last stop.
std::optional<AccelerometerSource::Motion> AccelerometerSource::EstimateMotion(const DoorInterval& last_stop,
                                                                               double time_s) const {
  constexpr double kMaxBiasDurationS = 10;
  constexpr double kRestSpeedFraction = 0.2;  // Of the peak speed.
  const std::optional<Profile> profile =
      ExtractProfile(std::max(last_stop.open_time_s, last_stop.last_open_time_s - kMaxBiasDurationS), time_s);
  if (!profile) return std::nullopt;
  const auto& accelerations_m_s2 = profile->accelerations_m_s2;
  const auto close_index = static_cast<ptrdiff_t>(profile->FindIndex(last_stop.last_open_time_s));
  const double bias_m_s2 =
      ComputeMedian(std::vector(accelerations_m_s2.begin(), accelerations_m_s2.begin() + close_index + 1));
  const auto pulses_s = profile->FindPulses(bias_m_s2, options_.pulse_threshold_m_s2);
  if (!pulses_s) return Motion{.rise = MakeRise(0, 0, 0), .stopping_rise_m = 0};

  const size_t first = profile->FindIndex(pulses_s->first - options_.pulse_margin_s);
  const size_t last = profile->FindIndex(pulses_s->second + options_.pulse_margin_s);
  double peak_speed_m_s = 0;
  double peak_acceleration_m_s2 = 0;
  for (size_t i = first; i <= last; ++i) {
    peak_speed_m_s = std::max(peak_speed_m_s, std::abs(profile->ComputeSpeed(first, i, bias_m_s2)));
    peak_acceleration_m_s2 = std::max(peak_acceleration_m_s2, std::abs(accelerations_m_s2[i] - bias_m_s2));
  }
  const double speed_m_s = profile->ComputeSpeed(first, last, bias_m_s2);
  const double acceleration_m_s2 = accelerations_m_s2.back() - bias_m_s2;
  const bool is_accelerating = std::abs(acceleration_m_s2) > options_.pulse_threshold_m_s2;
  if (!is_accelerating && std::abs(speed_m_s) < std::max(options_.rest_speed_m_s, kRestSpeedFraction * peak_speed_m_s))
    return Motion{.rise = MakeRise(profile->IntegrateBetweenRests(first, last), profile->GetDuration(first, last), 0),
                  .stopping_rise_m = 0};

  const size_t end = profile->times_s.size() - 1;
  const double duration_s = profile->GetDuration(first, end);
  Motion motion{.rise = MakeRise(profile->IntegrateSpeed(first, end, bias_m_s2), duration_s, 0), .is_moving = true};
  motion.rise.stddev_m = std::hypot(motion.rise.stddev_m, options_.bias_error_m_s2 * duration_s * duration_s / 2);
  const bool is_slowing =
      acceleration_m_s2 * speed_m_s < 0 || std::abs(speed_m_s) < kRestSpeedFraction * peak_speed_m_s;
  if (is_accelerating && is_slowing)
    motion.stopping_rise_m = speed_m_s * std::abs(speed_m_s) / (2 * peak_acceleration_m_s2);
  return motion;
}

}  // namespace bellhop::agent::floor
