// Trials of a map's upkeep: a level is redecorated, a robot patrols it, and an operator publishes what it offered.
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "common/geometry/conversions.h"
#include "common/util/statistics.h"
#include "imaging/decode.h"
#include "simulator/panels/panel_generator.h"
#include "simulator/scenarios/pose_error.h"
#include "simulator/scenarios/survey.h"
#include "simulator/trials/trial_reporter.h"
#include "simulator/trials/trial_support.h"

namespace bellhop::sim {
namespace {

struct UpkeepTrialOptions {
  int patrol_count = 2;  // After the redecoration.
  int query_count = 40;
  double max_query_error_m = 0.25;
  double max_loss_percent = 10;  // Of the queries, for the level to count as restored.
  double speed_m_s = 0.6;
  double turn_rad_s = 0.7;
  double frame_interval_s = 0.5;
};
constexpr UpkeepTrialOptions kUpkeep;

// Returns `layout` with new paint and new posters on every wall but those of the lobby and the car.
SiteLayout RedecorateRooms(SiteLayout layout, std::mt19937& random) {
  constexpr Interval kLightingGain{0.5, 1};
  const double gain = SampleUniform(random, kLightingGain);
  const cv::Scalar color = SampleColor(random, 150, 245);
  for (WallFace& wall : layout.building.walls) {
    if ((wall.start.x + wall.end.x) / 2 >= layout.building.rooms[kLobbyRoomIndex].bounds.x) continue;
    wall.textures = {GenerateWallTexture(cv::norm(wall.end - wall.start), color, /*has_posters=*/true, random) * gain};
  }
  return layout;
}

// Returns a path from the lobby to the farthest room and back, with a loop in each of the other rooms.
std::vector<cv::Point2d> PlanPatrol(const Building& building, std::mt19937& random) {
  constexpr Interval kLoopRadiusM{0.6, 1.1};
  constexpr double kDoorwayOffsetM = 1.2;  // From a room's center to where the robot is on the doorways' axis.
  const auto get_center = [&](int room_index) {
    return (building.rooms[room_index].bounds.tl() + building.rooms[room_index].bounds.br()) / 2;
  };
  std::vector<cv::Point2d> waypoints;
  for (int room_index = kLobbyRoomIndex - 1; room_index >= 0; --room_index) {
    const cv::Point2d center = get_center(room_index);
    const double radius_m = SampleUniform(random, kLoopRadiusM);
    const double side_m = random() % 2 == 0 ? radius_m : -radius_m;
    for (const cv::Point2d offset :
         {cv::Point2d(kDoorwayOffsetM, 0), {0, side_m}, {-radius_m, 0}, {0, -side_m}, {radius_m, 0}})
      waypoints.push_back(center + offset);
  }
  waypoints.push_back(get_center(kLobbyRoomIndex));
  return waypoints;
}

// Returns the command that turns the robot towards `waypoint` and drives it there, or nullopt once it has arrived.
std::optional<agent::Commands> SteerToWaypoint(const v1::Pose2& pose, cv::Point2d waypoint) {
  constexpr double kArrivalDistanceM = 0.08;
  constexpr double kMaxDrivingErrorRad = 0.1;
  constexpr double kGainPerS = 3;
  const cv::Point2d offset = waypoint - cv::Point2d(pose.x(), pose.y());
  if (cv::norm(offset) < kArrivalDistanceM) return std::nullopt;
  const double error_rad = WrapAngle(std::atan2(offset.y, offset.x) - pose.yaw_rad());
  return agent::Commands{.speed_m_s = std::abs(error_rad) < kMaxDrivingErrorRad
                                          ? std::min(kUpkeep.speed_m_s, kGainPerS * cv::norm(offset))
                                          : 0,
                         .turn_rad_s = std::clamp(kGainPerS * error_rad, -kUpkeep.turn_rad_s, kUpkeep.turn_rad_s)};
}

struct QueryScore {
  double right_percent = 0;  // Localized to within max_query_error_m.
  int wrong_place_count = 0;
  double median_error_m = 0;
};

// A temporary map, and the truth of every frame that was streamed on it. The destructor purges the map.
class UpkeepTrial {
 public:
  UpkeepTrial(const TrialOptions& options, const std::mt19937& random)
      : options_(options),
        random_(random),
        client_(options.server_address),
        map_(absl::StrCat("trials-", std::random_device()())) {}
  ~UpkeepTrial() { PurgeMap(client_, map_).IgnoreError(); }

  absl::StatusOr<Json> Run() {
    const Panel panel = GenerateCarPanel(random_);
    const SiteLayout layout = GenerateSiteLayout(panel, random_(), BuildingLayout::kRooms, options_.world.lift, "");
    RETURN_IF_ERROR(CreateWorld(layout));
    RETURN_IF_ERROR(SurveyBuilding(*world_, client_, map_).status());
    auto consent = MakeRequest<v1::UpdateMapSettingsRequest>();
    consent.mutable_settings()->set_collect_frames(true);
    RETURN_IF_ERROR(client_.EditMap(&Client::Maps::UpdateMapSettings, consent).status());
    ASSIGN_OR_RETURN(const std::vector<v1::View> surveyed_views, client_.ListViews(map_));
    ASSIGN_OR_RETURN(const std::vector<v1::View> views_before, GetFullViews(surveyed_views));
    ASSIGN_OR_RETURN(const QueryScore before, ScoreQueries());
    RETURN_IF_ERROR(RunPatrol().status());

    RETURN_IF_ERROR(CreateWorld(RedecorateRooms(layout, random_)));
    ASSIGN_OR_RETURN(const QueryScore redecorated, ScoreQueries());
    v1::UpkeepReport report;
    for (int i = 0; i < kUpkeep.patrol_count; ++i) {
      ASSIGN_OR_RETURN(report, RunPatrol());
    }
    Json record = {{"verdict", ""}, {"collided", world_->GetGroundTruth().collided}};
    for (const v1::PlaceUpkeep& place : report.places())
      record[place.place()] =
          absl::AsciiStrToLower(absl::StripPrefix(v1::PlaceCondition_Name(place.condition()), "PLACE_CONDITION_"));
    RETURN_IF_ERROR(ScoreOfferedViews(report, record));
    if (record["offered"] > 0)
      RETURN_IF_ERROR(client_.EditMap(&Client::Maps::PublishDraft, MakeRequest<v1::PublishDraftRequest>()).status());

    ASSIGN_OR_RETURN(const QueryScore restored, ScoreQueries());
    ASSIGN_OR_RETURN(const std::vector<v1::View> views_after, GetFullViews(surveyed_views));
    int moved_count = 0;
    for (size_t i = 0; i < views_before.size(); ++i)
      moved_count += views_before[i].SerializeAsString() != views_after[i].SerializeAsString() ? 1 : 0;
    record.update({{"moved_views", moved_count},
                   {"before_percent", before.right_percent},
                   {"redecorated_percent", redecorated.right_percent},
                   {"restored_percent", restored.right_percent},
                   {"restored_wrong_place", restored.wrong_place_count},
                   {"restored_median_error_m", restored.median_error_m}});
    const bool is_restored = restored.right_percent >= before.right_percent - kUpkeep.max_loss_percent;
    record["verdict"] = ToString(moved_count > 0 || record["mislabeled"] > 0 ? Verdict::kWrong
                                 : is_restored                               ? Verdict::kRight
                                                                             : Verdict::kMissed);
    return record;
  }

 private:
  template <typename Request>
  Request MakeRequest() const {
    Request request;
    request.set_map(map_);
    return request;
  }

  absl::Status CreateWorld(const SiteLayout& layout) {
    world_.reset();
    auto site = std::make_shared<Site>(std::make_shared<SiteLayout>(layout), options_.world.site, random_);
    ASSIGN_OR_RETURN(world_, World::Create(std::move(site), std::mt19937(random_()), options_.world));
    return absl::OkStatus();
  }

  absl::StatusOr<v1::View> GetFullView(int64_t view_id) const {
    auto request = MakeRequest<v1::GetViewRequest>();
    request.set_view_id(view_id);
    request.set_include_geometry(true);
    return client_.EditMap(&Client::Maps::GetView, request);
  }

  // Returns `views` with their images, places, refined poses and landmarks.
  absl::StatusOr<std::vector<v1::View>> GetFullViews(std::vector<v1::View> views) const {
    for (v1::View& view : views) {
      ASSIGN_OR_RETURN(view, GetFullView(view.id()));
    }
    return views;
  }

  // Localizes single frames from the same random poses at each call.
  absl::StatusOr<QueryScore> ScoreQueries() {
    std::mt19937 random(query_seed_);
    QueryScore score;
    std::vector<double> errors_m;
    for (int i = 0; i < kUpkeep.query_count; ++i) {
      TeleportRobotToRandomPose(*world_, random);
      auto request = MakeRequest<v1::LocalizeRequest>();
      request.mutable_image()->set_data(EncodeJpeg(world_->RenderCameraImage()));
      *request.mutable_camera() = world_->robot().description().camera;
      ASSIGN_OR_RETURN(const v1::LocalizeResponse response, client_.Localize(request));
      if (response.outcome() != v1::OUTCOME_LOCALIZED) continue;
      const GroundTruth truth = world_->GetGroundTruth();
      errors_m.push_back(ComputePoseError(response, truth.world_from_lens).position_m);
      score.wrong_place_count += response.candidates(0).place() != truth.room ? 1 : 0;
      score.right_percent += errors_m.back() <= kUpkeep.max_query_error_m ? 100.0 / kUpkeep.query_count : 0;
    }
    score.median_error_m = RoundToHundredths(ComputeMedian(errors_m));
    return score;
  }

  absl::Status SendFrame(FrameStream& stream, const agent::Readings& readings) {
    const agent::RobotModel& model = world_->robot().model();
    v1::StreamFramesRequest frame;
    frame.set_capture_time_s(readings.time_s);
    frame.mutable_image()->set_data(EncodeJpeg(world_->RenderCameraImage()));
    *frame.mutable_camera() = world_->robot().description().camera;
    if (readings.odometry) *frame.mutable_odometry() = readings.odometry->value;
    *frame.mutable_base_from_camera() = ToProto(model.ComputeCameraPose(model.options().stowed_joints));
    frame.mutable_localize()->set_map(map_);
    truth_by_image_[frame.image().data()] = world_->GetGroundTruth();
    return stream.ExchangeFrame(frame).status();
  }

  // Drives one round on the wheels, so that odometry drifts. Returns the report once all offered frames are staged.
  absl::StatusOr<v1::UpkeepReport> RunPatrol() {
    constexpr double kTimeoutS = 600;
    constexpr std::chrono::milliseconds kPollInterval{50};
    const std::vector<cv::Point2d> waypoints = PlanPatrol(world_->building(), random_);
    world_->TeleportRobot(waypoints.back().x, waypoints.back().y, /*yaw_rad=*/0);
    const std::unique_ptr<FrameStream> stream = client_.StreamFrames();
    const double end_time_s = world_->GetTime() + kTimeoutS;
    double frame_time_s = -INFINITY;
    for (const cv::Point2d& waypoint : waypoints) {
      while (const auto commands = SteerToWaypoint(world_->GetGroundTruth().pose, waypoint)) {
        ASSIGN_OR_RETURN(const agent::Readings readings, world_->Cycle(*commands));
        if (readings.time_s > end_time_s) return absl::DeadlineExceededError("the patrol did not reach its waypoints");
        if (readings.time_s < frame_time_s + kUpkeep.frame_interval_s) continue;
        frame_time_s = readings.time_s;
        RETURN_IF_ERROR(SendFrame(*stream, readings));
      }
    }
    for (;; std::this_thread::sleep_for(kPollInterval)) {
      auto report = client_.EditMap(&Client::Maps::GetUpkeepReport, MakeRequest<v1::GetUpkeepReportRequest>());
      if (!report.ok() || report->pending_frame_count() == 0) return report;
    }
  }

  // Compares the places and the tracked poses of the draft's views with the truth.
  absl::Status ScoreOfferedViews(const v1::UpkeepReport& report, Json& record) const {
    int mislabeled_count = 0;
    std::vector<double> errors_m;
    for (const v1::PlaceUpkeep& place : report.places()) {
      for (const int64_t view_id : place.offered_view_ids()) {
        ASSIGN_OR_RETURN(const v1::View view, GetFullView(view_id));
        const auto it = truth_by_image_.find(view.image().data());
        if (it == truth_by_image_.end()) return absl::InternalError("the draft has an image that was not streamed");
        const Eigen::Vector2d position(view.position().x(), view.position().y());
        errors_m.push_back((position - it->second.world_from_lens.translation().head<2>()).norm());
        mislabeled_count += view.place() != it->second.room ? 1 : 0;
      }
    }
    record.update({{"offered", errors_m.size()},
                   {"mislabeled", mislabeled_count},
                   {"offered_median_error_m", RoundToHundredths(ComputeMedian(errors_m))},
                   {"offered_max_error_m", RoundToHundredths(errors_m.empty() ? 0 : std::ranges::max(errors_m))}});
    return absl::OkStatus();
  }

  const TrialOptions& options_;
  std::mt19937 random_;
  const uint32_t query_seed_ = random_();
  const Client client_;
  const std::string map_;
  std::unique_ptr<World> world_;
  std::map<std::string, GroundTruth> truth_by_image_;
};

}  // namespace

absl::Status RunUpkeepTrials(const TrialOptions& options) {
  TrialReporter reporter(options, {"right", "wrong", "missed", "refused", "collided"});
  for (int trial_index = 0; trial_index < options.trial_count; ++trial_index) {
    ASSIGN_OR_RETURN(const Json record, UpkeepTrial(options, CreateTrialGenerator(options, trial_index)).Run());
    reporter.ReportTrial(record);
  }
  reporter.ReportTotals();
  return absl::OkStatus();
}

}  // namespace bellhop::sim
