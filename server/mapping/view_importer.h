// Adds views to a map, or to its draft.
#pragma once

#include <set>

#include "server/mapping/parallel_for.h"
#include "server/mapping/view_changes.h"
#include "server/mapping/view_matcher.h"
#include "server/privacy/people_masker.h"

namespace bellhop::mapping {

// Imports one stream of batches into one map, which it creates if necessary. Its commits form one version, unless
// another edit comes between them. Not thread-safe.
class ViewImporter {
 public:
  // `repository` must outlive the importer. `audit` starts the import's history entry. `parallel_for` runs one decoding
  // or extraction task per view. `masker` masks people as the map's settings say; without one, images are stored as
  // they are.
  ViewImporter(maps::MapRepository& repository, maps::AuditInfo audit, ParallelFor parallel_for = RunSequentially,
               const privacy::PeopleMasker* masker = nullptr)
      : repository_(repository), audit_(std::move(audit)), parallel_for_(std::move(parallel_for)), masker_(masker) {}

  // Makes each commit call `precondition` first, within its transaction, and fail with its error.
  void set_precondition(std::function<absl::Status()> precondition) { precondition_ = std::move(precondition); }

  // Stores the new views of `batch` atomically. Until FinishImport, a view without a place is in a temporary place
  // named after its tour, and views that the map already has are unchanged. Fails with INVALID_ARGUMENT, naming the
  // view, for a malformed field or image, and with FAILED_PRECONDITION if people must be masked and cannot be.
  absl::StatusOr<v1::ImportViewsResponse> ImportBatch(v1::ImportViewsRequest batch);

  // Atomically updates and replaces the views that the map already had, segments the imported tours into places, links
  // those, and updates the map's model and landmarks. Does nothing after a batch with `last_batch`, which includes this
  // step.
  absl::Status FinishImport();

  // Whether the import changes what queries see: it is neither staged nor a validation.
  bool is_live() const { return !settings_.stage() && !settings_.validate_only(); }
  const std::string& map_name() const { return settings_.map(); }
  // The id of the last view in the most recent batch, whether it was new or already stored.
  db::Id last_view_id() const { return last_view_id_; }

 private:
  struct PendingView {
    v1::View* view;       // Points into the batch.
    cv::Mat1f thumbnail;  // Set only if the batch is thinned.
    std::string digest;
    db::DerivedData derived;  // Empty until it is extracted, which only a view that is to be stored needs.
    bool must_store = false;
    bool was_examined = false;  // The person detector has seen its image.
    bool was_masked = false;
    db::Id live_view_id = 0;  // In a staged import: the live view that this one updates.
  };

  // Validates `batch`, and takes the settings from it if it is the first.
  absl::Status AcceptBatch(const v1::ImportViewsRequest& batch);
  // Runs `task` on each of `views` through parallel_for_, and prefixes an error with the view's name.
  absl::Status ForEachView(std::vector<PendingView>& views,
                           const std::function<absl::Status(PendingView&)>& task) const;
  absl::Status RemoveNearDuplicates(std::vector<PendingView>& views);
  // Normalizes `pending.view`, and sets its digest, which is that of the unmasked view. Unless `map` or `draft`, which
  // may be null, has its image already, masks it and sets `pending.derived`.
  absl::Status PrepareView(const maps::MapSnapshot* map, const maps::MapSnapshot* draft, PendingView& pending) const;
  // Does nothing the second time, or if the map does not mask people.
  absl::Status MaskView(PendingView& pending) const;
  // Returns the live map and, in a staged import, its draft. Each is null if it does not exist.
  std::pair<maps::MapSnapshotPtr, maps::MapSnapshotPtr> FindMapAndDraft() const;
  // Decides what becomes of `pending`, and counts it in `counts`. `map` and `draft` may be null.
  absl::Status ClassifyView(const db::MapReader& reader, const maps::MapSnapshot* map, const maps::MapSnapshot* draft,
                            PendingView& pending, v1::ImportViewsResponse& counts);
  absl::Status StoreBatch(const v1::ImportViewsRequest& batch, const v1::MapArchive& archive,
                          std::vector<PendingView>& views);
  // Applies `edit` to the map or its draft, as part of the import's version.
  absl::StatusOr<maps::MapSnapshotPtr> CommitEdit(maps::ChangeKind change, maps::MapEditor::MapEdit edit);
  absl::Status FinishEdit(db::MapWriter& writer, const maps::MapSnapshot& map);
  absl::Status AddFinalResults(v1::ImportViewsResponse& response);

  maps::MapRepository& repository_;
  maps::AuditInfo audit_;
  ParallelFor parallel_for_;
  const privacy::PeopleMasker* masker_;
  bool must_mask_ = false;  // For the current batch.
  std::function<absl::Status()> precondition_ = absl::OkStatus;
  v1::ImportViewsRequest settings_;  // The first batch's `map`, `validate_only`, `source`, `stage` and `replace_tour`.
  maps::MapSnapshotPtr original_map_;  // The live map at the first batch, or null if it was new.
  maps::OpenVersion open_version_;
  bool needs_finishing_ = false;
  bool has_ended_ = false;

  ViewMatcher matcher_;
  absl::flat_hash_set<std::string> seen_digests_;
  std::map<std::string, cv::Mat1f> last_thumbnails_;  // Of the last retained view, by tour, level and place.
  ViewChanges changes_;                               // In a staged import, `replaced_view_ids` are views of the draft.
  absl::flat_hash_set<db::Id> changed_view_ids_;      // The views that this import adds or updates.
  std::vector<db::Id> provisional_place_ids_;         // New places of `places` that are deleted if they stay empty.
  v1::ImportViewsResponse totals_;
  int renamed_twin_count_ = 0;
  db::Id last_view_id_ = 0;
};

// Implements MapService.CreateView as an import of one view. Fails with NOT_FOUND if `request.map` does not exist.
absl::StatusOr<v1::View> CreateView(maps::MapRepository& repository, const privacy::PeopleMasker& masker,
                                    const maps::AuditInfo& audit, const v1::CreateViewRequest& request);

}  // namespace bellhop::mapping
