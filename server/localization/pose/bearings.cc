#include "server/localization/pose/bearings.h"

#include "common/sensors/camera_model.h"

namespace bellhop::localization {

bool HasLens(const v1::Camera& camera, cv::Size image_size) {
  return CameraModel::Create(camera, image_size.width, image_size.height).value_or(std::nullopt).has_value();
}

v1::Camera MakePinholeCamera(double focal_length) {
  v1::Camera camera;
  camera.set_hfov_rad(2 * std::atan(0.5 / focal_length));
  return camera;
}

std::vector<Bearing> ComputeBearings(const Features& features, const v1::Camera& camera) {
  // A keypoint's standard deviation has a part in image widths, and a part that grows with its scale.
  constexpr double kBaseSigma = 0.0008;
  constexpr double kSigmaPerScale = 0.2;
  const auto [width, height] = features.image_size;
  const std::optional<CameraModel> model = CameraModel::Create(camera, width, height).value_or(std::nullopt);
  const double focal_length = model ? model->focal_px() / width : kDefaultFocalLength;
  std::vector<Bearing> bearings;
  bearings.reserve(features.size());
  for (const Keypoint& keypoint : features.keypoints) {
    const Eigen::Vector2d point(keypoint.point.x, keypoint.point.y);
    const std::optional<Eigen::Vector3d> ray =
        model ? model->Unproject(point * width + Eigen::Vector2d(width, height) / 2)
              : Eigen::Vector3d(point.x(), point.y(), focal_length);
    const double sigma = Eigen::Vector2d(kBaseSigma, kSigmaPerScale * keypoint.scale).norm();
    bearings.push_back(ray ? Bearing{ray->normalized(), sigma / focal_length} : Bearing());
  }
  return bearings;
}

}  // namespace bellhop::localization
