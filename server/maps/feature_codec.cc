#include "server/maps/feature_codec.h"

#include <zstd.h>

#include <Eigen/Cholesky>

#include "server/localization/serialization.h"

namespace bellhop::maps {
namespace {

using localization::Keypoint;
using localization::Landmark;

// The quantization steps. Lengths in an image are in image widths.
constexpr int kDescriptorStep = 8;  // The elements have a standard deviation of 20.
constexpr float kKeypointStep = 1.0F / 4096;
constexpr float kLogScaleStep = 1.0F / 16;
constexpr float kAngleStepRad = 1.0F / 32;
constexpr float kEdgeStep = 1.0F / 2048;
constexpr int kPositionMantissaBits = 12;
constexpr int kCholeskyMantissaBits = 5;

// The compact form is a sequence of columns of integers. Each byte plane of a column is one Zstandard frame, so that it
// has a Huffman code of its own.
class ColumnWriter {
 public:
  template <typename Integer>
  void AppendColumn(const std::vector<Integer>& values) {
    std::string plane(values.size(), '\0');
    std::string frame(ZSTD_compressBound(plane.size()), '\0');
    for (size_t byte = 0; byte < sizeof(Integer); ++byte) {
      for (size_t i = 0; i < values.size(); ++i) plane[i] = static_cast<char>(values[i] >> (8 * byte));
      bytes_.append(frame, 0, ZSTD_compress(frame.data(), frame.size(), plane.data(), plane.size(), 1));
    }
  }

  std::string TakeBytes() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class ColumnReader {
 public:
  explicit ColumnReader(std::string_view bytes) : bytes_(bytes) {}

  // Returns the next column. It is empty after an error.
  template <typename Integer>
  std::vector<Integer> ReadColumn() {
    std::vector<Integer> values;
    for (size_t byte = 0; byte < sizeof(Integer); ++byte) {
      const std::vector<uint8_t> plane = ReadPlane();
      if (byte == 0) values.resize(plane.size());
      ok_ &= plane.size() == values.size();
      if (!ok_) return {};
      for (size_t i = 0; i < plane.size(); ++i) values[i] |= static_cast<Integer>(uint64_t{plane[i]} << (8 * byte));
    }
    return values;
  }

  bool IsFullyConsumed() const { return ok_ && bytes_.empty(); }

 private:
  std::vector<uint8_t> ReadPlane() {
    constexpr size_t kMaxPlaneBytes = 1 << 20;
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(ZSTD_createDCtx(), ZSTD_freeDCtx);
    const size_t frame_size = ZSTD_findFrameCompressedSize(bytes_.data(), bytes_.size());
    const uint64_t plane_size = ZSTD_getFrameContentSize(bytes_.data(), bytes_.size());
    ok_ &= ZSTD_isError(frame_size) == 0 && plane_size <= kMaxPlaneBytes;
    if (!ok_) return {};
    std::vector<uint8_t> plane(plane_size);
    const char* const frame = bytes_.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
    ok_ &= ZSTD_decompressDCtx(kContext.get(), plane.data(), plane.size(), frame, frame_size) == plane.size();
    bytes_.remove_prefix(frame_size);
    return plane;
  }

  std::string_view bytes_;
  bool ok_ = true;
};

// The exact forms start with an image's width or a landmark count, which are far below this magic number.
bool IsCompact(std::string_view bytes) { return bytes.starts_with("\x28\xB5\x2F\xFD"); }

// Returns `value` / `step`, rounded, with the sign in the lowest bit so that the high bytes of small numbers are 0.
uint32_t QuantizeLinearly(float value, float step) {
  const auto count = static_cast<int32_t>(std::lround(value / step));
  return static_cast<uint32_t>(count) << 1 ^ static_cast<uint32_t>(count >> 31);
}
float DequantizeLinearly(uint32_t code, float step) { return static_cast<int32_t>(code >> 1 ^ -(code & 1)) * step; }

// Returns the sign, the exponent and the `mantissa_bits` highest bits of the mantissa of `value`, rounded.
uint32_t RoundMantissa(float value, int mantissa_bits) {
  const int dropped_bits = std::numeric_limits<float>::digits - 1 - mantissa_bits;
  return (std::bit_cast<uint32_t>(value) + (1U << (dropped_bits - 1))) >> dropped_bits << dropped_bits;
}

std::string EncodeCompactFeatures(const localization::Features& features) {
  std::vector<uint32_t> points;
  std::vector<uint32_t> log_scales;
  std::vector<uint32_t> angles;
  for (const Keypoint& keypoint : features.keypoints) {
    points.push_back(QuantizeLinearly(keypoint.point.x, kKeypointStep));
    points.push_back(QuantizeLinearly(keypoint.point.y, kKeypointStep));
    log_scales.push_back(QuantizeLinearly(std::log(keypoint.scale), kLogScaleStep));
    angles.push_back(QuantizeLinearly(keypoint.angle_rad, kAngleStepRad));
  }
  std::vector<uint8_t> elements;
  elements.reserve(features.descriptors.size() * localization::kDescriptorSize);
  for (const localization::Descriptor& descriptor : features.descriptors) {
    for (const uint8_t element : descriptor) elements.push_back(element / kDescriptorStep);
  }
  std::vector<uint32_t> edges;
  for (const cv::Vec3f& edge : features.edges) {
    for (const float coefficient : edge.val) edges.push_back(QuantizeLinearly(coefficient, kEdgeStep));
  }
  ColumnWriter writer;
  writer.AppendColumn(std::vector<uint32_t>{static_cast<uint32_t>(features.image_size.width),
                                            static_cast<uint32_t>(features.image_size.height)});
  for (const std::vector<uint32_t>* column : {&points, &log_scales, &angles, &edges}) writer.AppendColumn(*column);
  writer.AppendColumn(elements);
  return writer.TakeBytes();
}

bool DecodeCompactFeatures(std::string_view bytes, localization::Features& features) {
  ColumnReader reader(bytes);
  const auto image_size = reader.ReadColumn<uint32_t>();
  const auto points = reader.ReadColumn<uint32_t>();
  const auto log_scales = reader.ReadColumn<uint32_t>();
  const auto angles = reader.ReadColumn<uint32_t>();
  const auto edges = reader.ReadColumn<uint32_t>();
  const auto elements = reader.ReadColumn<uint8_t>();
  const size_t count = angles.size();
  if (!reader.IsFullyConsumed() || image_size.size() != 2 || points.size() != 2 * count || log_scales.size() != count ||
      elements.size() != count * localization::kDescriptorSize)
    return false;
  features = {.image_size = cv::Size(image_size[0], image_size[1])};
  features.keypoints.reserve(count);
  features.descriptors.resize(count);
  for (size_t i = 0; i < count; ++i) {
    features.keypoints.push_back(
        {{DequantizeLinearly(points[2 * i], kKeypointStep), DequantizeLinearly(points[2 * i + 1], kKeypointStep)},
         std::exp(DequantizeLinearly(log_scales[i], kLogScaleStep)),
         DequantizeLinearly(angles[i], kAngleStepRad)});
    const uint8_t* const codes = &elements[i * localization::kDescriptorSize];
    constexpr int kMaxElement = 127;
#pragma omp simd
    for (int k = 0; k < localization::kDescriptorSize; ++k)
      features.descriptors[i][k] = (codes[k] * kDescriptorStep + kDescriptorStep / 2) & kMaxElement;
  }
  for (size_t i = 0; i + 2 < edges.size(); i += 3) {
    features.edges.emplace_back(DequantizeLinearly(edges[i], kEdgeStep), DequantizeLinearly(edges[i + 1], kEdgeStep),
                                DequantizeLinearly(edges[i + 2], kEdgeStep));
  }
  return true;
}

// A covariance is stored as its Cholesky factor, so that it stays positive semidefinite when it is rounded.
std::string EncodeCompactLandmarks(const localization::ViewLandmarks& view) {
  constexpr double kRelativeRegularization = 1e-6;  // Above the rounding error of a float.
  std::vector<uint64_t> track_ids;
  std::vector<uint32_t> index_increments;
  std::vector<uint32_t> positions;
  std::vector<uint32_t> factors;
  int32_t previous_index = 0;
  for (const Landmark& landmark : view.landmarks) {
    track_ids.push_back(landmark.track_id);
    index_increments.push_back(landmark.feature_index - std::exchange(previous_index, landmark.feature_index));
    for (const float coordinate_m : landmark.position_m)
      positions.push_back(RoundMantissa(coordinate_m, kPositionMantissaBits));
    Eigen::Matrix3d covariance = landmark.GetCovariance();
    covariance.diagonal().array() += kRelativeRegularization * covariance.trace();
    const Eigen::Matrix3d factor = covariance.llt().matrixL();
    for (const double element : {factor(0, 0), factor(1, 0), factor(1, 1), factor(2, 0), factor(2, 1), factor(2, 2)})
      factors.push_back(RoundMantissa(element, kCholeskyMantissaBits));
  }
  ColumnWriter writer;
  writer.AppendColumn(track_ids);
  for (const std::vector<uint32_t>* column : {&index_increments, &positions, &factors}) writer.AppendColumn(*column);
  return writer.TakeBytes();
}

bool DecodeCompactLandmarks(std::string_view bytes, localization::ViewLandmarks& view) {
  ColumnReader reader(bytes);
  const auto track_ids = reader.ReadColumn<uint64_t>();
  const auto index_increments = reader.ReadColumn<uint32_t>();
  const auto positions = reader.ReadColumn<uint32_t>();
  const auto factors = reader.ReadColumn<uint32_t>();
  const size_t count = track_ids.size();
  if (!reader.IsFullyConsumed() || index_increments.size() != count || positions.size() != 3 * count ||
      factors.size() != 6 * count)
    return false;
  view.landmarks.resize(count);
  uint32_t feature_index = 0;
  for (size_t i = 0; i < count; ++i) {
    Landmark& landmark = view.landmarks[i];
    landmark.track_id = track_ids[i];
    landmark.feature_index = feature_index += index_increments[i];
    for (size_t axis = 0; axis < 3; ++axis) landmark.position_m[axis] = std::bit_cast<float>(positions[3 * i + axis]);
    const auto get_element = [&](size_t k) { return std::bit_cast<float>(factors[6 * i + k]); };
    const Eigen::Matrix3f factor{
        {get_element(0), 0, 0}, {get_element(1), get_element(2), 0}, {get_element(3), get_element(4), get_element(5)}};
    const Eigen::Matrix3f c = factor * factor.transpose();
    landmark.covariance_m2 = {c(0, 0), c(0, 1), c(0, 2), c(1, 1), c(1, 2), c(2, 2)};
  }
  return true;
}

template <typename Value>
absl::StatusOr<std::string> ConvertToCompact(std::string bytes, std::string (*encode)(const Value&)) {
  if (bytes.empty() || IsCompact(bytes)) return bytes;
  Value value;
  if (!localization::Deserialize(bytes, value)) return absl::DataLossError("the features or landmarks are corrupt");
  return encode(value);
}

}  // namespace

absl::StatusOr<std::string> CompactFeatures(std::string bytes) {
  return ConvertToCompact(std::move(bytes), EncodeCompactFeatures);
}

absl::StatusOr<std::string> CompactLandmarks(std::string bytes) {
  return ConvertToCompact(std::move(bytes), EncodeCompactLandmarks);
}

bool DecodeFeatures(std::string_view bytes, localization::Features& features) {
  return IsCompact(bytes) ? DecodeCompactFeatures(bytes, features) : localization::Deserialize(bytes, features);
}

bool DecodeLandmarks(std::string_view bytes, localization::ViewLandmarks& landmarks) {
  if (bytes.empty()) return true;
  return IsCompact(bytes) ? DecodeCompactLandmarks(bytes, landmarks) : localization::Deserialize(bytes, landmarks);
}

}  // namespace bellhop::maps
