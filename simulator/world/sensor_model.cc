#include "simulator/world/sensor_model.h"

#include <opencv2/imgproc.hpp>

#include "simulator/world/robot_spec.h"

namespace bellhop::sim {
namespace {

Eigen::Vector3d SampleDirection(std::mt19937& random) {
  Eigen::Vector3d direction;
  for (double& coordinate : direction) coordinate = SampleSymmetric(random, 1);
  return direction.normalized();
}

// Returns the range along `direction` to the floor or the ceiling, which is infinite for a level ray.
double IntersectFloorOrCeiling(const Eigen::Vector3d& origin, const Eigen::Vector3d& direction) {
  constexpr double kMinSlope = 1e-3;
  if (std::abs(direction.z()) < kMinSlope) return INFINITY;
  return ((direction.z() > 0 ? kCeilingHeightM : 0) - origin.z()) / direction.z();
}

}  // namespace

SensorModel::SensorModel(uint32_t seed, const SensorModelOptions& options)
    : options_(options),
      random_(seed),
      steel_dropout_probability_(SampleUniform(random_, options.steel_dropout_probability)),
      range_bias_m_(SampleSymmetric(random_, options.max_range_bias_m)),
      blur_sigma_px_(SampleUniform(random_, options.blur_sigma_px)) {
  const double position_error_m = SampleUniform(random_, 0, options.max_camera_position_error_m);
  const double rotation_error_rad = ToRadians(SampleUniform(random_, 0, options.max_camera_rotation_error_deg));
  camera_from_lens_ = Eigen::Translation3d(position_error_m * SampleDirection(random_));
  camera_from_lens_.rotate(Eigen::AngleAxisd(rotation_error_rad, SampleDirection(random_)));
  for (int i = 0; i < std::lround(options.laser_fov_deg / options.beam_spacing_deg); ++i) {
    const double angle_rad = ToRadians(i * options.beam_spacing_deg - options.laser_fov_deg / 2);
    beam_directions_.emplace_back(std::cos(angle_rad), std::sin(angle_rad), 0);
  }
}

std::vector<double> SensorModel::CastLaserBeams(const CollisionScene& scene,
                                                const Eigen::Isometry3d& world_from_laser) const {
  std::vector<double> ranges_m = scene.CastRays(world_from_laser, beam_directions_, /*hit_robot=*/true);
  for (size_t i = 0; i < ranges_m.size(); ++i) {
    const Eigen::Vector3d direction = world_from_laser.linear() * beam_directions_[i];
    ranges_m[i] = std::min(ranges_m[i], IntersectFloorOrCeiling(world_from_laser.translation(), direction));
  }
  return ranges_m;
}

v1::LaserScan SensorModel::SimulateScan(const std::vector<double>& true_ranges_m,
                                        const Eigen::Isometry3d& world_from_laser, const Interval& steel_x_m) {
  constexpr double kMinRangeM = 0.05;
  v1::LaserScan scan;
  scan.set_angle_min_rad(-ToRadians(options_.laser_fov_deg) / 2);
  scan.set_angle_increment_rad(ToRadians(options_.beam_spacing_deg));
  for (size_t i = 0; i < true_ranges_m.size(); ++i) {
    const double range_m = true_ranges_m[i];
    const double x_m = (world_from_laser * (range_m * beam_directions_[i])).x();
    const bool hits_steel = x_m > steel_x_m.min && x_m < steel_x_m.max;
    const double dropout_probability = hits_steel ? steel_dropout_probability_ : options_.wall_dropout_probability;
    const bool is_dropped = range_m < kMinRangeM || SampleUniform(random_, 0, 1) < dropout_probability;
    scan.add_ranges_m(is_dropped ? INFINITY
                                 : range_m + range_bias_m_ + SampleSymmetric(random_, options_.max_range_noise_m));
  }
  return scan;
}

double SensorModel::SimulateFloorRange(const CollisionScene& scene, const Eigen::Isometry3d& world_from_sensor,
                                       bool is_shaft_open) {
  const Eigen::Vector3d origin = world_from_sensor.translation();
  const Eigen::Vector3d direction = world_from_sensor.linear().col(0);
  const double floor_range_m = IntersectFloorOrCeiling(origin, direction);
  const double wall_range_m =
      scene.CastRays(world_from_sensor, std::array{Eigen::Vector3d(1, 0, 0)}, /*hit_robot=*/false).front();
  const double noise_m = SampleSymmetric(random_, options_.max_range_noise_m);
  if (wall_range_m < floor_range_m) return noise_m + wall_range_m;
  const bool enters_shaft = is_shaft_open && (origin + floor_range_m * direction).x() > kLiftDoorXM;
  return noise_m + (enters_shaft ? floor_range_m + options_.shaft_depth_m : floor_range_m);
}

void SensorModel::BlurImage(cv::Mat& image, const Eigen::Vector3d& angular_velocity_rad_s) const {
  cv::GaussianBlur(image, image, {5, 5}, blur_sigma_px_);
  const auto compute_blur_px = [&](double rate_rad_s) {
    return std::max(1, cvRound(std::abs(rate_rad_s) * options_.exposure_s * ComputeFocalLengthPx()));
  };
  const cv::Size kernel_size(compute_blur_px(angular_velocity_rad_s.y()), compute_blur_px(angular_velocity_rad_s.x()));
  if (kernel_size.area() > 1) cv::blur(image, image, kernel_size);
}

cv::Mat SensorModel::AddPixelNoise(const cv::Mat& image, size_t noise_seed) {
  constexpr int kNoiseLevelCount = 8;  // Each channel gains from 0 to this many levels, exclusive.
  constexpr int kValueCount = 3 * kImageWidthPx * kImageHeightPx;
  // A window at a random offset into one table costs far less than new random numbers.
  static cv::Mat1b noise_table = [] {
    cv::Mat1b table(1, 2 * kValueCount);
    cv::RNG(1).fill(table, cv::RNG::UNIFORM, 0, kNoiseLevelCount);
    return table;
  }();
  return image + cv::Mat(image.size(), CV_8UC3, noise_table.data + noise_seed % kValueCount);
}

v1::Image SensorModel::SimulateDepth(const cv::Mat1f& true_depth_m, size_t noise_seed) const {
  cv::Mat1f noise_m(true_depth_m.size());
  cv::RNG(noise_seed).fill(noise_m, cv::RNG::UNIFORM, -options_.max_depth_noise_m, options_.max_depth_noise_m);
  cv::Mat1w depth_mm(cv::Mat(1000 * (true_depth_m + noise_m.mul(true_depth_m.mul(true_depth_m)))));
  depth_mm.setTo(0, (true_depth_m < options_.depth_range_m.min) | (true_depth_m > options_.depth_range_m.max));
  v1::Image image;
  image.set_encoding("16UC1");
  image.set_width(depth_mm.cols);
  image.set_height(depth_mm.rows);
  image.set_data(depth_mm.data, depth_mm.total() * depth_mm.elemSize());
  return image;
}

}  // namespace bellhop::sim
