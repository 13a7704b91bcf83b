#include "simulator/trials/contact_sheet.h"

#include <opencv2/imgproc.hpp>

#include "absl/strings/str_format.h"
#include "common/files.h"
#include "common/geometry/conversions.h"
#include "imaging/decode.h"
#include "imaging/draw.h"

namespace bellhop::sim {
namespace {

constexpr int kTileColumnCount = 4;
constexpr size_t kMaxStateTileCount = 47;  // With the last tile, 12 full rows.
constexpr int kSheetJpegQuality = 80;
const cv::Size kObserverSize(260, 360);  // On the left of a tile. The camera's image and the top view are on its right.
const cv::Size kInsetSize(240, 180);
const cv::Size kTileSize(kObserverSize.width + kInsetSize.width, kObserverSize.height);

// Returns a view of the robot from above head height: in a car, through its rear wall or, if it has a rear door,
// through its ceiling.
PinholeView PlaceObserver(const World& world, const GroundTruth& truth) {
  constexpr double kFocalLengthPx = 500;
  constexpr double kTargetHeightM = 0.85;
  constexpr double kPanelWeight = 0.4;  // In the car, the view's center is this far from the robot toward the panel.
  const int car_index = truth.car_index.value_or(0);
  const double panel_y_m = world.car_panel(car_index).world_from_panel().translation().y();
  const double panel_side = std::copysign(1, panel_y_m - world.building().doors[car_index].center.y);
  const Eigen::Vector3d target(truth.pose.x(), std::lerp(truth.pose.y(), panel_y_m, truth.car_index ? kPanelWeight : 0),
                               kTargetHeightM);
  const double lobby_side = std::copysign(1, truth.pose.x() - kLiftDoorXM);
  const Eigen::Vector3d car_offset_m = world.building().car_count == 1 ? Eigen::Vector3d(2.4, -1.2 * panel_side, 0.8)
                                                                       : Eigen::Vector3d(0, -1.4 * panel_side, 3.4);
  const Eigen::Vector3d offset_m = truth.car_index ? car_offset_m : Eigen::Vector3d(2 * lobby_side, -1.6, 1.1);
  const Eigen::Vector3d forward = -offset_m.normalized();
  const Eigen::Vector3d right = forward.cross(Eigen::Vector3d::UnitZ()).normalized();
  Eigen::Isometry3d world_from_camera = Eigen::Isometry3d::Identity();
  world_from_camera.translation() = target + offset_m;
  world_from_camera.linear() << right, forward.cross(right), forward;
  return {world_from_camera, kObserverSize, kFocalLengthPx};
}

// Draws the cars, the nearer half of the lobby, the panels, the people and the robots from above, filling `canvas`.
void DrawTopView(cv::Mat canvas, World& world, const GroundTruth& truth) {
  constexpr double kLobbyDepthM = 2;
  const Building& building = world.building();
  const cv::Rect2d& car = building.car().bounds;
  const double width_m =
      building.car_count == 1 ? kLobbyDepthM + car.width + kWallThicknessM : 2 * kLobbyDepthM + car.width;
  const double min_x_m = car.x - kLobbyDepthM;
  const double center_y_m = building.car_count == 1 ? 0 : truth.pose.y();
  const double pixels_per_meter = canvas.cols / width_m;
  const auto to_pixel = [&](double x_m, double y_m) {
    return cv::Point(cvRound((x_m - min_x_m) * pixels_per_meter),
                     cvRound(canvas.rows / 2.0 - (y_m - center_y_m) * pixels_per_meter));
  };
  const auto fill_robot = [&](const Eigen::Vector3d& pose, const cv::Scalar& color) {
    std::vector<cv::Point> outline;
    for (const cv::Point2f& point : world.robot().ComputeOutline()) {
      const Eigen::Vector2d corner = pose.head<2>() + Eigen::Rotation2Dd(pose.z()) * Eigen::Vector2d(point.x, point.y);
      outline.push_back(to_pixel(corner.x(), corner.y()));
    }
    cv::fillConvexPoly(canvas, outline, color, cv::LINE_AA);
  };
  const SceneState state = world.GetSceneState();
  canvas.setTo(cv::Scalar::all(245));
  for (const WallFace& wall : building.walls) {
    if (wall.bottom_m == 0)
      cv::line(canvas, to_pixel(wall.start.x, wall.start.y), to_pixel(wall.end.x, wall.end.y), cv::Scalar::all(60));
  }
  for (size_t i = 0; i < building.doors.size(); ++i) {
    const auto [x_m, y_m] = building.doors[i].center;
    for (const double jamb_m : {-building.door_half_width_m(), building.door_half_width_m()})
      cv::line(canvas, to_pixel(x_m, y_m + jamb_m), to_pixel(x_m, y_m + jamb_m * state.door_open_fractions[i]),
               {0, 120, 230}, 2);
  }
  for (const MountedPanel& mounted : world.panels()) {
    const Eigen::Vector3d center = mounted.world_from_panel().translation();
    if (mounted.button_count() > 0)
      cv::circle(canvas, to_pixel(center.x(), center.y()), 3, {40, 40, 220}, cv::FILLED, cv::LINE_AA);
  }
  for (const Eigen::Vector3d& person : state.people) {
    cv::circle(canvas, to_pixel(person.x(), person.y()), cvRound(kPersonRadiusM * pixels_per_meter), {90, 160, 70},
               cv::FILLED, cv::LINE_AA);
  }
  for (const Eigen::Vector3d& pose : state.other_robots) fill_robot(pose, cv::Scalar::all(150));
  fill_robot(state.base, {230, 170, 110});
  const cv::Point base = to_pixel(truth.pose.x(), truth.pose.y());
  const Eigen::Vector3d ahead = FromProto(truth.pose) * Eigen::Vector3d(0.25, 0, 0);
  cv::arrowedLine(canvas, base, to_pixel(ahead.x(), ahead.y()), {0, 0, 0}, 1, cv::LINE_AA, 0, 0.3);
  cv::circle(canvas, to_pixel(truth.fingertip.x(), truth.fingertip.y()), 2, {0, 0, 0}, cv::FILLED, cv::LINE_AA);
}

}  // namespace

ContactSheet::ContactSheet(const std::filesystem::path& directory, int trial_index) {
  if (!directory.empty()) output_path_ = directory / absl::StrCat(trial_index, ".jpg");
}

void ContactSheet::AddTile(World& world, const std::string& caption) {
  const GroundTruth truth = world.GetGroundTruth();
  cv::Mat tile(kTileSize, CV_8UC3);
  world.RenderObserverImage(PlaceObserver(world, truth)).copyTo(tile(cv::Rect({}, kObserverSize)));
  ResizeImage(world.RenderCameraImage(), kInsetSize).copyTo(tile(cv::Rect({kObserverSize.width, 0}, kInsetSize)));
  DrawTopView(tile(cv::Rect({kObserverSize.width, kInsetSize.height}, kInsetSize)), world, truth);
  DrawCaption(tile,
              absl::StrFormat("%.1f s  level %s  %s%s", truth.time_s - start_time_s_.value_or(truth.time_s),
                              truth.level, caption, truth.collided ? ", collided" : ""),
              {6, 18}, {255, 255, 255});
  cv::rectangle(tile, cv::Rect({}, kTileSize), {255, 255, 255});
  tiles_.push_back(tile);
}

void ContactSheet::RecordStep(World& world, const agent::Task& task) {
  if (output_path_.empty() || task.GetStateName() == state_name_ || tiles_.size() == kMaxStateTileCount) return;
  if (!start_time_s_) start_time_s_ = world.GetGroundTruth().time_s;
  if (!state_name_.empty()) AddTile(world, state_name_);
  state_name_ = task.GetStateName();
}

absl::Status ContactSheet::WriteImage(World& world, const std::string& final_caption) {
  if (output_path_.empty()) return absl::OkStatus();
  AddTile(world, final_caption);
  const int row_count = (std::ssize(tiles_) + kTileColumnCount - 1) / kTileColumnCount;
  cv::Mat sheet(kTileSize.height * row_count, kTileSize.width * kTileColumnCount, CV_8UC3, cv::Scalar::all(255));
  for (int i = 0; i < std::ssize(tiles_); ++i) {
    const cv::Point origin(i % kTileColumnCount * kTileSize.width, i / kTileColumnCount * kTileSize.height);
    tiles_[i].copyTo(sheet(cv::Rect(origin, kTileSize)));
  }
  return WriteFile(output_path_, EncodeJpeg(sheet, kSheetJpegQuality));
}

}  // namespace bellhop::sim
