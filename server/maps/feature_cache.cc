#include "server/maps/feature_cache.h"

#include "server/maps/feature_codec.h"
#include "server/maps/store_error_scope.h"

namespace bellhop::maps {

std::shared_ptr<const localization::StoredFeatures> FeatureCache::GetFeatures(const localization::View& view) {
  const db::Id view_id = view.fields.id();
  const Key key(view_id, view.geometry ? view.geometry->revision : 0);
  std::shared_ptr<const localization::StoredFeatures> features;
  int64_t clear_count = 0;
  {
    const std::scoped_lock lock(mutex_);
    clear_count = clear_count_;
    if (const auto it = current_.find(key); it != current_.end()) return it->second;
    if (const auto it = previous_.find(key); it != previous_.end()) features = it->second;
  }
  if (features == nullptr) {
    absl::StatusOr<localization::StoredFeatures> stored_features = ReadFeatures(view_id);
    if (!stored_features.ok()) {
      StoreErrorScope::RecordError(stored_features.status());
      const std::scoped_lock lock(mutex_);
      if (failed_view_ids_.size() < kMaxFailedViews) failed_view_ids_.insert(view_id);
      return std::make_shared<localization::StoredFeatures>();
    }
    features = std::make_shared<localization::StoredFeatures>(*std::move(stored_features));
  }
  const std::scoped_lock lock(mutex_);
  if (clear_count != clear_count_) return features;
  if (current_.size() >= max_views_per_generation_) previous_ = std::exchange(current_, {});
  return current_[key] = features;
}

void FeatureCache::Clear() {
  const std::scoped_lock lock(mutex_);
  ++clear_count_;
  current_.clear();
  previous_.clear();
}

absl::StatusOr<localization::StoredFeatures> FeatureCache::ReadFeatures(db::Id view_id) const {
  localization::StoredFeatures features;
  RETURN_IF_ERROR(store_.RunReadTransaction([&](const db::MapReader& reader) {
    const std::string landmarks = reader.ReadLandmarks(view_id);
    const bool is_valid = DecodeFeatures(reader.ReadFeatures(view_id), features) &&
                          DecodeLandmarks(landmarks, features.landmarks) && features.IsConsistent();
    if (is_valid || !reader.ContainsView(view_id)) return absl::OkStatus();
    return absl::DataLossError(absl::StrCat("the features of view ", view_id,
                                            " are missing or corrupt; run `bellhop-server verify --rebuild`"));
  }));
  return features;
}

absl::Status FeatureCache::RetryFailedReads() {
  std::unique_lock lock(mutex_);
  const std::set<db::Id> view_ids = failed_view_ids_;
  absl::Status status;
  for (const db::Id view_id : view_ids) {
    lock.unlock();
    status = ReadFeatures(view_id).status();
    lock.lock();
    if (status.ok()) failed_view_ids_.erase(view_id);
    if (!status.ok() && !absl::IsDataLoss(status)) return status;
  }
  return failed_view_ids_.size() == kMaxFailedViews ? status : absl::OkStatus();
}

}  // namespace bellhop::maps
