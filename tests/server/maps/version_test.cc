// Checks rollback and replication against the recorded states of random edit sequences.
#include <random>

#include "common/rpc/listener.h"
#include "imaging/decode.h"
#include "server/lifts/lift_requests.h"
#include "server/mapping/draft_requests.h"
#include "server/mapping/tour_requests.h"
#include "server/mapping/view_importer.h"
#include "server/maps/deletion_requests.h"
#include "server/maps/edit_requests.h"
#include "server/maps/read_requests.h"
#include "server/maps/store_verification.h"
#include "server/maps/version_requests.h"
#include "server/rpc/replication_service.h"
#include "tests/support/server_fixture.h"

namespace bellhop::testing {
namespace {

class VersionLog : public ::testing::Test {
 protected:
  template <typename Request>
  static Request MakeRequest() {
    Request request;
    request.set_map("site");
    return request;
  }

  maps::MapSnapshotPtr GetMap() const { return ValueOrThrow(repository_->registry().FindMap("site")); }

  // Returns all that a version consists of, without using the undo log's code.
  std::string DescribeMap() const {
    const maps::MapSnapshotPtr map = GetMap();
    std::string text;
    for (const v1::Place& place : maps::MakePlaceMessages(*map, 0, db::kMaxId)) text += place.DebugString();
    for (const auto& view : map->index.views()) {
      v1::View full_view = ValueOrThrow(repository_->registry().ReadFullView(*view));
      absl::StrAppend(&text, db::ComputeChecksum(full_view.image().data()), view->fields.DebugString());
    }
    for (const v1::Lift& lift : map->lifts) text += lift.DebugString();
    return text;
  }

  // Imports three of 12 tiny images with random labels, so that it both adds and updates views.
  absl::Status ImportRandomViews(bool stage = false) {
    auto batch = MakeRequest<v1::ImportViewsRequest>();
    batch.set_stage(stage);
    const std::string tour = PickName("tour");
    for (int i = 0; i < 3; ++i) {
      const int image_index = random_() % 12;
      v1::View& view = *batch.add_views();
      view.set_name(absl::StrCat(image_index));
      view.set_tour(tour);
      if (random_() % 3 != 0) view.set_place(PickName("room"));
      view.mutable_image()->set_data(EncodeJpeg(cv::Mat(48, 64, CV_8UC3, cv::Scalar::all(20 * image_index))));
    }
    mapping::ViewImporter importer(*repository_, {});
    RETURN_IF_ERROR(importer.ImportBatch(batch).status());
    return importer.FinishImport();
  }

  absl::Status RollBack(int version_id) {
    auto request = MakeRequest<v1::RollBackMapRequest>();
    request.set_version_id(version_id);
    return maps::RollBackMap(repository_->editor(), {}, request).status();
  }

  absl::Status ApplyRandomEdit() {
    maps::MapEditor& editor = repository_->editor();
    const maps::MapSnapshotPtr map = GetMap();
    const int kind = map->index.size() == 0 ? 0 : random_() % 11;
    if (kind <= 1) return ImportRandomViews(/*stage=*/kind == 1);
    const localization::View& view = map->index[random_() % map->index.size()];
    const v1::PlaceKey place = maps::MakePlaceKey(map->GetPlace(view.place));
    if (kind == 2) {
      auto request = MakeRequest<v1::MergePlacesRequest>();
      *request.mutable_place() = place;
      *request.mutable_into() = maps::MakePlaceKey(map->places[random_() % map->places.size()]);
      return maps::MergePlaces(editor, {}, request).status();
    }
    if (kind == 3) {
      auto request = MakeRequest<v1::RenamePlaceRequest>();
      *request.mutable_place() = place;
      request.mutable_new_key()->set_name(PickName("room"));
      return maps::RenamePlace(editor, {}, request).status();
    }
    if (kind == 4) {
      auto request = MakeRequest<v1::DeletePlaceRequest>();
      *request.mutable_place() = place;
      return maps::DeletePlace(editor, {}, request);
    }
    if (kind == 5) {
      auto request = MakeRequest<v1::DeleteViewRequest>();
      request.set_view_id(view.fields.id());
      return maps::DeleteView(editor, {}, request);
    }
    if (kind == 6) {
      const auto deletions = ValueOrThrow(maps::ListDeletions(repository_->registry(), {})).deletions();
      v1::UndeleteRequest request;
      if (!deletions.empty()) request.set_deletion_id(deletions[random_() % deletions.size()].id());
      return maps::UndoDeletion(editor, {}, request).status();
    }
    if (kind == 7) {
      auto request = MakeRequest<v1::UpdateTourRequest>();
      request.set_tour(view.fields.tour());
      request.set_new_level(PickName("level"));
      return mapping::UpdateTour(*repository_, {}, request).status();
    }
    if (kind == 8) {
      auto request = MakeRequest<v1::DeleteTourRequest>();
      request.set_tour(view.fields.tour());
      return mapping::DeleteTour(editor, {}, request);
    }
    if (kind == 9) return mapping::PublishDraft(*repository_, {}, MakeRequest<v1::PublishDraftRequest>()).status();
    auto request = MakeRequest<v1::PutLiftRequest>();
    request.mutable_lift()->set_name("east");
    if (random_() % 2 == 0) request.mutable_lift()->add_stops()->set_level(PickName(""));
    return lifts::PutLift(editor, {}, request).status();
  }

  // Runs `step_count` random edits and rollbacks, and checks each rollback against the state that it should restore.
  void RunRandomHistory(int step_count, int max_versions) {
    ThrowIfError(ImportRandomViews());
    auto retention = MakeRequest<v1::SetRetentionRequest>();
    retention.set_max_versions(max_versions);
    ThrowIfError(maps::SetRetention(repository_->editor(), {}, retention));
    std::map<int, std::string> states = {{1, DescribeMap()}, {2, DescribeMap()}};
    for (int step = 0; step < step_count; ++step) {
      if (const int latest_id = GetMap()->version_id; random_() % 4 == 0) {
        const int version_id = latest_id - random_() % std::min(latest_id, max_versions);
        ThrowIfError(RollBack(version_id));
        ASSERT_EQ(GetMap()->version_id, latest_id + 1);
        ASSERT_EQ(DescribeMap(), states.at(version_id)) << "step " << step;
      } else if (const absl::Status status = ApplyRandomEdit(); !status.ok()) {
        ASSERT_TRUE(absl::IsNotFound(status) || absl::IsAlreadyExists(status) || absl::IsInvalidArgument(status))
            << status;
      }
      // An edit that makes no version changes nothing.
      ASSERT_EQ(states.try_emplace(GetMap()->version_id, DescribeMap()).first->second, DescribeMap())
          << "step " << step;
    }
    const std::string final_state = DescribeMap();
    repository_.reset();
    repository_ = ValueOrThrow(maps::MapRepository::Open(store_address_, {}));
    EXPECT_EQ(DescribeMap(), final_state);
    EXPECT_THAT(ValueOrThrow(maps::VerifyStore(store_address_, {})).source_data_errors, ::testing::IsEmpty());
  }

  // Runs `step_count` random edits and rollbacks. After about every other one, a replica must have the same map.
  void RunReplicatedHistory(int step_count) {
    const auto describe_map = [](const maps::MapSnapshot& map) {
      std::string text = absl::StrCat("version ", map.version_id, "\n");
      for (const v1::Place& place : maps::MakePlaceMessages(map, 0, db::kMaxId)) text += place.DebugString();
      for (const auto& view : map.index.views()) text += view->fields.DebugString();
      for (const v1::Lift& lift : map.lifts) text += lift.DebugString();
      return text;
    };
    scheduling::FairShareThreadPool thread_pool(1);
    rpc::ReplicationService service(*repository_, nullptr, thread_pool);
    const auto listener = ValueOrThrow(Listener::Start("127.0.0.1:0", {&service}));
    ThrowIfError(ImportRandomViews());
    for (int step = 0; step < step_count; ++step) {
      (random_() % 4 == 0 ? RollBack(1 + random_() % GetMap()->version_id) : ApplyRandomEdit()).IgnoreError();
      if (random_() % 2 == 0) continue;
      const auto replica =
          ValueOrThrow(replication::Replica::Open(temp_directory_ / "replica.db", {}, {listener->address()}));
      replica->WaitForFirstAttempt(std::chrono::seconds(60));
      ASSERT_EQ(replica->GetStatus().fault(), "") << "step " << step;
      ASSERT_EQ(describe_map(*ValueOrThrow(replica->repository()->registry().FindMap("site"))), describe_map(*GetMap()))
          << "step " << step;
    }
  }

 private:
  std::string PickName(std::string_view prefix) { return absl::StrCat(prefix, 1 + random_() % 4); }

  TempDirectory temp_directory_;
  std::string store_address_ = CreateTestStore(temp_directory_);
  std::unique_ptr<maps::MapRepository> repository_ = ValueOrThrow(maps::MapRepository::Open(store_address_, {}));
  std::mt19937 random_{1};
};

int GetRandomStepCount() { return std::getenv("BELLHOP_STRESS") != nullptr ? 3000 : 120; }

TEST_F(VersionLog, RollbackRestoresAnyVersionOfRandomHistory) { RunRandomHistory(GetRandomStepCount(), 10'000); }

TEST_F(VersionLog, RetentionKeepsAllThatRetainedVersionsNeed) {
  RunRandomHistory(GetRandomStepCount(), 5);
  EXPECT_ERROR(RollBack(GetMap()->version_id - 5), "it retains versions");
}

using ReplicatedHistory = VersionLog;

TEST_F(ReplicatedHistory, ReplicaFollowsRandomEdits) { RunReplicatedHistory(GetRandomStepCount() / 2); }

}  // namespace
}  // namespace bellhop::testing
