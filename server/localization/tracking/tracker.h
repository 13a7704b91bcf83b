#pragma once

#include "server/localization/response.h"
#include "server/localization/tracking/pose_filter.h"

namespace bellhop::localization {

// Weights are unnormalized probabilities: the most probable view has weight 1.
struct TrackerOptions {
  double kidnap_weight = 1.0 / 400;      // The minimum prior of any view, since the robot may have been moved.
  double outlier_likelihood = 1.0 / 60;  // The minimum likelihood of a predicted view, so one frame causes no jump.
  // A frame repeats the keyframe if they are near-duplicates or, while odometry is stationary, correlate by this much.
  double stationary_repeat_similarity = 0.6;
  double stationary_distance_m = 0.1;  // Odometry is stationary below this translation and this rotation.
  double stationary_angle_deg = 10;
  double max_odometry_jump_m = 10;      // A larger translation between keyframes clears the belief.
  double min_predicted_weight = 0.1;    // Views above this, and their tour neighbors, are always candidates.
  size_t belief_size = 12;              // Views kept from frame to frame.
  double min_on_map_probability = 0.5;  // A frame below this only decays the belief.
  double off_map_decay = 0.5;           // Multiplies the weights after such a frame.

  // Transition weights between two views.
  double same_level_weight = 0.02;
  double linked_place_weight = 0.04;
  double same_place_weight = 0.15;
  double unnamed_place_scale = 0.25;  // Multiplies those three for a tour segment, where steps are more informative.
  double tour_step_decay = 0.4;       // Per step along a tour, after the first.
  int max_tour_steps = 8;
  double position_sigma_m = 1.5;  // Of the distance between two views, about the distance that odometry reports.
};

// Tracks one stream's camera with a Bayes filter over views, whose transitions follow tours, places and links. It is
// max-product, so a place's probability does not grow with its view count. For each frame, call Predict, Update and
// RecordOutcome, in that order and with one `index`. Not thread-safe.
class Tracker {
 public:
  Tracker() = default;
  explicit Tracker(const TrackerOptions& options) : options_(options) {}

  // Advances to the frame whose MakeThumbnail is `thumbnail`. `odometry` is the base's pose, or null if unknown.
  // Returns the indices of the predicted views.
  std::vector<int> Predict(const ViewIndex& index, const cv::Mat1f& thumbnail, const v1::Pose2* odometry,
                           const std::optional<Eigen::Isometry3d>& base_from_camera = std::nullopt);

  // Takes the frame's log likelihoods in `scores`, and the probability that it shows the map. Returns the log
  // posteriors, in descending order.
  std::vector<ScoredView> Update(const ViewIndex& index, std::vector<ScoredView> scores, double on_map_probability);

  // Records whether the frame was localized, and whether its local features alone were decisive.
  void RecordOutcome(bool is_localized, bool were_features_decisive = false) {
    is_trusted_ = is_localized;
    were_features_decisive_ = were_features_decisive;
  }

  // Records that frames were dropped. The robot may have moved, so the next frame is not treated as an outlier.
  void RecordFrameGap() {
    is_trusted_ = false;
    after_frame_gap_ = true;
  }

  // Returns whether the previous frame was localized.
  bool IsTrusted() const { return is_trusted_; }
  bool were_features_decisive() const { return were_features_decisive_; }
  bool HasBelief() const { return !prior_views_.empty(); }
  PoseFilter& pose_filter() { return pose_filter_; }

  // Returns the log prior of a view for the current frame, up to a constant. It is at most 0.
  double ComputeLogPrior(const ViewIndex& index, int view_index) const;

 private:
  struct WeightedView {
    int64_t view_id;
    double weight;
  };
  double ComputeTransitionWeight(const ViewIndex& index, int from_index, int to_index) const;

  TrackerOptions options_;
  std::vector<WeightedView> belief_;
  std::vector<WeightedView> belief_before_keyframe_;  // A keyframe is a frame that does not repeat the previous one.
  std::vector<std::pair<int, double>> prior_views_;   // belief_before_keyframe_, by view index.
  cv::Mat1f keyframe_thumbnail_;
  std::optional<v1::Pose2> keyframe_odometry_;
  std::optional<double> keyframe_distance_m_;  // Between the last two keyframes.
  int repeat_count_ = 0;
  bool after_frame_gap_ = false;
  bool is_trusted_ = false;
  bool were_features_decisive_ = false;
  PoseFilter pose_filter_;
};

}  // namespace bellhop::localization
