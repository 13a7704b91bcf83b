#include "simulator/harness/fault_injection.h"

namespace bellhop::sim {
namespace {

class FaultInjectingHardware : public agent::Hardware {
 public:
  FaultInjectingHardware(World& world, FaultInjector& injector) : world_(world), injector_(injector) {}

  absl::StatusOr<agent::Description> Describe() override { return world_.Describe(); }

  absl::StatusOr<agent::Readings> Cycle(const agent::Commands& commands) override {
    ASSIGN_OR_RETURN(agent::Readings readings, world_.Cycle(commands));
    ApplySensorFault(SensorType::kLaser, readings.scan, last_valid_.scan);
    ApplySensorFault(SensorType::kOdometry, readings.odometry, last_valid_.odometry);
    ApplySensorFault(SensorType::kJoints, readings.arm, last_valid_.arm);
    ApplySensorFault(SensorType::kForce, readings.force_n, last_valid_.force_n);
    ApplySensorFault(SensorType::kFloorRange, readings.floor_range_m, last_valid_.floor_range_m);
    ApplySensorFault(SensorType::kCamera, readings.image, last_valid_.image);
    ApplySensorFault(SensorType::kBarometer, readings.pressure, last_valid_.pressure);
    for (std::optional<agent::Stamped<agent::Imu>> sample : std::exchange(readings.imu, {})) {
      ApplySensorFault(SensorType::kAccelerometer, sample, last_valid_imu_);
      if (sample) readings.imu.push_back(*sample);
    }
    return readings;
  }

 private:
  // Drops or replaces `reading` if `sensor` has a fault, and otherwise copies it to `last_valid`.
  template <typename Reading>
  void ApplySensorFault(SensorType sensor, std::optional<Reading>& reading, std::optional<Reading>& last_valid) {
    if (!reading) return;
    const std::optional<SensorFault>& fault = injector_.faults.sensor_fault;
    if (!fault || fault->sensor != sensor) {
      last_valid = reading;
      return;
    }
    ++injector_.affected_count;
    if (fault->mode == SensorFault::Mode::kStuck && last_valid) {
      reading->value = last_valid->value;
    } else {
      reading.reset();
    }
  }

  World& world_;
  FaultInjector& injector_;
  agent::Readings last_valid_;
  std::optional<agent::Stamped<agent::Imu>> last_valid_imu_;
};

}  // namespace

std::unique_ptr<agent::Hardware> CreateFaultInjectingHardware(World& world, FaultInjector& injector) {
  return std::make_unique<FaultInjectingHardware>(world, injector);
}

}  // namespace bellhop::sim
