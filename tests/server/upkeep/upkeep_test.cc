// Streams scripted frames and responses through the upkeep of a real store.
#include <opencv2/core.hpp>
#include <thread>

#include "common/geometry/conversions.h"
#include "imaging/decode.h"
#include "server/mapping/draft_requests.h"
#include "server/mapping/reconstruction.h"
#include "server/mapping/settings_requests.h"
#include "server/mapping/view_importer.h"
#include "server/upkeep/upkeep_manager.h"
#include "tests/support/server_fixture.h"

namespace bellhop::testing {
namespace {

// On each of the levels "1" and "2", a corridor along x has a view every meter: "west" below 10 m, and then "east".
class Upkeep : public ::testing::Test {
 protected:
  static constexpr double kStepM = 0.35;

  Upkeep() {
    v1::ImportViewsRequest batch;
    for (const char* level : {"1", "2"}) {
      for (int x_m = 0; x_m < 20; ++x_m) {
        v1::View& view = *batch.add_views() = MakeNoiseView(x_m < 10 ? "west" : "east");
        view.set_level(level);
        view.set_pose_frame("survey");
        *view.mutable_map_from_camera() = ToProto(localization::MakeLevelCameraPose(x_m, 0, 0));
      }
    }
    ImportBatch(batch);
    SetConsent(true);
    RestartManager();
  }

  v1::View MakeNoiseView(const std::string& place) {
    cv::Mat3b pixels(48, 64);
    random_.fill(pixels, cv::RNG::UNIFORM, 0, 255);
    v1::View view;
    view.set_place(place);
    view.mutable_image()->set_data(EncodeJpeg(pixels));
    return view;
  }

  void ImportBatch(v1::ImportViewsRequest batch) {
    batch.set_map("site");
    mapping::ViewImporter importer(*repository_, {});
    ThrowIfError(importer.ImportBatch(batch));
    ThrowIfError(importer.FinishImport());
  }

  void SetConsent(bool collect_frames) {
    v1::UpdateMapSettingsRequest request;
    request.set_map("site");
    request.mutable_settings()->set_collect_frames(collect_frames);
    ThrowIfError(mapping::UpdateMapSettings(repository_->editor(), masker_, {}, request));
  }

  void RestartManager(const upkeep::UpkeepOptions& options = {}) {
    monitor_ = {};
    manager_.emplace(*repository_, masker_, thread_pool_, options);
  }

  maps::MapSnapshotPtr GetMap() const { return ValueOrThrow(repository_->registry().FindMap("site")); }
  maps::MapSnapshotPtr GetDraft() const { return repository_->registry().FindDraft(GetMap()->id); }

  // Sends a frame from `x_m`, `delay_s` after the last. It is localized on `level` unless that is empty.
  void SendFrame(double x_m, const std::string& level, double delay_s = 0.5) {
    v1::StreamFramesRequest frame;
    frame.set_capture_time_s(time_s_ += delay_s);
    frame.mutable_localize()->set_map("site");
    *frame.mutable_image() = MakeNoiseView("").image();
    frame.mutable_odometry()->set_x(100 + odometry_scale_ * x_m);
    *frame.mutable_base_from_camera() = ToProto(localization::MakeLevelCameraPose(0, 0, 0));
    true_x_by_image_[frame.image().data()] = x_m;
    v1::StreamFramesResponse response;
    v1::LocalizeResponse& result = *response.mutable_localize();
    result.set_outcome(level.empty() ? v1::OUTCOME_UNKNOWN : v1::OUTCOME_LOCALIZED);
    v1::Candidate& best = *result.add_candidates();
    best.set_level(level);
    best.set_view_id(GetMap()->index[(level == "2" ? 20 : 0) + static_cast<int>(x_m)].fields.id());
    for (const double variance : {1e-4, 0.0, 0.0, 1e-4}) best.add_position_covariance(variance);
    best.set_yaw_stddev_rad(0.001);
    *result.mutable_pose()->mutable_map_from_camera() = ToProto(localization::MakeLevelCameraPose(x_m, 0, 0));
    manager_->RecordFrame(monitor_, frame, response);
  }

  // Drives from a localized frame in "west" through "east", in 25 frames on `east_level`, to one on `end_level`.
  void DriveThroughEast(const std::string& east_level = "", const std::string& end_level = "1", double pause_s = 0.5) {
    monitor_.Reset();
    SendFrame(9, "1");
    for (int i = 0; i < 25; ++i) SendFrame(10.1 + kStepM * i, east_level, i == 10 ? pause_s : 0.5);
    SendFrame(19, end_level);
  }

  v1::UpkeepReport WaitForReport() {
    v1::GetUpkeepReportRequest request;
    request.set_map("site");
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      v1::UpkeepReport report = ValueOrThrow(manager_->GetReport(request));
      if (report.pending_frame_count() == 0) return report;
    }
  }

  int CountOfferedViews() { return WaitForReport().places(0).offered_view_ids_size(); }

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes)
  TempDirectory directory_;
  std::unique_ptr<maps::MapRepository> repository_ =
      ValueOrThrow(maps::MapRepository::Open(CreateTestStore(directory_), {}));
  double odometry_scale_ = 1;
  std::map<std::string, double> true_x_by_image_;
  // NOLINTEND(misc-non-private-member-variables-in-classes)

 private:
  privacy::PeopleMasker masker_{"", /*is_on_by_default=*/false};
  scheduling::FairShareThreadPool thread_pool_{1};
  std::optional<upkeep::UpkeepManager> manager_;
  upkeep::StreamMonitor monitor_;
  cv::RNG random_{1};
  double time_s_ = 0;
};

TEST_F(Upkeep, CountsShowAChangeSurviveARestartAndLeaveTheMapAlone) {
  SetConsent(false);
  const int64_t revision = GetMap()->revision;
  DriveThroughEast("1");
  EXPECT_EQ(WaitForReport().places(0).condition(), v1::PLACE_CONDITION_GOOD);
  for (int i = 0; i < 50; ++i) SendFrame(19, "");  // A parked robot.
  RestartManager();
  DriveThroughEast();
  const v1::PlaceUpkeep east = WaitForReport().places(0);
  EXPECT_EQ(east.level() + east.place(), "1east");
  EXPECT_EQ(east.condition(), v1::PLACE_CONDITION_CHANGED);
  EXPECT_EQ(std::pair(east.localized_count(), east.frame_count()), std::pair(int64_t{27}, int64_t{52}));
  RestartManager();
  EXPECT_EQ(WaitForReport().places(0).SerializeAsString(), east.SerializeAsString());
  EXPECT_EQ(GetMap()->revision, revision);
  EXPECT_EQ(GetDraft(), nullptr);
}

TEST_F(Upkeep, StagesDistinctFramesWithDriftRemovedAndMovesNoView) {
  odometry_scale_ = 1.02;
  const maps::MapSnapshotPtr before = GetMap();
  DriveThroughEast();
  EXPECT_EQ(CountOfferedViews(), 13);
  DriveThroughEast();
  EXPECT_EQ(CountOfferedViews(), 13);
  EXPECT_EQ(GetMap(), before);
  for (const auto& view : GetDraft()->index.views()) {
    const v1::View full_view = ValueOrThrow(repository_->registry().ReadFullView(*view));
    EXPECT_EQ(full_view.level() + full_view.place(), "1east");
    EXPECT_NEAR(full_view.position().x(), true_x_by_image_.at(full_view.image().data()), 0.01);
  }
  v1::PublishDraftRequest request;
  request.set_map("site");
  ThrowIfError(mapping::PublishDraft(*repository_, {}, request));
  ThrowIfError(mapping::UpdateReconstruction(*repository_, "site"));
  const maps::MapSnapshotPtr after = GetMap();
  ASSERT_EQ(after->index.size(), before->index.size() + 13);
  for (int i = 0; i < before->index.size(); ++i)
    EXPECT_EQ(after->index[i].GetPosition(), before->index[i].GetPosition());
}

TEST_F(Upkeep, OffersNothingFromADoubtfulPath) {
  DriveThroughEast("", /*end_level=*/"2");
  DriveThroughEast("", /*end_level=*/"");
  DriveThroughEast("", "1", /*pause_s=*/20);
  DriveThroughEast("", "1", /*pause_s=*/0);
  odometry_scale_ = 1.1;
  DriveThroughEast();
  EXPECT_EQ(WaitForReport().places(0).condition(), v1::PLACE_CONDITION_WEAK);
  EXPECT_EQ(GetDraft(), nullptr);
}

TEST_F(Upkeep, OffersNothingFromAGoodPlace) {
  DriveThroughEast("1");
  SendFrame(18, "");
  SendFrame(17, "1");
  EXPECT_EQ(CountOfferedViews(), 0);
}

TEST_F(Upkeep, StagingIsBounded) {
  RestartManager({.max_holding_stream_count = 0});
  DriveThroughEast();
  EXPECT_EQ(CountOfferedViews(), 0);
  RestartManager({.staging = {.max_views_per_place = 3}});
  DriveThroughEast();
  EXPECT_EQ(CountOfferedViews(), 3);
  RestartManager({.staging = {.max_views_per_draft = 5}});
  DriveThroughEast();
  EXPECT_EQ(CountOfferedViews(), 5);
  EXPECT_THAT(WaitForReport().collection_fault(), ::testing::HasSubstr("limit of 5 views"));
}

TEST_F(Upkeep, LeavesAStagedImportAlone) {
  v1::ImportViewsRequest batch;
  batch.set_stage(true);
  *batch.add_views() = MakeNoiseView("annex");
  ImportBatch(batch);
  DriveThroughEast();
  EXPECT_THAT(WaitForReport().collection_fault(), ::testing::HasSubstr("staged import"));
  EXPECT_EQ(GetDraft()->index.size(), 1);
}

}  // namespace
}  // namespace bellhop::testing
