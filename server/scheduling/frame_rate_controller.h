// Divides a server's capacity among its streams of frames.
#pragma once

#include <list>
#include <mutex>

namespace bellhop::scheduling {

struct FrameRateOptions {
  double target_utilization = 0.9;       // Of the workers, if all streams send at the rate that they are given.
  double full_effort_utilization = 0.6;  // If full effort would need more, frames are processed in low-latency mode.
  double nominal_rate_hz = 2;            // The most that one stream counts for in that decision.
  double lost_weight = 2;                // A lost robot's rate, relative to the others'.
  double demand_headroom = 2;            // A stream is assumed to send up to this many times its recent rate.
  double max_panel_utilization = 0.5;    // The most capacity that is set aside for panels.
  double max_tolerated_wait_s = 0.15;  // A longer wait in the queue delays the stream's next frame, to break up bursts.
  double update_interval_s = 0.1;
  double time_constant_s = 3;    // Of the panels' utilization, and of a decrease in the interval.
  double cost_smoothing = 0.01;  // The weight of one frame in the mean cost.
  double initial_full_effort_cost_s = 0.015;
  double initial_low_latency_cost_s = 0.004;
};

// Computes the interval at which streams may send frames, by weighted max-min fairness: a stream that needs less than
// its share, such as that of a stationary robot, leaves the rest to the others. Times are in seconds, on any monotonic
// clock. Thread-safe.
class FrameRateController {
 private:
  struct StreamDemand {
    double arrival_time_s = -1;  // Of the last frame. Negative before the first.
    double interval_s = 0;       // Between the last two frames.
    bool is_lost = false;
  };

 public:
  using StreamId = std::list<StreamDemand>::iterator;

  // One processed frame that only localizes.
  struct FrameRecord {
    double wait_s = 0;  // In the queue.
    double cost_s = 0;  // On a worker.
    bool low_latency = false;
    bool is_lost = false;
  };

  explicit FrameRateController(int worker_count, const FrameRateOptions& options = {})
      : worker_count_(worker_count), options_(options) {}

  StreamId AddStream();
  void RemoveStream(StreamId stream);

  // Records that a frame that only localizes arrived on `stream`.
  void RecordArrival(StreamId stream, double time_s);
  // Returns the least interval from that frame to the next one of `stream`.
  double RecordFrame(StreamId stream, const FrameRecord& frame, double time_s);
  // Records the time that a panel occupied a worker.
  void RecordPanel(double cost_s);

  // Returns the least interval of a robot that is not lost. It is 0 while there is capacity to spare.
  double GetFrameInterval() const;
  // Returns whether the streams' rates can be kept only in low-latency mode.
  bool NeedsLowLatency() const;

 private:
  // Requires mutex_.
  void UpdateInterval(double time_s);

  const int worker_count_;
  const FrameRateOptions options_;

  mutable std::mutex mutex_;  // Guards all members below.
  std::list<StreamDemand> streams_;
  double full_effort_cost_s_ = options_.initial_full_effort_cost_s;
  double low_latency_cost_s_ = options_.initial_low_latency_cost_s;
  double recent_panel_cost_s_ = 0;  // Decays with time_constant_s.
  double update_time_s_ = 0;
  double interval_s_ = 0;
  bool needs_low_latency_ = false;
};

}  // namespace bellhop::scheduling
