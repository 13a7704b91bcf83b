#include "simulator/scenarios/survey.h"

#include "common/geometry/angles.h"
#include "common/geometry/conversions.h"
#include "imaging/decode.h"

namespace bellhop::sim {
namespace {

// Rendered images show nobody real, and the person detector would take most of a survey's time.
absl::Status CreateUnmaskedMapIfNew(const Client& client, const std::string& map) {
  if (client.GetMap(map).ok()) return absl::OkStatus();
  v1::UpdateMapSettingsRequest request;
  request.set_map(map);
  request.set_allow_missing(true);
  request.mutable_settings()->set_mask_people(false);
  return client.EditMap(&Client::Maps::UpdateMapSettings, request).status();
}

// Returns the center of the car, a grid in a room as large as the hall, and otherwise the corners of a 1 m square.
std::vector<cv::Point2d> ListSurveyPositions(const Room& room) {
  constexpr double kMinHallWidthM = 6;
  constexpr double kGridSpacingM = 3.3;
  const cv::Rect2d& bounds = room.bounds;
  const cv::Point2d center = (bounds.tl() + bounds.br()) / 2;
  if (room.name == kCarRoomName) return {center};
  if (bounds.width < kMinHallWidthM) {
    return {center + cv::Point2d(-0.5, -0.5), center + cv::Point2d(0.5, -0.5), center + cv::Point2d(0.5, 0.5),
            center + cv::Point2d(-0.5, 0.5)};
  }
  const cv::Size grid_size = bounds.size() / kGridSpacingM;
  std::vector<cv::Point2d> positions;
  for (int row = 0; row < grid_size.height; ++row) {
    for (int column = 0; column < grid_size.width; ++column) {
      positions.emplace_back(bounds.x + (column + 0.5) * bounds.width / grid_size.width,
                             bounds.y + (row + 0.5) * bounds.height / grid_size.height);
    }
  }
  return positions;
}

struct SurveyPose {
  int level_index;
  cv::Point2d position;
  double yaw_rad;
};

// For each level: three views out of the lift's doorway, and six from the center of the lobby.
std::vector<SurveyPose> ListLobbySurveyPoses(int level_count) {
  std::vector<SurveyPose> poses;
  for (int level_index = 0; level_index < level_count; ++level_index) {
    for (int i = -1; i <= 1; ++i) poses.push_back({level_index, {3.6, 0}, kPi + ToRadians(35) * i});
    for (int i = 0; i < 6; ++i) poses.push_back({level_index, {2, 0}, ToRadians(60) * i});
  }
  return poses;
}

// For each level: one view out of each car's doorway, and one from the middle doorway toward either end of the lobby.
std::vector<SurveyPose> ListHotelSurveyPoses(const Building& building) {
  constexpr double kDoorDistanceM = 0.3;
  constexpr double kEndViewYawRad = ToRadians(50);
  std::vector<SurveyPose> poses;
  for (int level_index = 0; level_index < std::ssize(building.levels); ++level_index) {
    const auto add_pose = [&](int car_index, double yaw_offset_rad) {
      const LiftDoor& door = building.doors[building.GetDoorIndex(car_index, level_index)];
      poses.push_back({level_index, door.GetLobbyPoint(kDoorDistanceM), door.GetInwardYaw() + kPi + yaw_offset_rad});
    };
    for (int car_index = 0; car_index < building.car_count; ++car_index) add_pose(car_index, 0);
    for (const int sign : {-1, 1}) add_pose(building.car_count / 2, sign * kEndViewYawRad);
  }
  return poses;
}

// For each survey position of each room: 9 views, 40 degrees apart. Successive positions differ by 10 degrees.
std::vector<SurveyPose> ListRoomSurveyPoses(const Building& building) {
  std::vector<SurveyPose> poses;
  for (const Room& room : building.rooms) {
    for (int position_index = 0; const cv::Point2d& position : ListSurveyPositions(room)) {
      for (int i = 0; i < 9; ++i) poses.push_back({0, position, ToRadians(40 * i + 10 * position_index)});
      ++position_index;
    }
  }
  return poses;
}

std::vector<SurveyPose> ListSurveyPoses(const World& world) {
  if (world.layout() == BuildingLayout::kHotel) return ListHotelSurveyPoses(world.building());
  return world.HasOperatingLift() ? ListLobbySurveyPoses(std::ssize(world.levels()))
                                  : ListRoomSurveyPoses(world.building());
}

// Returns the pose of the stowed robot's camera, with its height and roll, but above the origin and looking along x.
Eigen::Isometry3d ComputeLevelCameraPose(const agent::RobotModel& model) {
  const Eigen::Isometry3d stowed = model.ComputeCameraPose(model.options().stowed_joints);
  const Eigen::Vector3d axis = stowed.linear().col(2);
  const Eigen::AngleAxisd yaw(std::atan2(axis.y(), axis.x()), Eigen::Vector3d::UnitZ());
  const Eigen::AngleAxisd pitch(std::atan2(-axis.z(), axis.head<2>().norm()), Eigen::Vector3d::UnitY());
  return Eigen::Translation3d(0, 0, stowed.translation().z()) * (yaw * pitch).inverse() *
         Eigen::Quaterniond(stowed.linear());
}

}  // namespace

absl::StatusOr<int> SurveyBuilding(World& world, const Client& client, const std::string& map) {
  const std::vector<SurveyPose> poses = ListSurveyPoses(world);
  const Eigen::Isometry3d base_from_camera = ComputeLevelCameraPose(world.robot().model());
  RETURN_IF_ERROR(CreateUnmaskedMapIfNew(client, map));
  size_t frame_index = 0;
  const auto capture_next_view = [&]() -> absl::StatusOr<std::optional<v1::View>> {
    if (frame_index == poses.size()) return std::nullopt;
    const auto& [level_index, position, yaw_rad] = poses[frame_index];
    world.TeleportRobot(position.x, position.y, yaw_rad, level_index);
    const GroundTruth truth = world.GetGroundTruth();
    v1::View view;
    view.set_name(absl::StrCat("survey-", frame_index));
    view.set_level(truth.level);
    view.set_place(truth.room);
    view.set_tour("survey");
    view.set_frame(frame_index++);
    view.set_yaw_rad(truth.pose.yaw_rad());
    view.mutable_position()->set_x(position.x);
    view.mutable_position()->set_y(position.y);
    *view.mutable_camera() = world.robot().description().camera;
    const Eigen::Isometry3d map_from_camera = FromProto(truth.pose) * base_from_camera;
    *view.mutable_map_from_camera() = ToProto(map_from_camera);
    view.mutable_image()->set_data(EncodeJpeg(world.RenderDetachedCameraImage(map_from_camera)));
    return view;
  };
  ASSIGN_OR_RETURN(const v1::ImportViewsResponse totals, client.ImportViews(map, capture_next_view, /*thin=*/true));
  // The import creates the map, which PutLift requires.
  if (world.HasOperatingLift()) RETURN_IF_ERROR(StoreBank(world.site(), client, map));
  return totals.added() + totals.known();
}

absl::Status PurgeMap(const Client& client, const std::string& map) {
  v1::DeleteMapRequest request;
  request.set_map(map);
  request.set_purge(true);
  return client.EditMap(&Client::Maps::DeleteMap, request).status();
}

void TeleportRobotToRandomPose(World& world, std::mt19937& random) {
  constexpr double kWallClearanceM = 0.7;
  const int room_index = world.layout() == BuildingLayout::kOpenHall ? 0 : random() % (kLobbyRoomIndex + 1);
  const cv::Rect2d& bounds = world.building().rooms[room_index].bounds;
  const double x_m = bounds.x + SampleUniform(random, kWallClearanceM, bounds.width - kWallClearanceM);
  const double y_m = bounds.y + SampleUniform(random, kWallClearanceM, bounds.height - kWallClearanceM);
  world.TeleportRobot(x_m, y_m, SampleSymmetric(random, kPi));
}

}  // namespace bellhop::sim
