#include "robot_agent/diagnostics/doctor.h"

#include "absl/strings/str_format.h"
#include "common/util/replica_state.h"
#include "common/util/statistics.h"
#include "robot_agent/connection/replica_client.h"
#include "robot_agent/connection/replica_monitor.h"
#include "robot_agent/connection/replica_process.h"
#include "robot_agent/diagnostics/altitude_sensor_check.h"
#include "robot_agent/planning/base_placement.h"
#include "robot_agent/safety/base_safety.h"
#include "robot_agent/state/state_estimator.h"

namespace bellhop::agent {
namespace {

constexpr double kMeasurementDurationS = 3;

class DoctorReport {
 public:
  explicit DoctorReport(std::ostream& output) : output_(output) {}

  void AddSuccess(std::string_view subject, std::string_view text) { PrintLine("ok", subject, text); }
  void AddNote(std::string_view subject, std::string_view text) { PrintLine("note", subject, text); }
  void AddFault(std::string_view subject, std::string_view text) {
    PrintLine("FIX", subject, text);
    ++fault_count_;
  }
  void AddFinding(const Finding& finding) {
    if (finding.severity == Finding::Severity::kFault) return AddFault(finding.subject, finding.text);
    PrintLine(finding.severity == Finding::Severity::kOk ? "ok" : "note", finding.subject, finding.text);
  }
  absl::Status GetStatus() const {
    return fault_count_ == 0
               ? absl::OkStatus()
               : FailedPrecondition(fault_count_, fault_count_ == 1 ? " thing needs" : " things need", " fixing");
  }

 private:
  void PrintLine(std::string_view severity, std::string_view subject, std::string_view text) {
    output_ << absl::StrFormat("%-5s %-13s %s\n", severity, subject, text) << std::flush;
  }

  std::ostream& output_;
  int fault_count_ = 0;
};

// The age of each of one sensor's measurements on arrival.
struct SensorTiming {
  const char* name;
  bool is_required;
  double max_age_s;  // Older measurements are a SensorFault.
  std::vector<double> ages_s;
  double last_time_s = -INFINITY;
};

// Returns whether the server responds.
bool CheckServer(const Config& config, DoctorReport& report) {
  const Client client(config.server, {.credentials = config.credentials});
  const absl::Status status = client.ListMaps().status();
  if (!status.ok()) {
    report.AddFault("server", absl::StrCat(status.message(), "; start bellhop-server, or set `server`"));
  } else if (config.map.empty()) {
    report.AddNote("server", "responds, but without `map` the robot cannot localize or ride");
  } else if (const auto map = client.GetMap(config.map); !map.ok() || map->view_count() == 0) {
    report.AddFault("server", absl::StrCat("has no views in a map '", config.map, "'; run `bellhop map import`"));
  } else {
    report.AddSuccess("server",
                      absl::StrCat(config.server, " has '", config.map, "', with ", map->view_count(), " views"));
  }
  return status.ok();
}

// Asks the replica of a running agent, or else starts one, which gets a few seconds to catch up.
absl::StatusOr<v1::ReplicaStatus> QueryReplica(const Config& config, bool is_server_responding) {
  constexpr std::chrono::seconds kStartTimeout{30};
  constexpr std::chrono::seconds kSyncTimeout{5};
  std::string address = config.replica.is_managed ? ReplicaProcess::ReadLastAddress(config) : config.replica.address;
  std::unique_ptr<ReplicaProcess> process;
  if (config.replica.is_managed &&
      (address.empty() || !ReplicaClient(address, config.credentials).GetStatus("").ok())) {
    ASSIGN_OR_RETURN(process, ReplicaProcess::Start(config));
    ASSIGN_OR_RETURN(address, process->WaitForAddress(kStartTimeout));
  }
  const ReplicaClient client(address, config.credentials);
  if (is_server_responding) client.WaitUntilCurrent(config.map, kSyncTimeout).IgnoreError();
  return client.GetStatus(config.map);
}

void CheckReplica(const Config& config, bool is_server_responding, DoctorReport& report) {
  if (!config.replica.IsEnabled()) {
    if (config.map.empty()) return;
    return report.AddNote("replica",
                          "there is none, so the robot rides only cars that have a network; set `replica: true`");
  }
  const v1::ReplicaState state = AssessReplica(QueryReplica(config, is_server_responding), config.map);
  if (!state.usable()) return report.AddFault("replica", state.fault());
  const std::string summary =
      absl::StrCat("has '", config.map, "' ", FormatReplicaState(state),
                   is_server_responding ? "; the server answers" : "; it answers in place of the server");
  if (state.stale_s() == 0) return report.AddSuccess("replica", summary);
  report.AddNote("replica", absl::StrCat(summary, state.fault().empty() ? "" : "; ", state.fault()));
}

// Measures each sensor's rate and latency, and updates `state`. Returns the last image.
absl::StatusOr<v1::Image> CheckSensorTiming(Hardware& hardware, const RobotModel& model, RobotState& state,
                                            AltitudeSensorCheck& altitude_sensors, DoctorReport& report) {
  constexpr double kMaxImageAgeS = 1;
  constexpr double kMinSamplesPerMaxAge = 1.5;
  constexpr double kRecommendedSamplesPerMaxAge = 2;
  const StateEstimatorOptions limits;
  std::array<SensorTiming, 6> timings = {
      {{"camera", true, kMaxImageAgeS},
       {"odometry", model.HasLaser(), limits.max_odometry_age_s},
       {"laser", model.HasLaser(), limits.max_range_age_s},
       {"joints", model.HasArm(), limits.max_joints_age_s},
       {"wrench", model.force_source() == ForceSource::kWrench, limits.max_force_age_s},
       {"floor sensor", model.base_from_floor_sensor().has_value(), limits.max_range_age_s}}};
  StateEstimator estimator(model);
  v1::Image image;
  std::string halt;
  for (int cycle = 0; cycle * Hardware::kPeriodS < kMeasurementDurationS; ++cycle) {
    ASSIGN_OR_RETURN(const Readings readings, hardware.Cycle({.capture = true}));
    RETURN_IF_ERROR(estimator.Update(readings, {}, false, state));
    altitude_sensors.AddSamples(state);
    auto* timing = timings.begin();
    const auto record_age = [&](const auto& measurement) {
      if (measurement && std::exchange(timing->last_time_s, measurement->time_s) != measurement->time_s)
        timing->ages_s.push_back(readings.time_s - measurement->time_s);
      ++timing;
    };
    std::apply([&](const auto&... measurements) { (record_age(measurements), ...); },
               std::tie(readings.image, readings.odometry, readings.scan, readings.arm, readings.force_n,
                        readings.floor_range_m));
    if (readings.image) image = readings.image->value;
    halt = readings.halt;
  }
  for (const SensorTiming& timing : timings) {
    if (!timing.is_required) continue;
    const double rate_hz = timing.ages_s.size() / kMeasurementDurationS;
    const std::string summary = absl::StrFormat("%.0f Hz, %.0f ms old", rate_hz, 1000 * ComputeMedian(timing.ages_s));
    if (rate_hz * timing.max_age_s < kMinSamplesPerMaxAge) {
      report.AddFault(timing.name, absl::StrFormat("%s; publish it at %.0f Hz or more", summary,
                                                   std::ceil(kRecommendedSamplesPerMaxAge / timing.max_age_s)));
    } else if (ComputeMedian(timing.ages_s) + 1 / rate_hz > timing.max_age_s) {
      report.AddFault(timing.name, summary + "; check that its stamps are on the same clock as the odometry's");
    } else {
      report.AddSuccess(timing.name, summary);
    }
  }
  if (!halt.empty()) report.AddFault("stop", halt + "; it must publish false at 4 Hz or more");
  return image;
}

void CheckCamera(const Config& config, const Description& description, const RobotModel& model, const RobotState& state,
                 const v1::Image& image, DoctorReport& report) {
  if (description.camera.lens_case() == v1::Camera::LENS_NOT_SET) {
    (report.*(model.HasArm() ? &DoctorReport::AddFault : &DoctorReport::AddNote))(
        "calibration", "there is none; run `bellhop calibrate intrinsics`, and set `camera_file`");
  } else {
    v1::ParsePanelRequest request;
    *request.mutable_image() = image;
    *request.mutable_camera() = description.camera;
    request.mutable_range()->set_distance_m(1);
    const absl::Status status = Client(config.server, {.credentials = config.credentials}).ParsePanel(request).status();
    if (absl::IsInvalidArgument(status)) report.AddFault("calibration", status.message());
    if (status.ok()) report.AddSuccess("calibration", "matches the camera's images");
  }
  const Eigen::Isometry3d pose = model.ComputeCameraPose(state.joints);
  const std::string& frame = model.frames().camera;
  if (frame.empty())
    return report.AddNote("transforms", "there is no transform to the camera, so no pose can be published");
  constexpr double kMaxVerticalCosine = 0.9;
  if (std::abs(model.ComputeCameraPose(model.options().stowed_joints)(2, 2)) > kMaxVerticalCosine)
    return report.AddFault("transforms", absl::StrCat("z of '", frame,
                                                      "' is vertical; expected the optical frame, whose z is the line "
                                                      "of sight, as the images' frame_id"));
  report.AddSuccess("transforms",
                    absl::StrFormat("'%s' is at %.2f, %.2f, %.2f m", frame, pose(0, 3), pose(1, 3), pose(2, 3)));
}

void CheckLaser(const RobotModel& model, const RobotState& state, DoctorReport& report) {
  if (!model.HasLaser()) return report.AddNote("laser", "there is none, so the robot localizes but does not move");
  if (state.scan.points.returns.empty()) return report.AddFault("laser", "no range is valid");
  const Footprint footprint = MakeFootprint(model);
  if (footprint.ComputeClearance(CollectObstaclePoints(state, footprint.circumscribed_radius_m()), 0) < 0)
    report.AddFault("laser",
                    "it has a return within `footprint` or `radius_m`; filter the robot's own parts out of the scan");
  if (!state.HasRearCoverage())
    report.AddNote("laser",
                   "it has no rear coverage, so the robot never reverses: it turns around, or, in a blocked doorway "
                   "too narrow for that, waits until it can drive on");
  if (!model.base_from_floor_sensor()) report.AddNote("floor sensor", "there is none, so the robot will not ride");
}

// Returns how far the lowest link origin or shape that is fixed to the base extends below z = 0, in meters.
double ComputeDepthBelowFloor(const RobotModel& model) {
  double depth_m = 0;
  for (int index = 0; index < std::ssize(model.tree().links()); ++index) {
    const Link& link = model.tree().links()[index];
    const Kinematics::Frame frame = model.kinematics().GetLinkFrame(index);
    if (frame.segment != 0) continue;
    depth_m = std::max(depth_m, -frame.segment_from_frame(2, 3));
    for (const Geometry& shape : link.collisions.empty() ? link.visuals : link.collisions) {
      const Eigen::Isometry3d pose = frame.segment_from_frame * shape.link_from_geometry;
      const Eigen::Vector3d drop = pose.linear().row(2).transpose().cwiseProduct(shape.size / 2).cwiseAbs();
      if (shape.type == Geometry::Type::kBox) depth_m = std::max(depth_m, drop.sum() - pose(2, 3));
      if (shape.type == Geometry::Type::kSphere) depth_m = std::max(depth_m, drop.norm() - pose(2, 3));
      if (shape.type == Geometry::Type::kCylinder)
        depth_m = std::max(depth_m, drop.head<2>().norm() + drop.z() - pose(2, 3));
    }
  }
  if (model.collision_model() == nullptr) return depth_m;
  for (const CollisionModel::Shape& shape : model.collision_model()->shapes()) {
    if (shape.segment == 0) depth_m = std::max(depth_m, -shape.convex.bounding_box().min().z());
  }
  return depth_m;
}

// Every height is wrong if the base frame is not where base_height_m says.
void CheckBaseHeight(const RobotModel& model, const RobotState& state, DoctorReport& report) {
  constexpr double kMaxHeightErrorM = 0.025;  // The corners of a wheel's box, or a tire's compression.
  if (const double depth_m = ComputeDepthBelowFloor(model);
      depth_m > kMaxHeightErrorM && model.frames().base != "base_footprint")
    return report.AddFault("base",
                           absl::StrFormat("the URDF reaches %.2f m below the floor, so '%s' is not on it; set "
                                           "`base_height_m: %.3f`, or name base_footprint as the base frame",
                                           depth_m, model.frames().base, model.options().base_height_m + depth_m));
  if (state.floor_point && std::abs(state.floor_point->z()) > kMaxFloorStepM)
    return report.AddNote("base",
                          absl::StrFormat("the floor sensor measures the floor at a height of %.2f m; if the floor "
                                          "ahead is clear, correct its mount or `base_height_m`",
                                          state.floor_point->z()));
  const BaseLimits& limits = model.options().base_limits;
  if (model.HasLaser())
    report.AddSuccess("base", absl::StrCat("it must be able to brake at ", limits.max_acceleration_m_s2, " m/s^2 and ",
                                           limits.max_turn_acceleration_rad_s2, " rad/s^2"));
}

void CheckArm(const RobotModel& model, const RobotState& state, DoctorReport& report) {
  if (!model.HasArm()) return report.AddNote("arm", "there is none; set `fingertip_frame` if the robot has one");
  if (model.force_source() == ForceSource::kNone && model.options().fingertip_travel_m == 0)
    report.AddFault("force", "neither a wrench nor efforts are reported; set `wrench`, or `fingertip_travel_m`");
  if (!model.collision_status().ok())
    return report.AddFault("collisions", absl::StrCat(model.collision_status().message(), "; the arm will not move"));
  report.AddSuccess("collisions", absl::StrCat(model.collision_model()->shapes().size(), " convex shapes"));
  if (!model.IsStowed(state.joints))
    report.AddNote("arm", "it is not at `stowed_joints`; a task will first move it there, on a collision-free path");
  if (model.ComputeFingertipPose(model.options().stowed_joints).translation().head<2>().norm() >
      model.options().radius_m)
    report.AddFault("arm", "stowed, its fingertip is outside `footprint` or `radius_m`");
  std::vector<double> heights_m;
  constexpr int kMinHeightCm = 38;  // The range of button heights that the ADA allows.
  constexpr int kMaxHeightCm = 137;
  constexpr int kHeightStepCm = 9;
  constexpr double kWallDistanceM = 1;
  const RobotState open_space{.joints = model.options().stowed_joints};
  for (int height_cm = kMinHeightCm; height_cm <= kMaxHeightCm; height_cm += kHeightStepCm) {
    if (PlaceBase(model, open_space, {.target = {{kWallDistanceM, 0, height_cm / 100.0}, {-1, 0, 0}}}))
      heights_m.push_back(height_cm / 100.0);
  }
  if (heights_m.empty())
    return report.AddFault(
        "reach", "no button can be both seen and reached; check the camera's frame, the fingertip, and `standoff_m`");
  report.AddSuccess("reach", absl::StrFormat("buttons from %.2f to %.2f m up, of the usual 0.38 to 1.37",
                                             heights_m.front(), heights_m.back()));
}

absl::Status CheckRobot(const Config& config, Hardware& hardware, DoctorReport& report) {
  ASSIGN_OR_RETURN(const Description description, hardware.Describe());
  ASSIGN_OR_RETURN(const RobotModel model, RobotModel::Create(description, config.robot_model));
  RobotState state;
  AltitudeSensorCheck altitude_sensors;
  ASSIGN_OR_RETURN(const v1::Image image, CheckSensorTiming(hardware, model, state, altitude_sensors, report));
  if (model.HasArm()) {
    for (const Finding& finding : altitude_sensors.ListFindings(config, kMeasurementDurationS))
      report.AddFinding(finding);
  }
  CheckCamera(config, description, model, state, image, report);
  CheckLaser(model, state, report);
  if (model.HasLaser() && description.frames.laser != model.frames().laser)
    report.AddNote("laser", absl::StrCat("scans have the frame_id '", description.frames.laser,
                                         "', but are placed at '", model.frames().laser, "'; check `frames.laser`"));
  CheckBaseHeight(model, state, report);
  CheckArm(model, state, report);
  for (const Finding& finding : hardware.CheckCommandPaths()) report.AddFinding(finding);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunDoctor(const Config& config, Hardware& hardware, std::ostream& output) {
  DoctorReport report(output);
  CheckReplica(config, /*is_server_responding=*/CheckServer(config, report), report);
  if (const absl::Status status = CheckRobot(config, hardware, report); !status.ok())
    report.AddFault("robot", status.message());
  return report.GetStatus();
}

}  // namespace bellhop::agent
