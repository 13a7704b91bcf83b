// The default localization method. Local features retrieve a shortlist from the whole map, and are matched against it.
// Unless that is decisive, the embedding adds its own views. Geometry then gives the camera's pose.
#pragma once

#include "server/localization/localizer.h"
#include "server/localization/pose/pose_estimator.h"
#include "server/localization/retrieval/embedding_retriever.h"
#include "server/localization/retrieval/feature_retriever.h"
#include "server/localization/scoring.h"

namespace bellhop::localization {

// How much work one query gets.
struct SearchEffort {
  FeatureOptions features;
  FeatureRetrieverOptions retrieval;
  ShortlistOptions shortlist;
  // The shortlist is screened with this many features of each image. All features are then matched with the first
  // `min_full_count` views, and with those that have this fraction of the best view's matches, within the limits.
  int screening_feature_count = 320;
  double min_screening_fraction = 0.2;
  size_t min_full_count = 2;
  size_t max_full_count = 12;
  size_t max_full_count_per_level = 5;
  FeatureMatcherOptions matching;
  // The embedding is skipped if the best view has this many matches, and this lead in score over every rival.
  int decisive_match_count = 40;
  double decisive_score_margin = 5;
};

struct CascadeOptions {
  SearchEffort normal;
  SearchEffort low_latency = {.features = {.max_count = 400, .skipped_octave_count = 1},
                              .retrieval = {.query_feature_count = 150, .max_comparison_count = 1500},
                              .shortlist = {.min_size = 3, .max_size = 10, .max_size_per_level = 4, .score_margin = 7},
                              .screening_feature_count = 192,
                              .min_full_count = 1,
                              .max_full_count = 5,
                              .max_full_count_per_level = 3,
                              .matching = {.max_feature_count = 600},
                              .decisive_match_count = 15,
                              .decisive_score_margin = 2};
  // Replaces low_latency on a stream whose last frame needed no embedding: where there is that much texture, half the
  // features tell places apart as well.
  SearchEffort textured = {.features = {.max_count = 200, .skipped_octave_count = 1},
                           .retrieval = {.view_count = 24, .query_feature_count = 60, .max_comparison_count = 800},
                           .shortlist = low_latency.shortlist,
                           .screening_feature_count = 96,
                           .min_full_count = 1,
                           .max_full_count = 5,
                           .max_full_count_per_level = 3,
                           .matching = {.max_feature_count = 300},
                           .decisive_match_count = 10,
                           .decisive_score_margin = 0.5};
  ScoringOptions scoring;
  PoseEstimatorOptions pose;
  // For ablations.
  bool retrieve_by_features = true;
  bool retrieve_by_embedding = true;
  bool match_features = true;
};

// The descriptors of a query image. The costly ones are computed on demand.
struct QueryDescriptors {
  Features features;
  SparseHistogram colors;
  cv::Mat1f thumbnail;  // For a stream only.
  std::function<Embedding()> compute_embedding;
  std::function<std::vector<cv::Vec3f>()> detect_edges;
};

class CascadeLocalizer : public Localizer {
 public:
  // `embedder`, and whatever `feature_source` refers to, must outlive the localizer.
  CascadeLocalizer(const Embedder& embedder, FeatureSource feature_source, const CascadeOptions& options = {});

  v1::LocalizeResponse Localize(const cv::Mat& pixels, const v1::Camera& camera,
                                const SearchContext& context) const override;
  bool UsesTracker() const override { return true; }

  // Localizes `view` from its stored descriptors, without decoding its image.
  v1::LocalizeResponse LocalizeStoredView(const View& view, const SearchContext& context) const;

 private:
  class Search;

  v1::LocalizeResponse LocalizeDescriptors(QueryDescriptors query, const v1::Camera& camera,
                                           const SearchContext& context) const;
  const SearchEffort& GetEffort(const SearchContext& context) const {
    if (!context.low_latency) return options_.normal;
    return context.tracker != nullptr && context.tracker->were_features_decisive() ? options_.textured
                                                                                   : options_.low_latency;
  }

  const Embedder& embedder_;
  FeatureSource feature_source_;
  CascadeOptions options_;
};

}  // namespace bellhop::localization
