#include "robot_agent/lift/floor/barometer_source.h"

#include "absl/strings/str_format.h"
#include "common/util/statistics.h"

namespace bellhop::agent::floor {

void BarometerSource::AddSample(const Stamped<double>& pressure_pa) {
  constexpr double kSeaLevelPressurePa = 101'325;
  constexpr double kScaleHeightM =
      287.05 * 294 / kGravityMS2;  // R T / g of the hypsometric equation, for dry air at 21 C.
  const auto& [time_s, value_pa] = pressure_pa;
  if (!(value_pa >= options_.min_pressure_pa && value_pa <= options_.max_pressure_pa)) return;
  if (!samples_.empty() && time_s <= samples_.back().time_s) return;
  if (value_pa != last_change_pa_.value) last_change_pa_ = pressure_pa;
  samples_.push_back({time_s, kScaleHeightM * std::log(kSeaLevelPressurePa / value_pa),
                      time_s - last_change_pa_.time_s > options_.max_constant_duration_s});
}

void BarometerSource::DiscardBefore(double time_s) {
  std::erase_if(samples_, [&](const Sample& sample) { return sample.time_s < time_s; });
}

std::optional<Rise> BarometerSource::MeasureHeight(double start_time_s, double end_time_s) const {
  const auto begin = std::ranges::lower_bound(samples_, start_time_s, {}, &Sample::time_s);
  const auto end = std::ranges::upper_bound(samples_, end_time_s, {}, &Sample::time_s);
  if (begin >= end || std::prev(end)->is_frozen || end_time_s - std::prev(end)->time_s > options_.max_sample_age_s)
    return std::nullopt;
  std::vector<double> heights_m;
  std::transform(begin, end, std::back_inserter(heights_m), [](const Sample& sample) { return sample.height_m; });
  const double median_m = ComputeMedian(heights_m);
  const Eigen::Map<const Eigen::ArrayXd> heights(heights_m.data(), std::ssize(heights_m));
  return Rise{median_m, std::sqrt((heights - median_m).square().sum()) / static_cast<double>(heights.size())};
}

Evidence BarometerSource::GetEvidence(const StopTimes& stop) const {
  constexpr double kLeadS = 0.5;  // The car is within centimeters of the level by then.
  if (!stop.previous) return {};
  const double departure_time_s = stop.previous->last_open_time_s;
  const double open_duration_s =
      std::min(stop.door.last_open_time_s - stop.door.open_time_s, options_.averaging_duration_s);
  const std::optional<Rise> before =
      MeasureHeight(std::max(stop.previous->open_time_s - kLeadS, departure_time_s - options_.averaging_duration_s),
                    departure_time_s);
  const std::optional<Rise> after =
      MeasureHeight(stop.door.open_time_s - kLeadS, stop.door.open_time_s + open_duration_s);
  if (!before || !after) return {};
  const double rise_m = after->mean_m - before->mean_m;
  const Eigen::Vector<double, 6> errors_m(
      before->stddev_m, after->stddev_m, options_.ventilation_error_m,
      options_.transient_error_m / (1 + open_duration_s / options_.transient_duration_s), options_.scale_error * rise_m,
      options_.drift_m_s * (stop.door.open_time_s - departure_time_s));
  return {.rise = Rise{rise_m, errors_m.norm(), options_.outlier_probability},
          .description = absl::StrFormat("the barometer measured %+.1f m", rise_m)};
}

std::optional<bool> BarometerSource::IsMoving(double time_s) const {
  constexpr double kWindowS = 1;
  constexpr double kBaselineS = 2;
  const std::optional<Rise> before = MeasureHeight(time_s - kBaselineS - kWindowS, time_s - kBaselineS);
  const std::optional<Rise> after = MeasureHeight(time_s - kWindowS, time_s);
  if (!before || !after) return std::nullopt;
  return std::abs(after->mean_m - before->mean_m) > options_.rest_speed_m_s * kBaselineS;
}

}  // namespace bellhop::agent::floor
