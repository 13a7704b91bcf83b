#include "robot_agent/drivers/sim/sim_driver.h"

#include "common/geometry/conversions.h"
#include "common/rpc/channel.h"

namespace bellhop::agent {
namespace {

void SetDeadline(grpc::ClientContext& context) {
  constexpr std::chrono::seconds kTimeout{10};
  context.set_deadline(std::chrono::system_clock::now() + kTimeout);
}

}  // namespace

SimDriver::SimDriver(const std::string& address)
    : stub_(simulator::v1::SimulatorService::NewStub(CreateChannel(address))) {}

absl::StatusOr<Description> SimDriver::Describe() {
  grpc::ClientContext context;
  SetDeadline(context);
  context.set_wait_for_ready(true);
  simulator::v1::DescribeResponse response;
  RETURN_IF_ERROR(PrefixError("the simulator", FromGrpc(stub_->Describe(&context, {}, &response))));
  Description description{.urdf = response.urdf(),
                          .camera = response.camera(),
                          .frames = {.base = response.base_link(),
                                     .camera = response.camera_link(),
                                     .fingertip = response.fingertip_link(),
                                     .laser = response.laser_link(),
                                     .floor_sensor = response.floor_sensor_link()}};
  if (response.has_base_from_floor_sensor()) {
    ASSIGN_OR_RETURN(const Eigen::Isometry3d pose, FromProto(response.base_from_floor_sensor()));
    description.mounts.push_back({response.base_link(), response.floor_sensor_link(), pose});
  }
  return description;
}

absl::StatusOr<Readings> SimDriver::Cycle(const Commands& commands) {
  simulator::v1::CycleRequest request;
  request.set_speed_m_s(commands.speed_m_s);
  request.set_lateral_speed_m_s(commands.lateral_m_s);
  request.set_turn_rad_s(commands.turn_rad_s);
  request.mutable_joints()->Assign(commands.joints.begin(), commands.joints.end());
  request.set_capture(commands.capture);
  request.set_speech(commands.speech);
  grpc::ClientContext context;
  SetDeadline(context);
  simulator::v1::CycleResponse response;
  RETURN_IF_ERROR(PrefixError("the simulator", FromGrpc(stub_->Cycle(&context, request, &response))));
  const double time_s = response.time_s();
  Readings readings{.time_s = time_s,
                    .odometry = {{time_s, response.odometry()}},
                    .arm = {{time_s, {{response.joints().begin(), response.joints().end()}}}},
                    .force_n = {{time_s, {response.force_n(), 0, 0}}},
                    .floor_range_m = {{time_s, response.floor_range_m()}}};
  if (response.has_scan()) readings.scan = {time_s, response.scan()};
  if (response.has_image()) readings.image = {time_s, response.image()};
  if (response.has_depth()) readings.depth = response.depth();
  for (const v1::Imu& imu : response.imu()) {
    ASSIGN_OR_RETURN(const Eigen::Isometry3d base_from_imu, FromProto(imu.base_from_imu()));
    readings.imu.push_back(
        {imu.time_s(), {FromProto(imu.linear_acceleration_m_s2()), Eigen::Quaterniond(base_from_imu.linear())}});
  }
  if (response.has_pressure()) readings.pressure = {response.pressure().time_s(), {response.pressure().pressure_pa()}};
  return readings;
}

}  // namespace bellhop::agent
