#include "server/scheduling/frame_rate_controller.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace bellhop::scheduling {
namespace {

struct WeightedDemand {
  double rate_hz;
  double weight;
};

// Returns the interval at which the sum of min(rate_hz, weight / interval) is `capacity_hz`, or 0 if all demands fit.
double SolveFairInterval(std::vector<WeightedDemand> demands, double capacity_hz) {
  std::ranges::sort(demands, {}, [](const WeightedDemand& demand) { return demand.rate_hz / demand.weight; });
  double remaining_weight = 0;
  for (const WeightedDemand& demand : demands) remaining_weight += demand.weight;
  for (const auto& [rate_hz, weight] : demands) {
    if (rate_hz / weight > capacity_hz / remaining_weight) return remaining_weight / capacity_hz;
    capacity_hz -= rate_hz;
    remaining_weight -= weight;
  }
  return 0;
}

}  // namespace

FrameRateController::StreamId FrameRateController::AddStream() {
  const std::scoped_lock lock(mutex_);
  return streams_.emplace(streams_.end());
}

void FrameRateController::RemoveStream(StreamId stream) {
  const std::scoped_lock lock(mutex_);
  streams_.erase(stream);
}

void FrameRateController::RecordArrival(StreamId stream, double time_s) {
  const std::scoped_lock lock(mutex_);
  stream->interval_s = stream->arrival_time_s < 0 ? 1 / options_.nominal_rate_hz : time_s - stream->arrival_time_s;
  stream->arrival_time_s = time_s;
}

double FrameRateController::RecordFrame(StreamId stream, const FrameRecord& frame, double time_s) {
  constexpr double kMaxCostRatio = 10;  // Bounds the effect of one huge image, or of a stalled store.
  const std::scoped_lock lock(mutex_);
  stream->is_lost = frame.is_lost;
  double& cost_s = frame.low_latency ? low_latency_cost_s_ : full_effort_cost_s_;
  cost_s = std::lerp(cost_s, std::min(frame.cost_s, kMaxCostRatio * cost_s), options_.cost_smoothing);
  if (time_s - update_time_s_ >= options_.update_interval_s) UpdateInterval(time_s);
  const double delay_s = frame.wait_s > options_.max_tolerated_wait_s ? frame.wait_s : 0;
  return interval_s_ / (frame.is_lost ? options_.lost_weight : 1) + delay_s;
}

void FrameRateController::RecordPanel(double cost_s) {
  const std::scoped_lock lock(mutex_);
  recent_panel_cost_s_ += cost_s;
}

double FrameRateController::GetFrameInterval() const {
  const std::scoped_lock lock(mutex_);
  return interval_s_;
}

bool FrameRateController::NeedsLowLatency() const {
  const std::scoped_lock lock(mutex_);
  return needs_low_latency_;
}

void FrameRateController::UpdateInterval(double time_s) {
  constexpr double kMinIntervalS = 0.01;
  const double decay = std::exp((std::exchange(update_time_s_, time_s) - time_s) / options_.time_constant_s);
  recent_panel_cost_s_ *= decay;
  const double free_worker_count = worker_count_ - std::min(recent_panel_cost_s_ / options_.time_constant_s,
                                                            options_.max_panel_utilization * worker_count_);
  std::vector<WeightedDemand> demands;
  double nominal_rate_hz = 0;
  for (const StreamDemand& stream : streams_) {
    if (stream.arrival_time_s < 0) continue;
    const double rate_hz = 1 / std::max({stream.interval_s, time_s - stream.arrival_time_s, kMinIntervalS});
    demands.push_back({options_.demand_headroom * rate_hz, stream.is_lost ? options_.lost_weight : 1});
    nominal_rate_hz += std::min(rate_hz, options_.nominal_rate_hz);
  }
  const double capacity_hz = options_.target_utilization * free_worker_count / low_latency_cost_s_;
  // Robots learn of a longer interval only with their next response, so a shorter one is granted gradually.
  interval_s_ = std::max(SolveFairInterval(std::move(demands), capacity_hz), decay * interval_s_);
  // Streams that are slowed would send more than they do.
  const bool is_limiting = options_.demand_headroom * interval_s_ > 1 / options_.nominal_rate_hz;
  needs_low_latency_ =
      is_limiting || nominal_rate_hz * full_effort_cost_s_ > options_.full_effort_utilization * free_worker_count;
}

}  // namespace bellhop::scheduling
