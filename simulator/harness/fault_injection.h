// The faults that a trial can inject, and a decorator of the agent's hardware that applies those of its sensors.
#pragma once

#include "simulator/world/world.h"

namespace bellhop::sim {

enum class SensorType { kLaser, kOdometry, kJoints, kForce, kFloorRange, kCamera, kAccelerometer, kBarometer };

struct SensorFault {
  enum class Mode {
    kDropout,  // The sensor delivers no readings.
    kStuck,    // It repeats its last value, with new timestamps.
  };

  SensorType sensor;
  Mode mode;
};

// The default is no fault.
struct Faults {
  bool is_link_down = false;                 // Requests never reach the server.
  bool is_server_down = false;               // Requests to the server are refused.
  std::optional<double> latency_override_s;  // Replaces the nominal mean latency of the server.
  double corrupt_response_probability = 0;   // For each successful response to a frame, also of the replica.
  std::optional<SensorFault> sensor_fault;
};

// The state that the simulated hardware and links share. `faults` may be changed between control periods.
struct FaultInjector {
  double nominal_latency_s = 0;  // The mean round-trip time to the server, in simulated time.
  Faults faults;
  // The number of readings and requests so far that `faults` affected, or that a real server failed to answer.
  int affected_count = 0;
  int frame_count = 0;  // The frames so far that the server or the replica answered.
};

// Returns `world` as hardware, with injector.faults.sensor_fault applied. Both arguments must outlive the result.
std::unique_ptr<agent::Hardware> CreateFaultInjectingHardware(World& world, FaultInjector& injector);

}  // namespace bellhop::sim
