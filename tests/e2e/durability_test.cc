#include <SQLiteCpp/SQLiteCpp.h>

#include <sys/wait.h>

#include <csignal>
#include <random>
#include <thread>

#include "server/maps/map_repository.h"
#include "server/maps/store_verification.h"
#include "tests/support/server_fixture.h"

namespace bellhop::testing {
namespace {

using Durability = ServerFixture;
using ::testing::HasSubstr;

// Alternates imports, which retrain the model, with renames until a call fails. Adds each successful write to
// `acknowledged`.
void WriteUntilFailure(const Client& client, const std::vector<v1::View>& views, int round,
                       std::set<std::string>& acknowledged) {
  for (int step = 0;; ++step) {
    const std::string name = absl::StrCat(round, "-", step);
    std::optional view = views[step % views.size()];
    view->set_name(name);
    view->set_place(name);
    if (!client
             .ImportViews(
                 "site", [&] { return std::exchange(view, std::nullopt); }, false,
                 [&](int) { acknowledged.insert("view " + name); })
             .ok())
      return;
    v1::RenamePlaceRequest rename;
    rename.set_map("site");
    rename.mutable_place()->set_name(name);
    rename.mutable_new_key()->set_name(name + " renamed");
    if (!client.EditMap(&Client::Maps::RenamePlace, rename).ok()) return;
    acknowledged.insert("place " + name + " renamed");
  }
}

TEST_F(Durability, KillDuringWritesLosesNoAcknowledgedChange) {
  const std::vector<v1::View> views = GenerateRoomViews(1, "", "");
  std::mt19937 random(1);
  std::set<std::string> acknowledged;
  for (int round = 0; round < GetKillCount(); ++round) {
    {
      const Client writer(address());
      const std::jthread writer_thread([&] { WriteUntilFailure(writer, views, round, acknowledged); });
      std::this_thread::sleep_for(std::chrono::milliseconds(20 + random() % 200));
      KillServer();
    }
    StartServer();
    if (acknowledged.empty()) continue;
    std::set<std::string> stored;
    for (const v1::View& view : ValueOrThrow(client().ListViews("site")))
      stored.insert({"view " + view.name(), "place " + view.place()});
    ASSERT_TRUE(std::ranges::includes(stored, acknowledged)) << round;
  }
  EXPECT_EQ(RunShell("bellhop-server verify --db \"$BELLHOP_STORE\"").output, "no damage\n");
}

TEST_F(Durability, KillDuringPublishOrRollbackLeavesWholeVersion) {
  ImportViews("site", GenerateRoomViews(1, "1", "kitchen"));
  std::vector<v1::View> staged_views = GenerateRoomViews(1, "1", "galley");  // Relabels half of the kitchen.
  staged_views.resize(6);
  for (v1::View& view : staged_views) view.set_name("kitchen" + view.name().substr(view.name().find('-')));
  staged_views.push_back(GenerateRoomViews(2, "1", "office")[0]);
  v1::ImportViewsRequest stage;
  stage.set_map("site");
  stage.set_stage(true);
  v1::PublishDraftRequest publish;
  publish.set_map("site");
  v1::RollBackMapRequest roll_back;
  roll_back.set_map("site");
  roll_back.set_version_id(1);
  ASSERT_EQ(RunShell("bellhop map retention site 10000").exit_code, 0);
  std::mt19937 random(1);
  int acknowledged_version_id = 0;
  for (int round = 0; round < GetKillCount(); ++round) {
    {
      const Client writer(address(), {.retry_timeout = {}});
      const auto record_version = [&](const absl::StatusOr<v1::Map>& map) {
        if (map.ok()) acknowledged_version_id = map->version_id();
        return map.ok();
      };
      ThrowIfError(writer.EditMap(&Client::Maps::RollBackMap, roll_back));
      ThrowIfError(writer.ImportViews(stage, Client::MakeViewSource(staged_views)));
      const std::jthread writer_thread([&] {
        if (record_version(writer.EditMap(&Client::Maps::PublishDraft, publish)))
          record_version(writer.EditMap(&Client::Maps::RollBackMap, roll_back));
      });
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 80));
      KillServer();
    }
    StartServer();
    std::map<std::string, int> view_counts;
    for (const v1::Place& place : ValueOrThrow(client().ListPlaces("site")))
      view_counts[place.key().name()] = place.view_count();
    using Counts = decltype(view_counts);
    ASSERT_THAT(view_counts,
                ::testing::AnyOf(Counts{{"kitchen", 12}}, Counts{{"galley", 6}, {"kitchen", 6}, {"office", 1}}));
    ASSERT_GE(ValueOrThrow(client().GetMap("site")).version_id(), acknowledged_version_id);
  }
}

TEST(Migrations, KillDuringMigrationLeavesCompleteStore) {
  const TempDirectory temp_directory;
  const std::string file = temp_directory / "maps.db";
  std::mt19937 random(1);
  for (int round = 0; round < GetKillCount(); ++round) {
    const std::string unpack_command =
        absl::StrCat("rm -f '", file, "'*; gzip -dc '" BELLHOP_SOURCE "/tests/db/format-1.db.gz' >'", file, "'");
    ASSERT_EQ(std::system(unpack_command.c_str()), 0);  // NOLINT(bugprone-command-processor)
    // An old descriptor version also forces descriptor extraction.
    SQLite::Database(file, SQLite::OPEN_READWRITE).exec("UPDATE descriptors SET recipe = '0/gradients'");
    const pid_t child_pid = fork();
    if (child_pid == 0) _exit(maps::MapRepository::Open(file, {}).ok() ? 0 : 1);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 40'000));
    kill(child_pid, SIGKILL);
    waitpid(child_pid, nullptr, 0);
    EXPECT_EQ(ValueOrThrow(ValueOrThrow(maps::MapRepository::Open(file, {}))->registry().FindMap("old"))->index.size(),
              2);
    EXPECT_THAT(ValueOrThrow(maps::VerifyStore(file, {})).source_data_errors, ::testing::IsEmpty());
  }
}

TEST_F(Durability, DeletionsCanBeUndoneUntilTheyArePurged) {
  std::vector<v1::View> tour = GenerateRoomViews(1, "1", "kitchen");
  std::ranges::copy(GenerateRoomViews(2, "1", "office"), std::back_inserter(tour));
  for (v1::View& view : tour) view.set_tour("walk");
  ImportViews("site", tour);
  const auto describe_map = [&] { return RunShell("bellhop map show site; bellhop map views site").output; };
  const std::string original_description = describe_map();
  const std::string newest_id_argument = " $(bellhop deleted list | awk 'NR == 2 {print $1}')";
  ASSERT_EQ(
      RunShell(
          "bellhop view delete site 3 --yes; bellhop place delete site 1/office --yes; bellhop map delete site --yes")
          .exit_code,
      0);
  StartServer();
  EXPECT_THAT(RunShell("bellhop deleted undo $(bellhop deleted list | awk 'NR == 3 {print $1}')").output,
              HasSubstr("its map is deleted too"));
  for (int i = 0; i < 3; ++i) ASSERT_EQ(RunShell("bellhop deleted undo" + newest_id_argument).output, "");
  EXPECT_EQ(describe_map(), original_description);
  EXPECT_EQ(
      ValueOrThrow(client().Localize(MakeLocalizeRequest(RenderView(GeneratePanorama(2), 10)))).candidates(0).place(),
      "office");
  EXPECT_THAT(RunShell("bellhop map history site").output,
              ::testing::ContainsRegex("local +DeleteView map: \"site\" view_id: 3"));
  EXPECT_THAT(RunShell("bellhop view delete site 3 --yes; id=" + newest_id_argument.substr(1) +
                       "; bellhop deleted purge $id; bellhop deleted undo $id")
                  .output,
              HasSubstr("there is no deletion"));
}

TEST_F(Durability, RestoresOnlineBackupWithoutOverwriting) {
  ImportSiteMap();
  const ShellResult result = RunShell(R"sh(
    bellhop-server backup --db "$BELLHOP_STORE" copy.db
    bellhop-server restore --db restored.db copy.db
    stat -c %a copy.db restored.db
    bellhop-server verify --db restored.db
    bellhop-server restore --db "$BELLHOP_STORE" copy.db)sh");
  EXPECT_THAT(result.output, ::testing::ContainsRegex("^600\n600\nno damage\n.*never overwritten"));
  const auto restored_server = ValueOrThrow(
      ServerProcess::Start("bellhop-server", {"--db", temp_directory / "restored.db", "--listen", "127.0.0.1:0"}));
  EXPECT_EQ(RunShell("bellhop map views site --server " + restored_server->address()).output,
            RunShell("bellhop map views site").output);
}

using SqliteFile = ServerFixture;

TEST_F(SqliteFile, VerifyDetectsCorruptionAndRebuildsDerivedData) {
  ImportSiteMap();
  KillServer();
  const auto corrupt_store = [&](const char* sql) {
    SQLite::Database(temp_directory / "maps.db", SQLite::OPEN_READWRITE).exec(sql);
  };
  corrupt_store("UPDATE descriptors SET data = x'00' WHERE view_id = 2; DELETE FROM features WHERE view_id = 5");
  EXPECT_THAT(RunShell("bellhop-server verify --db maps.db").output,
              ::testing::ContainsRegex("view 2 .*view 5 .*--rebuild"));
  EXPECT_THAT(RunShell("bellhop-server verify --db maps.db --rebuild").output, HasSubstr("no damage"));
  corrupt_store("UPDATE images SET data = (SELECT data FROM images WHERE view_id = 1) WHERE view_id = 7");
  EXPECT_THAT(RunShell("bellhop-server verify --db maps.db").output, HasSubstr("the image of view 7 is corrupt"));
  EXPECT_THAT(RunShell("bellhop-server --db maps.db copy site other.db").output, HasSubstr("view 7 is corrupt"));
  EXPECT_THAT(RunShell("dd if=/dev/zero of=maps.db bs=16k seek=30 count=60 conv=notrunc status=none; bellhop-server "
                       "verify --db maps.db")
                  .output,
              HasSubstr("the store is corrupt"));
}

TEST_F(SqliteFile, PurgeErasesImageFromDisk) {
  std::vector<v1::View> views = GenerateRoomViews(1, "1", "kitchen");
  for (int i = 0; i < 5000; ++i) views[0].mutable_image()->mutable_data()->append("confidential");
  ImportViews("site", views);
  const auto find_files_with_marker = [&](const std::string& script) {
    return RunShell(script + "; grep -l confidential maps.db*").output;
  };
  EXPECT_THAT(find_files_with_marker("bellhop view delete site 1 --yes"), HasSubstr("maps.db"));
  EXPECT_EQ(find_files_with_marker("bellhop deleted purge 2"), "");
}

TEST_F(SqliteFile, ServesReadOnlyFileWithoutModifyingIt) {
  ImportSiteMap();
  ASSERT_EQ(RunShell("bellhop-server backup --db maps.db copy.db").exit_code, 0);
  KillServer();
  ASSERT_EQ(RunShell("rm maps.db*; cp copy.db maps.db; chmod 400 maps.db").exit_code, 0);
  StartServer();
  const v1::LocalizeRequest query = MakeLocalizeRequest(RenderView(GeneratePanorama(3), 10));
  for (int i = 0; i < 100; ++i) ASSERT_EQ(ValueOrThrow(client().Localize(query)).candidates(0).place(), "lab");
  EXPECT_THAT(RunShell("bellhop map delete site --yes").output, HasSubstr("read-only"));
  EXPECT_EQ(RunShell("cmp maps.db copy.db; ls maps.db*").output, "maps.db\n");
}

TEST_F(SqliteFile, ImportsAndExportsMapLargerThanMessageLimit) {
  std::vector<v1::View> views = GenerateRoomViews(1, "1", "kitchen");
  for (v1::View& view : views) view.mutable_image()->mutable_data()->append(9 << 20, '\0');
  EXPECT_EQ(ImportViews("site", views).added(), 12);
  size_t exported_bytes = 0;
  ThrowIfError(client().ExportViews("site", [&](const v1::View& view) {
    exported_bytes += view.image().data().size();
    return absl::OkStatus();
  }));
  EXPECT_GT(exported_bytes, size_t{kMaxMessageBytes});
}

}  // namespace
}  // namespace bellhop::testing
