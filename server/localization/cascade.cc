#include "server/localization/cascade.h"

#include <opencv2/imgproc.hpp>

#include "server/localization/matching/heading.h"
#include "server/localization/refinement.h"

namespace bellhop::localization {

// The candidates of one query, as the stages extend and score them.
class CascadeLocalizer::Search {
 public:
  Search(const CascadeLocalizer& localizer, const QueryDescriptors& query, const SearchContext& context)
      : localizer_(localizer),
        query_(query),
        context_(context),
        effort_(localizer.GetEffort(context)),
        scorer_(localizer.options_.scoring),
        color_query_(query.colors),
        screening_matcher_(query.features, {.max_feature_count = effort_.screening_feature_count}),
        matcher_(query.features, effort_.matching) {}

  // Returns the candidate for `view_index`, which is added if it is new.
  RetrievalCandidate& AddCandidate(int view_index) {
    const auto it = std::ranges::find(candidates_, view_index, &RetrievalCandidate::view_index);
    if (it != candidates_.end()) return *it;
    const View& view = context_.index[view_index];
    return candidates_.emplace_back(view_index, &view,
                                    1 - color_query_.ComputeChiSquareDistance(view.signature->colors) / 2);
  }

  void RetrieveByFeatures() {
    const FeatureRetriever retriever(effort_.retrieval);
    for (const auto& [view_index, votes] : retriever.RetrieveViews(context_.index, {query_.features}, context_.filter))
      AddCandidate(view_index).retrieval_votes = votes;
  }

  void RetrieveByEmbedding() {
    const ViewIndex& index = context_.index;
    code_ = index.model()->whitening.EncodeEmbedding(query_.compute_embedding());
    for (const ScoredView& view :
         EmbeddingRetriever().RetrieveViews(index, {query_.features, &*code_}, context_.filter))
      AddCandidate(view.view_index);
    for (RetrievalCandidate& candidate : candidates_)
      candidate.similarity = index.ComputeSimilarity(*code_, candidate.view_index);
  }

  // Matches the shortlisted candidates that are not matched yet, and scores all.
  void MatchAndScore() {
    if (candidates_.empty()) return;
    if (localizer_.options_.match_features)
      MatchShortlist(scorer_.SelectShortlist(context_.index, candidates_, effort_.shortlist, context_.tracker));
    scores_ = scorer_.ScoreCandidates(context_.index, candidates_);
  }

  // Returns whether the embedding is unlikely to change the result.
  bool IsDecisive() const {
    if (candidates_.empty() || GetBest().match_count() < effort_.decisive_match_count) return false;
    const View& best = *GetBest().view;
    // Without named places or landmarks, the result is a position along a tour, which the embedding sharpens.
    const bool has_landmarks = best.IsAligned() && best.geometry->landmark_count >= effort_.decisive_match_count;
    if (!best.place_is_named && !has_landmarks && !context_.low_latency) return false;
    const auto get_posterior = [&](const ScoredView& view) {
      const bool has_prior = context_.tracker != nullptr && context_.low_latency;
      return view.score + (has_prior ? context_.tracker->ComputeLogPrior(context_.index, view.view_index) : 0);
    };
    const double max_rival_posterior = get_posterior({GetBest().view_index, 0}) - effort_.decisive_score_margin;
    return std::ranges::none_of(scores_, [&](const ScoredView& view) {
      const View& other = context_.index[view.view_index];
      const bool is_rival = other.fields.level() != best.fields.level() ||
                            (other.place != best.place && best.place_is_named && !has_landmarks);
      return is_rival && get_posterior(view) > max_rival_posterior;
    });
  }

  const RetrievalCandidate& GetBest() const {
    return candidates_[std::ranges::max_element(scores_, {}, &ScoredView::score) - scores_.begin()];
  }

  double EstimateOnMapProbability() const {
    return scorer_.EstimateOnMapProbability(context_.index, code_ ? &*code_ : nullptr, GetBest(), context_.tracker);
  }

  void ListStages(v1::LocalizeResponse& response) const {
    if (localizer_.options_.retrieve_by_features) response.add_stages("feature index");
    if (code_) response.add_stages("embedding");
    const auto matched_count = std::ranges::count_if(candidates_, &RetrievalCandidate::IsMatched);
    if (matched_count > 0) response.add_stages(absl::StrCat("features of ", matched_count, " views"));
    if (context_.tracker != nullptr) response.add_stages("tracking");
  }

  const std::vector<RetrievalCandidate>& candidates() const { return candidates_; }
  const std::vector<ScoredView>& scores() const { return scores_; }

 private:
  void MatchShortlist(std::vector<int> shortlist) {
    constexpr int kMinScreeningCount = 4;
    int best_count = 0;
    for (const int i : shortlist) {
      if (RetrievalCandidate& candidate = candidates_[i]; !candidate.IsMatched()) {
        candidate.features = localizer_.feature_source_(*candidate.view);
        candidate.matches = screening_matcher_.MatchFeatures(*candidate.features);
        screening_counts_[i] = candidate.match_count();
      }
      best_count = std::max(best_count, screening_counts_[i]);
    }
    const double min_count = std::max<double>(kMinScreeningCount, effort_.min_screening_fraction * best_count);
    std::ranges::stable_sort(std::span(shortlist).subspan(std::min(shortlist.size(), effort_.min_full_count)),
                             std::greater{}, [&](int i) { return screening_counts_[i]; });
    std::map<std::string_view, size_t> counts_by_level;
    size_t full_count = 0;
    for (const int i : shortlist) {
      if (full_count >= effort_.max_full_count ||
          (full_count >= effort_.min_full_count && screening_counts_[i] < min_count))
        break;
      RetrievalCandidate& candidate = candidates_[i];
      if (++counts_by_level[candidate.view->fields.level()] > effort_.max_full_count_per_level) continue;
      ++full_count;
      if (!std::exchange(candidate.is_fully_matched, true))
        candidate.matches = matcher_.MatchFeatures(*candidate.features);
    }
  }

  const CascadeLocalizer& localizer_;
  const QueryDescriptors& query_;
  const SearchContext& context_;
  const SearchEffort& effort_;
  const CandidateScorer scorer_;
  const HistogramQuery color_query_;
  const FeatureMatcher screening_matcher_;
  const FeatureMatcher matcher_;
  std::optional<EmbeddingCode> code_;
  std::vector<RetrievalCandidate> candidates_;
  std::map<int, int> screening_counts_;  // Matches, by position in candidates_.
  std::vector<ScoredView> scores_;       // One per candidate.
};

CascadeLocalizer::CascadeLocalizer(const Embedder& embedder, FeatureSource feature_source,
                                   const CascadeOptions& options)
    : embedder_(embedder), feature_source_(std::move(feature_source)), options_(options) {}

v1::LocalizeResponse CascadeLocalizer::Localize(const cv::Mat& pixels, const v1::Camera& camera,
                                                const SearchContext& context) const {
  const cv::Mat1b gray = ConvertToGray(pixels);
  // Interpolating to the histogram's input size is cheaper than averaging, and as accurate for a reduced image.
  const cv::Size histogram_size(160, 120);
  cv::Mat small_pixels;
  if (context.low_latency) cv::resize(pixels, small_pixels, histogram_size);
  return LocalizeDescriptors({.features = DetectFeatures(gray, GetEffort(context).features),
                              .colors = ComputeColorHistogram(context.low_latency ? small_pixels : pixels),
                              .thumbnail = context.tracker != nullptr ? MakeThumbnail(pixels) : cv::Mat1f(),
                              .compute_embedding = [&] { return embedder_.ComputeEmbedding(pixels); },
                              .detect_edges = [&] { return DetectEdgeLines(gray); }},
                             camera, context);
}

v1::LocalizeResponse CascadeLocalizer::LocalizeStoredView(const View& view, const SearchContext& context) const {
  const std::shared_ptr<const Features> features = feature_source_(view);
  return LocalizeDescriptors({.features = *features,
                              .colors = view.signature->colors,
                              .compute_embedding = [&] { return view.signature->embedding; },
                              .detect_edges = [&] { return features->edges; }},
                             view.fields.camera(), context);
}

v1::LocalizeResponse CascadeLocalizer::LocalizeDescriptors(QueryDescriptors query, const v1::Camera& camera,
                                                           const SearchContext& context) const {
  const ViewIndex& index = context.index;
  Tracker* const tracker = context.tracker;

  // Retrieval, matching and scoring.
  Search search(*this, query, context);
  if (tracker != nullptr) {
    for (const int view_index : tracker->Predict(index, query.thumbnail, context.odometry, context.base_from_camera)) {
      if (!context.filter || context.filter(index[view_index])) search.AddCandidate(view_index);
    }
  }
  if (options_.retrieve_by_features) {
    search.RetrieveByFeatures();
    search.MatchAndScore();
  }
  const bool are_features_decisive = search.IsDecisive();
  if (options_.retrieve_by_embedding && !are_features_decisive) {
    search.RetrieveByEmbedding();
    search.MatchAndScore();
  }
  if (search.candidates().empty()) return BuildResponse(index, {}, 0);
  double on_map_probability = search.EstimateOnMapProbability();
  std::vector<ScoredView> scores =
      tracker != nullptr ? tracker->Update(index, search.scores(), on_map_probability) : search.scores();

  // Geometry.
  const QueryGeometry geometry =
      EstimateQueryGeometry(PoseEstimator(options_.pose), query.features, camera, search.candidates(),
                            tracker != nullptr ? &tracker->pose_filter() : nullptr, scores);
  constexpr double kVerifiedProbability = 0.999;
  if (geometry.pose) on_map_probability = std::max(on_map_probability, kVerifiedProbability);
  if (!geometry.pose && !geometry.planar) CenterBestViewOnTour(index, scores);

  v1::LocalizeResponse response = BuildResponse(index, scores, on_map_probability);
  const auto get_features_with_edges = [&]() -> const Features& {
    if (query.detect_edges) query.features.edges = std::exchange(query.detect_edges, {})();
    return query.features;
  };
  RefineResults(search.candidates(), scores, geometry, get_features_with_edges, camera, response);
  const bool is_localized = response.outcome() == v1::OUTCOME_LOCALIZED;
  if (is_localized && geometry.pose && geometry.pose->kind == PoseKind::kSpatial) {
    *response.mutable_pose() =
        MakePoseMessage(*geometry.pose, query.features, context.image_size.value_or(query.features.image_size),
                        context.include_inliers);
  }
  if (tracker != nullptr) tracker->RecordOutcome(is_localized, are_features_decisive);
  search.ListStages(response);
  if (geometry.pose || geometry.planar) response.add_stages(geometry.pose ? "landmarks" : "bearings");
  return response;
}

}  // namespace bellhop::localization
