#include "server/fleet/level_plans.h"

#include <google/protobuf/util/time_util.h>
#include <yaml-cpp/yaml.h>

#include <opencv2/imgcodecs.hpp>

#include "absl/time/clock.h"
#include "common/util/names.h"
#include "imaging/decode.h"

namespace bellhop::fleet {
namespace {

// Sets the resolution and the origin of `plan`.
absl::Status ParseNav2Yaml(const std::string& text, v1::LevelPlan& plan) {
  constexpr size_t kMaxYamlBytes = 64 << 10;
  if (text.size() > kMaxYamlBytes) return Invalid("is ", text.size(), " bytes long; expected at most ", kMaxYamlBytes);
  try {
    const YAML::Node root = YAML::Load(text);
    if (!root.IsMap() || !root["resolution"] || !root["origin"])
      return Invalid("expected the keys `resolution` and `origin`, as Nav2's map_saver writes them");
    const auto [x, y, yaw_rad] = root["origin"].as<std::array<double, 3>>();
    plan.set_resolution_m(root["resolution"].as<double>());
    plan.mutable_origin()->set_x(x);
    plan.mutable_origin()->set_y(y);
    plan.mutable_origin()->set_yaw_rad(yaw_rad);
  } catch (const YAML::BadConversion& error) {
    return Invalid("line ", error.mark.line + 1, ": expected a number for `resolution`, and [x, y, yaw] for `origin`");
  } catch (const YAML::Exception& error) {
    return Invalid("line ", error.mark.line + 1, ": ", error.msg);
  }
  return absl::OkStatus();
}

// Validates the image of `plan` and sets its size. Converts a PGM file, which browsers do not show, to PNG.
absl::Status NormalizePlanImage(v1::LevelPlan& plan) {
  std::string& bytes = *plan.mutable_image();
  if (std::ssize(bytes) <= kMaxImageBytes && (bytes.starts_with("P5") || bytes.starts_with("P2"))) {
    std::vector<uint8_t> png;
    try {
      cv::imencode(".png",
                   cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()), cv::IMREAD_GRAYSCALE),
                   png);
    } catch (const cv::Exception&) {
      return Invalid("is a PGM file that is cut off or damaged");
    }
    bytes.assign(png.begin(), png.end());
  }
  ASSIGN_OR_RETURN(const DecodedImage image, DecodeImage(bytes, /*min_pixel_count=*/1));
  plan.set_width(image.full_size.width);
  plan.set_height(image.full_size.height);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::LevelPlan> LevelPlans::PutPlan(const v1::PutLevelPlanRequest& request) const {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, maps_.FindMap(request.map()));
  v1::LevelPlan plan = request.plan();
  RETURN_IF_ERROR(CheckOptionalName("plan.level", plan.level()));
  if (std::ranges::count(map->places, plan.level(), &db::PlaceRow::level) == 0)
    return map->MakeLevelNotFoundError(plan.level());
  if (!request.nav2_yaml().empty()) RETURN_IF_ERROR(PrefixError("nav2_yaml", ParseNav2Yaml(request.nav2_yaml(), plan)));
  constexpr double kMinResolutionM = 1e-4;
  constexpr double kMaxResolutionM = 10;
  if (!(plan.resolution_m() >= kMinResolutionM && plan.resolution_m() <= kMaxResolutionM))
    return Invalid("plan.resolution_m: is ", plan.resolution_m(), "; expected the meters per pixel, from ",
                   kMinResolutionM, " to ", kMaxResolutionM);
  const v1::Pose2& origin = *plan.mutable_origin();
  if (!std::isfinite(origin.x() + origin.y() + origin.yaw_rad()))
    return Invalid("plan.origin: is (", origin.x(), ", ", origin.y(), ", ", origin.yaw_rad(),
                   "); expected finite numbers");
  RETURN_IF_ERROR(PrefixError("plan.image", NormalizePlanImage(plan)));
  *plan.mutable_update_time() = google::protobuf::util::TimeUtil::NanosecondsToTimestamp(absl::GetCurrentTimeNanos());
  RETURN_IF_ERROR(store_.PutLevelPlan(map->id, plan));
  plan.clear_image();
  return plan;
}

absl::StatusOr<v1::LevelPlan> LevelPlans::GetPlan(const v1::GetLevelPlanRequest& request) const {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, maps_.FindMap(request.map()));
  RETURN_IF_ERROR(CheckOptionalName("level", request.level()));
  return store_.GetLevelPlan(map->id, request.level());
}

absl::StatusOr<v1::ListLevelPlansResponse> LevelPlans::ListPlans(const v1::ListLevelPlansRequest& request) const {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, maps_.FindMap(request.map()));
  ASSIGN_OR_RETURN(const std::vector<v1::LevelPlan> plans, store_.ListLevelPlans(map->id));
  v1::ListLevelPlansResponse response;
  response.mutable_plans()->Assign(plans.begin(), plans.end());
  return response;
}

absl::Status LevelPlans::DeletePlan(const v1::DeleteLevelPlanRequest& request) const {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, maps_.FindMap(request.map()));
  RETURN_IF_ERROR(CheckOptionalName("level", request.level()));
  return store_.DeleteLevelPlan(map->id, request.level());
}

}  // namespace bellhop::fleet
