#include <SQLiteCpp/SQLiteCpp.h>
#include <google/protobuf/util/message_differencer.h>

#include <csignal>
#include <random>
#include <thread>

#include "common/rpc/background_call.h"
#include "robot_agent/connection/replica_client.h"
#include "server/replication/replica.h"
#include "tests/support/room.h"
#include "tests/support/server_fixture.h"

namespace bellhop::testing {
namespace {

using ::testing::HasSubstr;

// Returns the differences, apart from the rounding errors of floats.
std::string DiffResponses(const v1::LocalizeResponse& actual, const v1::LocalizeResponse& expected) {
  google::protobuf::util::DefaultFieldComparator comparator;
  comparator.set_float_comparison(google::protobuf::util::DefaultFieldComparator::APPROXIMATE);
  comparator.SetDefaultFractionAndMargin(1e-4, 1e-9);
  std::string differences;
  google::protobuf::util::MessageDifferencer differencer;
  differencer.set_field_comparator(&comparator);
  differencer.ReportDifferencesToString(&differences);
  differencer.Compare(expected, actual);
  return differences;
}

class Replication : public ServerFixture {
 protected:
  // Stops any running replica, and starts one on the same store.
  void StartReplica(std::vector<std::string> flags = {}) {
    replica_process.reset();
    flags.insert(flags.end(),
                 {"--db", temp_directory / "replica.db", "--listen", "127.0.0.1:0", "--replica-of", address()});
    replica_process = ValueOrThrow(ServerProcess::Start("bellhop-server", flags));
  }

  Client ConnectToReplica() const { return Client(replica_process->address()); }

  v1::ReplicaStatus WaitForReplica(const std::string& map = "site") const {
    return ValueOrThrow(
        agent::ReplicaClient(replica_process->address(), {}).WaitUntilCurrent(map, std::chrono::seconds(60)));
  }

  std::string RunOnReplica(const std::string& script) const {
    return RunShell("BELLHOP_SERVER=" + replica_process->address() + "\n" + script).output;
  }

  int QueryReplicaStore(const std::string& query) const {
    return SQLite::Database(temp_directory / "replica.db", SQLite::OPEN_READONLY, 10'000).execAndGet(query).getInt();
  }

  // Returns 12 views with depth along a wall of a TexturedRoom, and a query among them.
  static std::pair<std::vector<v1::View>, v1::LocalizeRequest> RenderMetricMap() {
    const TexturedRoom room(1);
    std::vector<v1::View> views;
    for (int i = 0; i < 12; ++i) {
      views.push_back(room.RenderView(MakeCameraPose({1.5 + 0.25 * i, 2, 1.2}, 90), MakeRoomCamera(), true));
      views.back().set_name(absl::StrCat(i));
      views.back().set_place("hall");
    }
    v1::LocalizeRequest query;
    query.set_map("site");
    *query.mutable_image() = room.RenderView(MakeCameraPose({2.9, 2.3, 1.2}, 80)).image();
    *query.mutable_camera() = MakeRoomCamera();
    return {views, query};
  }

  std::unique_ptr<ServerProcess> replica_process;  // NOLINT(misc-non-private-member-variables-in-classes)
};

TEST_F(Replication, AnswersAsPrimaryDoesAfterRestartWithoutPrimary) {
  auto [views, query] = RenderMetricMap();
  ImportViews("site", views);
  ImportSiteMap();
  std::vector<v1::LocalizeRequest> queries = {query};
  for (const char* method : {"cascade", "orientation", "pallet", "histogram"})
    queries.push_back(MakeLocalizeRequest(RenderView(GeneratePanorama(2), 17), method));
  std::vector<v1::LocalizeResponse> expected_responses;
  expected_responses.reserve(queries.size());
  for (const v1::LocalizeRequest& request : queries)
    expected_responses.push_back(ValueOrThrow(client().Localize(request)));
  ASSERT_TRUE(expected_responses[0].has_pose());
  const auto check_replica_responses = [&] {
    for (size_t i = 0; i < queries.size(); ++i)
      EXPECT_EQ(DiffResponses(ValueOrThrow(ConnectToReplica().Localize(queries[i])), expected_responses[i]), "") << i;
  };
  StartReplica();
  WaitForReplica();
  check_replica_responses();
  KillServer();
  replica_process->Terminate(SIGKILL);
  StartReplica();
  check_replica_responses();
  EXPECT_EQ(QueryReplicaStore("SELECT (SELECT count(*) FROM images) + (SELECT count(*) FROM depths)"), 0);
  StartServer();
  EXPECT_LT(WaitForReplica().received_bytes(), 2000);
}

TEST_F(Replication, RefusesWritesLeasesAndImagesWithTheirCause) {
  ImportViews("site", GenerateRoomViews(1, "1", "kitchen"));
  StartReplica();
  WaitForReplica();
  const std::string refusal = "this server is a read-only replica; send the request to " + address();
  EXPECT_THAT(RunOnReplica("bellhop map delete site --yes"), HasSubstr(refusal));
  EXPECT_ERROR(ConnectToReplica().ImportViews("site", Client::MakeViewSource(GenerateRoomViews(2, "1", "lab")), false),
               refusal);
  v1::UpdateLeaseRequest lease;
  lease.set_map("site");
  lease.mutable_lease()->set_lift("east");
  lease.mutable_lease()->set_robot("r1");
  lease.mutable_lease()->set_token("t");
  lease.mutable_lease()->set_state(v1::LEASE_STATE_WAITING);
  EXPECT_ERROR(ConnectToReplica().UpdateLease(lease), refusal);
  EXPECT_ERROR(ConnectToReplica().GetView("site", 1), "holds no images");
  replica_process.reset();
  EXPECT_THAT(RunShell("bellhop-server --db replica.db --listen 127.0.0.1:0").output,
              HasSubstr("expected --replica-of"));
  EXPECT_THAT(RunShell("bellhop-server --db replica.db verify --rebuild").output, HasSubstr("holds no images"));
  EXPECT_THAT(RunShell("bellhop-server --db \"$BELLHOP_STORE\" backup copy.db\n"
                       "bellhop-server --db copy.db --listen 127.0.0.1:0 --replica-of $BELLHOP_SERVER")
                  .output,
              HasSubstr("holds maps of its own"));
}

TEST_F(Replication, HoldsOnlyChosenMapsPublishedViewsAndConfirmedPanels) {
  ImportViews("site", GenerateRoomViews(1, "1", "kitchen"));
  ImportViews("other", GenerateRoomViews(2, "1", "office"));
  v1::ImportViewsRequest stage;
  stage.set_map("site");
  stage.set_stage(true);
  ThrowIfError(client().ImportViews(stage, Client::MakeViewSource(GenerateRoomViews(3, "2", "lab"))));
  for (const bool is_confirmed : {false, true}) {
    v1::PutPanelRequest request;
    request.set_map("site");
    v1::Panel& panel = *request.mutable_panel();
    for (const char* label : {"1", "2", "3", "4"}) {
      v1::Button& button = *panel.add_buttons();
      button.set_label(label);
      button.mutable_box()->set_y(50 * panel.buttons_size());
      button.mutable_box()->set_width(40);
      button.mutable_box()->set_height(40);
      button.mutable_press_pixel()->set_x(20);
      button.mutable_press_pixel()->set_y(button.box().y() + 20);
    }
    panel.set_lift(is_confirmed ? "east" : "west");
    panel.set_confirmed(is_confirmed);
    ThrowIfError(client().EditMap(&Client::Maps::PutPanel, request));
  }
  StartReplica({"--map", "site"});
  EXPECT_EQ(WaitForReplica().maps_size(), 1);
  EXPECT_EQ(QueryReplicaStore("SELECT count(*) FROM views"), 12);
  const auto panels = ValueOrThrow(ConnectToReplica().ListPanels("site")).panels();
  ASSERT_EQ(panels.size(), 1);
  EXPECT_EQ(panels[0].lift(), "east");
  const auto feed = v1::ReplicationService::NewStub(CreateChannel(address()));
  v1::ReadViewDataRequest request;
  request.add_items()->set_view_id(25);  // The first view of the draft.
  for (const int map_id : {1, 3}) {
    request.set_map_id(map_id);
    EXPECT_ERROR(CallUnaryMethod(*feed, &v1::ReplicationService::Stub::ReadViewData, request, std::chrono::seconds(30)),
                 "ABORTED");
  }
  ASSERT_EQ(RunShell("bellhop map publish site").exit_code, 0);
  EXPECT_EQ(WaitForReplica().maps(0).view_count(), 24);
}

TEST_F(Replication, SendsOnlyChangesAndErasesDeletedData) {
  ImportSiteMap();
  ImportViews("secret", GenerateRoomViews(5, "1", "vault"));
  StartReplica();
  const v1::ReplicaStatus before = WaitForReplica();
  ImportViews("site", {GenerateRoomViews(4, "1", "confidential")[0]});
  const v1::ReplicaStatus after = WaitForReplica();
  EXPECT_EQ(ValueOrThrow(ConnectToReplica().GetMap("site")).view_count(), 37);
  EXPECT_LT(after.received_bytes() + after.sent_bytes() - before.received_bytes() - before.sent_bytes(), 200'000);
  const std::string find_names = "cat replica.db* | grep -ac 'confidential\\|vault' || true";
  EXPECT_NE(RunShell(find_names).output, "0\n");
  ASSERT_EQ(RunShell("bellhop place delete site 1/confidential --yes; bellhop map delete secret --yes").exit_code, 0);
  WaitForReplica();
  EXPECT_EQ(WaitForReplica().maps_size(), 1);  // The second wait covers the erasure, which follows the switch.
  EXPECT_EQ(RunShell(find_names).output, "0\n");
  EXPECT_EQ(QueryReplicaStore("SELECT count(*) FROM features"), 36);
}

TEST_F(Replication, FollowsPrimaryWhoseStoreIsReplaced) {
  ImportViews("site", GenerateRoomViews(1, "1", "kitchen"));
  ImportViews("other", GenerateRoomViews(2, "1", "office"));
  StartReplica();
  WaitForReplica();
  ThrowIfError(ConnectToReplica().Localize(MakeLocalizeRequest(RenderView(GeneratePanorama(1), 30))));
  replica_process.reset();
  KillServer();
  ASSERT_EQ(RunShell("rm maps.db*").exit_code, 0);
  StartServer();
  ImportViews("other", {GenerateRoomViews(2, "1", "office")[0]});
  ImportViews("site", GenerateRoomViews(3, "2", "lab"));
  StartReplica();
  WaitForReplica();
  const std::string describe = "bellhop map views site; bellhop map views other; bellhop map show site";
  EXPECT_EQ(RunOnReplica(describe), RunShell(describe).output);
  const v1::LocalizeRequest query = MakeLocalizeRequest(RenderView(GeneratePanorama(3), 40));
  EXPECT_EQ(DiffResponses(ValueOrThrow(ConnectToReplica().Localize(query)), ValueOrThrow(client().Localize(query))),
            "");
}

TEST_F(Replication, CompactFormHalvesStoreAndKeepsPose) {
  const auto [views, query] = RenderMetricMap();
  ImportViews("site", {views.begin(), views.begin() + 8});
  StartReplica();
  WaitForReplica();
  replica_process.reset();
  const std::string mean_size =
      "SELECT avg(length(data) + length(landmarks)) FROM features JOIN geometry USING (view_id)";
  const int exact_bytes = QueryReplicaStore(mean_size);
  ImportViews("site", views);
  ValueOrThrow(replication::Replica::Open(temp_directory / "replica.db",
                                          ValueOrThrow(localization::Embedder::Load(GetDefaultModelDirectory())),
                                          {.primary_address = address(), .max_exact_view_count = 10}))
      ->WaitForFirstAttempt(std::chrono::seconds(60));
  EXPECT_LT(QueryReplicaStore(mean_size), exact_bytes / 2);
  StartReplica();
  EXPECT_TRUE(WaitForReplica().compact());
  const v1::PoseEstimate pose = ValueOrThrow(ConnectToReplica().Localize(query)).pose();
  EXPECT_NEAR(pose.map_from_camera().translation().x(), 2.9, 0.02);
  EXPECT_NEAR(pose.map_from_camera().translation().y(), 2.3, 0.02);
  EXPECT_GT(pose.inlier_count(), 0.9 * ValueOrThrow(client().Localize(query)).pose().inlier_count());
}

// Each round rolls the map back or forward by 48 views, and kills the replica or the primary while the replica follows.
TEST_F(Replication, KillDuringReplicationLeavesWholeVersion) {
  ImportViews("site", GenerateRoomViews(1, "1", "kitchen"));
  std::vector<v1::View> added_views;
  for (int seed = 2; seed < 6; ++seed)
    std::ranges::copy(GenerateRoomViews(seed, "2", absl::StrCat("room", seed)), std::back_inserter(added_views));
  ImportViews("site", added_views);
  ASSERT_EQ(RunShell("bellhop map retention site 10000").exit_code, 0);
  const std::string path = temp_directory / "replica.db";
  const auto embedder = ValueOrThrow(localization::Embedder::Load(GetDefaultModelDirectory()));
  StartReplica();
  int last_version_id = WaitForReplica().maps(0).version_id();
  replica_process.reset();
  std::map<int, int> view_counts = {{last_version_id, 60}};  // By version.
  std::mt19937 random(1);
  int interrupted_count = 0;
  for (int round = 0; round < GetKillCount(); ++round) {
    v1::RollBackMapRequest roll_back;
    roll_back.set_map("site");
    roll_back.set_version_id(view_counts[last_version_id] == 60 ? 1 : 2);
    const v1::Map primary_map = ValueOrThrow(client().EditMap(&Client::Maps::RollBackMap, roll_back));
    view_counts[primary_map.version_id()] = primary_map.view_count();
    StartReplica();
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 250));
    const bool kills_primary = round % 4 == 3;
    if (kills_primary) KillServer();
    const int served_version_id = ValueOrThrow(ConnectToReplica().GetMap("site")).version_id();
    replica_process->Terminate(SIGKILL);
    {
      // Its primary is a socket that does not exist, so this shows the store as it was left.
      const auto replica =
          ValueOrThrow(replication::Replica::Open(path, embedder, {.primary_address = "unix:" + path + ".none"}));
      const maps::MapSnapshotPtr map = ValueOrThrow(replica->repository()->registry().FindMap("site"));
      ASSERT_GE(map->version_id, served_version_id) << round;
      ASSERT_EQ(map->index.size(), view_counts.at(map->version_id)) << round;
      ASSERT_EQ(map->places.size(), map->index.size() / 12) << round;
      for (const auto& view : map->index.views())
        ASSERT_GT(replica->repository()->registry().GetFeatureSource()(*view)->size(), 0) << round;
      last_version_id = map->version_id;
    }
    interrupted_count += last_version_id != primary_map.version_id() ? 1 : 0;
    if (kills_primary) StartServer();
  }
  RecordProperty("interrupted_count", interrupted_count);
  StartReplica();
  WaitForReplica();
  EXPECT_EQ(RunOnReplica("bellhop map views site"), RunShell("bellhop map views site").output);
}

}  // namespace
}  // namespace bellhop::testing
