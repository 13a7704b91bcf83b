// Converts keypoints to directions, so that nothing downstream depends on the lens model.
#pragma once

#include <Eigen/Core>

#include "server/localization/matching/features.h"

namespace bellhop::v1 {
class Camera;
}

namespace bellhop::localization {

// In image widths: a field of view of 65 degrees.
inline constexpr double kDefaultFocalLength = 0.78;

struct Bearing {
  Eigen::Vector3d direction = Eigen::Vector3d::Zero();  // A unit vector in the optical frame.
  double sigma_rad = 0;                                 // 0 where the lens model has no ray.

  bool IsValid() const { return sigma_rad > 0; }
};

// Returns whether `camera` has a lens that fits an image of `image_size`.
bool HasLens(const v1::Camera& camera, cv::Size image_size);

// Returns a centered camera without distortion. `focal_length` is in image widths.
v1::Camera MakePinholeCamera(double focal_length);

// Returns a bearing for each keypoint of `features`. Without a lens that fits, it assumes a centered pinhole with
// kDefaultFocalLength.
std::vector<Bearing> ComputeBearings(const Features& features, const v1::Camera& camera);

}  // namespace bellhop::localization
