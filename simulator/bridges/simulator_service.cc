#include "simulator/bridges/simulator_service.h"

#include <thread>

#include "common/geometry/conversions.h"
#include "common/rpc/listener.h"

namespace bellhop::sim {

SimulatorService::SimulatorService(World& world, double real_time_factor)
    : world_(world),
      real_period_(World::kPeriodS / real_time_factor),
      idle_thread_(std::bind_front(&SimulatorService::AdvanceWhileIdle, this)) {}

void SimulatorService::AdvanceWhileIdle(const std::stop_token& stop_token) {
  constexpr std::chrono::milliseconds kIdleTimeout{250};
  for (int previous_count = 0; !stop_token.stop_requested(); previous_count = cycle_count_) {
    std::this_thread::sleep_for(kIdleTimeout);
    if (previous_count > 0 && previous_count == cycle_count_)
      world_.AdvanceWithoutCommands(kIdleTimeout / real_period_ * World::kPeriodS);
  }
}

grpc::Status SimulatorService::Describe(grpc::ServerContext* /*context*/,
                                        const simulator::v1::DescribeRequest* /*request*/,
                                        simulator::v1::DescribeResponse* response) {
  const auto description = world_.Describe();
  if (!description.ok()) return ToGrpc(description.status());
  response->set_urdf(description->urdf);
  *response->mutable_camera() = description->camera;
  response->set_base_link(description->frames.base);
  response->set_camera_link(description->frames.camera);
  response->set_fingertip_link(description->frames.fingertip);
  response->set_laser_link(description->frames.laser);
  response->set_floor_sensor_link(description->frames.floor_sensor);
  if (!description->mounts.empty())
    *response->mutable_base_from_floor_sensor() = ToProto(description->mounts.front().parent_from_child);
  return grpc::Status::OK;
}

grpc::Status SimulatorService::Cycle(grpc::ServerContext* /*context*/, const simulator::v1::CycleRequest* request,
                                     simulator::v1::CycleResponse* response) {
  const auto end_time = std::chrono::steady_clock::now() + real_period_;
  const auto readings = world_.Cycle({.speed_m_s = request->speed_m_s(),
                                      .turn_rad_s = request->turn_rad_s(),
                                      .joints = {request->joints().begin(), request->joints().end()},
                                      .capture = request->capture(),
                                      .lateral_m_s = request->lateral_speed_m_s(),
                                      .speech = request->speech()});
  if (!readings.ok()) return ToGrpc(readings.status());
  response->set_time_s(readings->time_s);
  *response->mutable_odometry() = readings->odometry->value;
  response->mutable_joints()->Assign(readings->arm->value.positions.begin(), readings->arm->value.positions.end());
  response->set_force_n(readings->force_n->value.x());
  response->set_floor_range_m(readings->floor_range_m->value);
  if (readings->scan) *response->mutable_scan() = readings->scan->value;
  if (readings->image) *response->mutable_image() = readings->image->value;
  if (readings->depth) *response->mutable_depth() = *readings->depth;
  for (const auto& [time_s, sample] : readings->imu) {
    v1::Imu& imu = *response->add_imu();
    imu.set_time_s(time_s);
    *imu.mutable_linear_acceleration_m_s2() = ToProto(sample.acceleration_m_s2);
    *imu.mutable_base_from_imu() = ToProto(Eigen::Isometry3d(sample.base_from_imu));
  }
  if (readings->pressure) {
    response->mutable_pressure()->set_time_s(readings->pressure->time_s);
    response->mutable_pressure()->set_pressure_pa(readings->pressure->value.pressure_pa);
  }
  std::this_thread::sleep_until(end_time);
  ++cycle_count_;
  return grpc::Status::OK;
}

}  // namespace bellhop::sim
