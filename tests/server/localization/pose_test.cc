// Tests metric poses, from the import of posed views to the response.
#include <random>

#include "common/files.h"
#include "common/geometry/conversions.h"
#include "common/util/statistics.h"
#include "server/localization/pose/camera_pose.h"
#include "server/mapping/frame_alignment.h"
#include "server/mapping/map_check.h"
#include "server/mapping/reconstruction.h"
#include "server/mapping/view_importer.h"
#include "server/perception_pipeline.h"
#include "tests/support/assertions.h"
#include "tests/support/room.h"

namespace bellhop::testing {
namespace {

using localization::ComputeStep;
using localization::Vector6d;

const TexturedRoom& GetRoom() {
  static const TexturedRoom kRoom(1);
  return kRoom;
}

// Along the room's x axis, looking at its far wall and corners.
Eigen::Isometry3d GetTourPose(int frame) { return MakeCameraPose({1.2 + 0.3 * frame, 1.5, 1.2}, 120 - 5 * frame, -8); }

const std::vector<v1::View>& GetTour() {
  static const std::vector<v1::View> kViews = [] {
    std::vector<v1::View> views;
    for (int frame = 0; frame < 12; ++frame) {
      views.push_back(GetRoom().RenderView(GetTourPose(frame)));
      views.back().set_frame(frame);
    }
    return views;
  }();
  return kViews;
}

Eigen::Isometry3d GetQueryPose() { return MakeCameraPose({2.9, 2.1, 1.0}, 80, -3); }

class Pose : public ::testing::Test {
 protected:
  Pose() { OpenStore(); }

  void OpenStore() {
    pipeline_.reset();
    repository_.reset();
    repository_ = ValueOrThrow(maps::MapRepository::Open(
        directory_ / "maps.db", ValueOrThrow(localization::Embedder::Load(GetDefaultModelDirectory())),
        mapping::UpdateAllReconstructions));
    static const panel::Parser kParser = ValueOrThrow(panel::Parser::Load(GetDefaultModelDirectory()));
    pipeline_.emplace(*repository_, kParser);
  }

  void ImportViews(const std::vector<v1::View>& views, bool finish = true) {
    v1::ImportViewsRequest batch;
    batch.set_map("site");
    batch.mutable_views()->Assign(views.begin(), views.end());
    mapping::ViewImporter importer(*repository_, {});
    ThrowIfError(importer.ImportBatch(batch));
    if (finish) ThrowIfError(importer.FinishImport());
  }

  v1::LocalizeResponse Localize(const v1::View& query) {
    v1::LocalizeRequest request;
    request.set_map("site");
    request.set_include_inliers(true);
    *request.mutable_image() = query.image();
    *request.mutable_camera() = query.camera();
    return ValueOrThrow(pipeline_->Localize(request));
  }

  v1::LocalizeResponse TrackFrame(const Eigen::Isometry3d& pose, const Eigen::Vector3d& odometry, bool low_latency) {
    const v1::View query = GetRoom().RenderView(pose);
    v1::StreamFramesRequest frame;
    frame.mutable_localize()->set_map("site");
    *frame.mutable_image() = query.image();
    *frame.mutable_camera() = query.camera();
    frame.mutable_odometry()->set_x(odometry.x());
    frame.mutable_odometry()->set_y(odometry.y());
    frame.mutable_odometry()->set_yaw_rad(odometry.z());
    *frame.mutable_base_from_camera() = ToProto(MakeCameraPose({0, 0, 1}, 0));
    return ValueOrThrow(pipeline_->ProcessFrame(frame, stream_, low_latency)).localize();
  }

  maps::MapRepository& repository() { return *repository_; }
  maps::MapSnapshotPtr GetMap() { return ValueOrThrow(repository_->registry().FindMap("site")); }

  static Vector6d GetError(const v1::LocalizeResponse& response, const Eigen::Isometry3d& truth) {
    EXPECT_TRUE(response.has_pose());
    return ComputeStep(truth, ValueOrThrow(FromProto(response.pose().map_from_camera())));
  }

  static void ExpectPose(const v1::LocalizeResponse& response, const Eigen::Isometry3d& truth,
                         double tolerance_m = 0.03) {
    const Vector6d error = GetError(response, truth);
    EXPECT_LT(error.head<3>().norm(), tolerance_m);
    EXPECT_LT(ToDegrees(error.tail<3>().norm()), 25 * tolerance_m);
  }

  static double GetPositionError(const v1::Candidate& candidate, const Eigen::Isometry3d& truth) {
    return std::hypot(candidate.position().x() - truth(0, 3), candidate.position().y() - truth(1, 3));
  }

  static double GetPositionSigma(const v1::Candidate& candidate) {
    return std::sqrt(candidate.position_covariance().at(0) + candidate.position_covariance().at(3));
  }

  static void MakePlanar(v1::View& view, const Eigen::Isometry3d& pose) {
    view.clear_map_from_camera();
    view.mutable_position()->set_x(pose(0, 3));
    view.mutable_position()->set_y(pose(1, 3));
    view.set_yaw_rad(localization::GetYaw(pose));
  }

 private:
  TempDirectory directory_;
  std::unique_ptr<maps::MapRepository> repository_;
  std::optional<PerceptionPipeline> pipeline_;
  StreamState stream_;
};

TEST_F(Pose, IsAccurateAndItsCovarianceCoversTheError) {
  ImportViews(GetTour());
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  constexpr int kQueryCount = 20;
  double total_chi_square = 0;
  std::vector<double> errors_m;
  for (int i = 0; i < kQueryCount; ++i) {
    const Eigen::Isometry3d truth =
        MakeCameraPose({3 + uniform(random), 1.7 + 0.6 * uniform(random), 1.2 + 0.3 * uniform(random)},
                       90 + 20 * uniform(random), 8 * uniform(random)) *
        Eigen::AngleAxisd(0.4 * uniform(random), Eigen::Vector3d::UnitZ());
    const v1::LocalizeResponse response = Localize(GetRoom().RenderView(truth));
    ExpectPose(response, truth, 0.08);
    errors_m.push_back(GetError(response, truth).head<3>().norm());
    ASSERT_EQ(response.pose().covariance_size(), 36);
    const Vector6d error = GetError(response, truth);
    total_chi_square += error.dot(localization::Matrix6d(response.pose().covariance().data()).inverse() * error);
    EXPECT_EQ(response.pose().inlier_pixels_size(), response.pose().inlier_count());
    EXPECT_LT(GetPositionError(response.candidates(0), truth), 0.08);
    EXPECT_NEAR(response.candidates(0).yaw_rad(), localization::GetYaw(truth), ToRadians(1));
  }
  EXPECT_LT(ComputeMedian(errors_m), 0.03);
  EXPECT_THAT(total_chi_square / kQueryCount, ::testing::AllOf(::testing::Gt(0.5), ::testing::Lt(9)))
      << "an exact covariance gives 6";
}

TEST_F(Pose, HandlesFisheyeAndUnknownLensesAndRefusesAnotherRoom) {
  ImportViews(GetTour());
  ExpectPose(Localize(GetRoom().RenderView(GetQueryPose(), MakeRoomCamera(240, /*is_fisheye=*/true))), GetQueryPose());
  for (const double focal_px : {260, 380}) {
    v1::View query = GetRoom().RenderView(GetQueryPose(), MakeRoomCamera(focal_px));
    query.clear_camera();
    const v1::LocalizeResponse response = Localize(query);
    ExpectPose(response, GetQueryPose(), 0.08);
    EXPECT_NEAR(response.pose().focal_length_px(), focal_px, 0.03 * focal_px);
  }
  const v1::LocalizeResponse elsewhere = Localize(TexturedRoom(2).RenderView(GetQueryPose()));
  EXPECT_FALSE(elsewhere.has_pose());
  EXPECT_NE(elsewhere.outcome(), v1::OUTCOME_LOCALIZED);
}

TEST_F(Pose, IsRefusedBetweenIdenticalRooms) {
  std::vector<v1::View> views = GetTour();
  for (v1::View view : GetTour()) {
    view.set_tour("next door");
    view.mutable_map_from_camera()->mutable_translation()->set_y(50);
    views.push_back(view);
  }
  ImportViews(views);
  const v1::LocalizeResponse response = Localize(GetRoom().RenderView(GetQueryPose()));
  EXPECT_FALSE(response.has_pose());
  EXPECT_EQ(response.outcome(), v1::OUTCOME_AMBIGUOUS);
}

TEST_F(Pose, NeedsDepthIfTheMapHasNoParallax) {
  const auto import_panorama = [&](bool with_depth) {
    std::vector<v1::View> views;
    for (const double yaw_deg : {60, 85, 110})
      views.push_back(GetRoom().RenderView(MakeCameraPose({2.5, 1.5, 1.2}, yaw_deg), MakeRoomCamera(), with_depth));
    ImportViews(views);
  };
  import_panorama(false);
  const v1::LocalizeResponse response = Localize(GetRoom().RenderView(GetQueryPose()));
  EXPECT_FALSE(response.has_pose());
  EXPECT_GT(GetPositionSigma(response.candidates(0)), GetPositionError(response.candidates(0), GetQueryPose()));
  import_panorama(true);
  ExpectPose(Localize(GetRoom().RenderView(GetQueryPose())), GetQueryPose());
}

TEST_F(Pose, BundleAdjustmentCorrectsNoisyPosesFarFromTheOrigin) {
  const Eigen::Translation3d utm_from_room(500'000, 4'000'000, 0);
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<v1::View> views = GetTour();
  for (v1::View& view : views) {
    Vector6d noise;
    for (int i = 0; i < 6; ++i) noise[i] = normal(random) * (i < 3 ? 0.02 : ToRadians(1));
    *view.mutable_map_from_camera() =
        ToProto(utm_from_room * localization::ApplyStep(GetTourPose(view.frame()), noise));
  }
  ImportViews(views);
  ExpectPose(Localize(GetRoom().RenderView(GetQueryPose())), utm_from_room * GetQueryPose(), 0.04);
}

TEST_F(Pose, PlanarViewsGiveAPrecisePositionButNoHeight) {
  std::vector<v1::View> views = GetTour();
  for (v1::View& view : views) MakePlanar(view, GetTourPose(view.frame()));
  ImportViews(views);
  const v1::LocalizeResponse response = Localize(GetRoom().RenderView(GetQueryPose()));
  EXPECT_FALSE(response.has_pose());
  EXPECT_LT(GetPositionError(response.candidates(0), GetQueryPose()), 0.05);
  EXPECT_LT(GetPositionSigma(response.candidates(0)), 0.15);
}

TEST_F(Pose, IntersectsBearingsAmongViewsWithoutLandmarks) {
  std::vector<v1::View> views;
  for (const Eigen::Isometry3d& pose : {MakeCameraPose({1.2, 1, 1.2}, 80), MakeCameraPose({4.6, 1, 1.2}, 100)}) {
    views.push_back(GetRoom().RenderView(pose));
    MakePlanar(views.back(), pose);
    views.back().clear_camera();
  }
  ImportViews(views);
  const Eigen::Isometry3d truth = MakeCameraPose({3, 2, 1.2}, 92);
  const v1::LocalizeResponse response = Localize(GetRoom().RenderView(truth));
  EXPECT_THAT(response.stages(), ::testing::Contains("bearings"));
  EXPECT_LT(GetPositionError(response.candidates(0), truth), 0.6) << "each view is 2 m away";
  EXPECT_THAT(GetPositionSigma(response.candidates(0)), ::testing::AllOf(::testing::Gt(0.4), ::testing::Lt(2)));
  EXPECT_NEAR(ToDegrees(response.candidates(0).yaw_rad()), 92, 6);
}

TEST_F(Pose, ViewsWithoutALensTakeThatOfTheQuery) {
  const v1::Camera wide_camera = MakeRoomCamera(260);
  const Eigen::Isometry3d pose = MakeCameraPose({3, 1.5, 1.2}, 90);
  v1::View view = GetRoom().RenderView(pose, wide_camera);
  MakePlanar(view, pose);
  view.clear_camera();
  ImportViews({view});
  const v1::LocalizeResponse response = Localize(GetRoom().RenderView(pose, wide_camera));
  EXPECT_THAT(response.stages(), ::testing::Contains("bearings"));
  EXPECT_LT(GetPositionError(response.candidates(0), pose), 0.02);
  EXPECT_GT(GetPositionSigma(response.candidates(0)), 0.7) << "the lens is only assumed";
}

TEST_F(Pose, SecondTourIsAlignedOnlyWhereItOverlaps) {
  ImportViews(GetTour());
  const Eigen::Isometry3d odometry_from_map =
      Eigen::Translation3d(-7, 3, 0) * Eigen::AngleAxisd(2, Eigen::Vector3d::UnitZ());
  const auto get_pose = [](int frame) {
    return MakeCameraPose({3.6 - 0.1 * frame, 1.2 + 0.2 * frame, 1.2}, 85 + 9 * frame);
  };
  const auto import_tour = [&](const TexturedRoom& room, const std::string& name, int frame_count) {
    std::vector<v1::View> views;
    for (int frame = 0; frame < frame_count; ++frame) {
      v1::View& view = views.emplace_back(room.RenderView(get_pose(frame)));
      *view.mutable_map_from_camera() = ToProto(odometry_from_map * get_pose(frame));
      view.set_tour(name);
      view.set_frame(frame);
      view.set_pose_frame(name);
    }
    ImportViews(views);
  };
  import_tour(GetRoom(), "second", 15);
  const Eigen::Isometry3d truth = MakeCameraPose({2.9, 3.2, 1.1}, 195);  // It faces a wall that only that tour saw.
  ExpectPose(Localize(GetRoom().RenderView(truth)), truth, 0.06);

  const TexturedRoom other_room(2);
  import_tour(other_room, "third", 4);
  const v1::LocalizeResponse response = Localize(other_room.RenderView(get_pose(1)));
  EXPECT_EQ(response.outcome(), v1::OUTCOME_LOCALIZED);
  EXPECT_FALSE(response.has_pose() || response.candidates(0).has_position() || response.candidates(0).has_yaw_rad());
  v1::CheckMapRequest request;
  request.set_map("site");
  int unaligned_count = 0;
  int right_count = 0;
  const v1::CheckMapResponse report = ValueOrThrow(mapping::CheckMap(repository(), request, mapping::RunSequentially));
  for (const v1::PlaceCheck& place : report.places()) {
    unaligned_count += place.unaligned_views();
    right_count += place.pose_right();
  }
  EXPECT_EQ(unaligned_count, 4);
  EXPECT_GE(right_count, 6);
}

TEST_F(Pose, StoredViewsGainLandmarksOnceAtStartup) {
  ImportViews(GetTour(), /*finish=*/false);
  EXPECT_FALSE(Localize(GetRoom().RenderView(GetQueryPose())).has_pose());
  OpenStore();
  ExpectPose(Localize(GetRoom().RenderView(GetQueryPose())), GetQueryPose());
  const int64_t revision = GetMap()->revision;
  OpenStore();
  EXPECT_EQ(GetMap()->revision, revision);
}

TEST_F(Pose, StreamFusesOdometryAndFollowsAKidnappedRobot) {
  ImportViews(GetTour());
  for (const bool low_latency : {false, true}) {
    for (int frame = 0; frame < 4; ++frame) {
      const Eigen::Isometry3d truth = MakeCameraPose({2.5, 1.5 + 0.05 * frame, 1}, 90);
      const v1::LocalizeResponse response = TrackFrame(truth, {0.05 * frame, 0, 0}, low_latency);
      ExpectPose(response, truth, low_latency ? 0.08 : 0.03);
      if (frame < 3 || low_latency) continue;
      EXPECT_LT(GetPositionSigma(response.candidates(0)),
                GetPositionSigma(Localize(GetRoom().RenderView(truth)).candidates(0)));
    }
  }
  const Eigen::Isometry3d carried = MakeCameraPose({3.4, 1.8, 1}, 80);
  ExpectPose(TrackFrame(carried, {0.15, 0, 0}, false), carried);
}

TEST(FrameAlignment, IgnoresOutliersAndNeedsAMajority) {
  std::vector<Eigen::Isometry3d> poses;
  std::vector<mapping::Anchor> anchors;
  for (int i = 0; i < 8; ++i) {
    poses.emplace_back(Eigen::Translation3d(i, 0, 0));
    anchors.push_back({i, Eigen::Isometry3d(Eigen::Translation3d(0, i % 3 == 1 ? 10 * i : 0.02 * i, 0))});
  }
  const std::vector<Eigen::Isometry3d> transforms = mapping::InterpolateAnchors(poses, anchors);
  ASSERT_EQ(transforms.size(), poses.size());
  for (int i = 0; i < 8; ++i) EXPECT_NEAR(transforms[i].translation().y(), 0.02 * i, 0.021);
  anchors.resize(3);
  EXPECT_TRUE(mapping::InterpolateAnchors(poses, anchors).empty());
}

}  // namespace
}  // namespace bellhop::testing
