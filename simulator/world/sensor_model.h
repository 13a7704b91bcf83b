#pragma once

#include <opencv2/core/mat.hpp>

#include "bellhop/v1/sensors.pb.h"
#include "simulator/random.h"
#include "simulator/world/collision_scene.h"

namespace bellhop::sim {

// Noise is uniform, within plus or minus its maximum. Biases and intervals are sampled once for each SensorModel.
struct SensorModelOptions {
  double laser_fov_deg = 360;  // Centered on the laser's x axis.
  double beam_spacing_deg = 0.5;
  double max_range_noise_m = 0.008;
  double max_range_bias_m = 0.004;
  double wall_dropout_probability = 0.1;         // Of each beam that hits a painted wall.
  Interval steel_dropout_probability{0.1, 0.5};  // Of each beam that hits the lift's door or car.
  double shaft_depth_m = 3;                      // Added to the floor range over an open shaft.
  double max_force_noise_n = 0.2;
  double max_camera_position_error_m = 0.002;  // From its pose in the URDF.
  double max_camera_rotation_error_deg = 0.5;
  Interval blur_sigma_px{0.5, 1};
  double exposure_s = 0.008;
  bool has_depth = false;
  Interval depth_range_m{0.2, 6};    // A pixel outside it has no depth.
  double max_depth_noise_m = 0.004;  // At 1 m. It grows with the square of the depth.
};

// Adds seeded errors to the true values of the robot's sensors.
class SensorModel {
 public:
  SensorModel(uint32_t seed, const SensorModelOptions& options);

  // The true optical frame's pose in the nominal one.
  const Eigen::Isometry3d& camera_from_lens() const { return camera_from_lens_; }

  // Returns each beam's true range in meters, or infinity if it hits nothing.
  std::vector<double> CastLaserBeams(const CollisionScene& scene, const Eigen::Isometry3d& world_from_laser) const;
  // `true_ranges_m` is from CastLaserBeams. A beam with no return has an infinite range. The lifts' steel is within
  // `steel_x_m`.
  v1::LaserScan SimulateScan(const std::vector<double>& true_ranges_m, const Eigen::Isometry3d& world_from_laser,
                             const Interval& steel_x_m);

  // Returns the floor sensor's range in meters. If `is_shaft_open`, there is no floor beyond the lift's door.
  double SimulateFloorRange(const CollisionScene& scene, const Eigen::Isometry3d& world_from_sensor,
                            bool is_shaft_open);

  // Returns the measured fingertip force in newtons.
  double SimulateForce(double true_force_n) {
    return true_force_n + SampleSymmetric(random_, options_.max_force_noise_n);
  }

  // Applies lens blur to `image`, and motion blur for `angular_velocity_rad_s`, which is in the optical frame.
  void BlurImage(cv::Mat& image, const Eigen::Vector3d& angular_velocity_rad_s) const;
  // These return a noisy copy. The noise depends only on `noise_seed`, so an additional image does not change later
  // measurements.
  static cv::Mat AddPixelNoise(const cv::Mat& image, size_t noise_seed);
  v1::Image SimulateDepth(const cv::Mat1f& true_depth_m, size_t noise_seed) const;

 private:
  SensorModelOptions options_;
  std::mt19937 random_;
  double steel_dropout_probability_;
  double range_bias_m_;
  double blur_sigma_px_;
  Eigen::Isometry3d camera_from_lens_;
  std::vector<Eigen::Vector3d> beam_directions_;  // In the laser's frame.
};

}  // namespace bellhop::sim
