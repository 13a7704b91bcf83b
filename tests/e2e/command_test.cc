#include <nlohmann/json.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/videoio.hpp>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/files.h"
#include "db/migrations.h"
#include "tests/support/server_fixture.h"

namespace bellhop::testing {
namespace {

using Command = ServerFixture;
using ::testing::HasSubstr;

TEST_F(Command, ImportsLocalizesDrawsAndEvaluates) {
  std::string manifest = "image,level,place,heading_deg,x,y\n";
  for (const v1::View& view : GenerateRoomViews(1, "", "a")) {
    ThrowIfError(WriteFile(temp_directory / (view.name() + ".jpg"), view.image().data()));
    absl::StrAppend(&manifest, view.name(), ".jpg,G,=1+1 <b>,", view.name().substr(2), ",2.5,-1\n");
  }
  ThrowIfError(WriteFile(temp_directory / "map.csv", manifest));
  ASSERT_THAT(RunShell("bellhop map import site map.csv").output,
              HasSubstr("site: 12 views added, 0 already there, 0 thinned"));
  EXPECT_EQ(
      nlohmann::json::parse(
          RunShell("bellhop map import site map.csv >/dev/null; bellhop map show site --json").output)["view_count"],
      12);

  const std::vector<std::string> lines =
      absl::StrSplit(RunShell("bellhop localize --map site --json --track --draw out a-30.jpg a-60.jpg").output, '\n',
                     absl::SkipEmpty());
  ASSERT_EQ(lines.size(), 2U);
  const auto response = nlohmann::json::parse(lines[1]);
  EXPECT_EQ(response["image"], "a-60.jpg");
  EXPECT_EQ(response["outcome"], "OUTCOME_LOCALIZED");
  EXPECT_EQ(response["candidates"][0]["view_name"], "a-60.jpg");
  EXPECT_NEAR(response["candidates"][0]["position"]["x"].get<double>(), 2.5, 0.2);  // The lens is unknown.
  EXPECT_EQ(cv::imread(temp_directory / "out/a-60.drawn.jpg").size(), cv::Size(1280, 480));
  EXPECT_EQ(nlohmann::json::parse(RunShell("bellhop eval places --map site map.csv --json").output)["top1"], 100);
  EXPECT_THAT(RunShell("bellhop map graph site").output, HasSubstr("G/=1+1 &lt;b&gt; (12 views)"));

  ASSERT_EQ(RunShell("bellhop map export site copy; bellhop map import twin copy/map.csv").exit_code, 0);
  EXPECT_THAT(ValueOrThrow(ReadFile(temp_directory / "copy/map.csv")), HasSubstr(",'=1+1 <b>,"));
  const auto list_views = [&](const std::string& map) {
    return RunShell("bellhop map views " + map + " --json | sed 's/\"id\":\"[0-9]*\"//'").output;
  };
  EXPECT_EQ(list_views("twin"), list_views("site"));
}

class StoreFormat : public ServerFixture, public ::testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(AllVersions, StoreFormat,
                         ::testing::Range(1, 1 + static_cast<int>(db::GetMigrations().size())));

TEST_P(StoreFormat, ReleasedDatabaseOpensWithAllData) {
  KillServer();
  ASSERT_EQ(
      RunShell(absl::StrCat("rm maps.db*; gzip -dc " BELLHOP_SOURCE "/tests/db/format-", GetParam(), ".db.gz >maps.db"))
          .exit_code,
      0);
  StartServer();
  const std::vector<v1::View> views = ValueOrThrow(client().ListViews("old"));
  ASSERT_EQ(views.size(), 2U);
  v1::LocalizeRequest query;
  query.set_map("old");
  *query.mutable_image() = ValueOrThrow(client().GetView("old", views[0].id())).image();
  const v1::Candidate top_candidate = ValueOrThrow(client().Localize(query)).candidates(0);
  EXPECT_EQ(std::tuple(top_candidate.level(), top_candidate.place(), std::lround(10 * top_candidate.position().x())),
            std::tuple("1", "kitchen", 15));
  EXPECT_EQ(ValueOrThrow(client().ListPanels("old")).panels(0).buttons_size(), 16);
  // Format 1 had no lifts.
  EXPECT_EQ(RunShell(GetParam() == 1 ? "bellhop lift stops old east cellar=b1 1 2>warnings" : "bellhop lift stops old")
                .output,
            "LIFT  LEVEL   BUTTON\neast  cellar  B1\neast  1       1\n");
  // The migrated map is version 1, and its images are recognized in an export.
  const std::string original_places = RunShell("bellhop map show old").output;
  EXPECT_THAT(RunShell("bellhop map export old copy; bellhop map import old copy").output,
              HasSubstr("2 already there"));
  EXPECT_THAT(
      RunShell("bellhop place delete old 1/kitchen --yes; bellhop map rollback old 1 --yes; bellhop map show old")
          .output,
      ::testing::EndsWith(original_places));
}

TEST_F(Command, ImportsVideo) {
  cv::VideoWriter video(temp_directory / "walk.avi", cv::VideoWriter::fourcc('M', 'J', 'P', 'G'), 6, {480, 360});
  for (int frame = 0; frame < 40; ++frame) video.write(RenderCorridorFrame(1, std::min(frame, 20)));
  video.release();
  EXPECT_THAT(RunShell("bellhop map import site walk.avi --level 2").output,
              HasSubstr("site: 11 views added, 0 already there, 9 thinned"));
  EXPECT_EQ(ValueOrThrow(client().Localize(MakeLocalizeRequest(RenderCorridorFrame(1, 9)))).candidates(0).level(), "2");
}

TEST_F(Command, ErrorsExitNonZeroWithTheirCause) {
  ThrowIfError(WriteFile(temp_directory / "bad.csv", "image\nmissing.jpg\n"));
  for (const auto& [command, expected_message] :
       std::map<std::string, std::string>{{"bellhop map import site bad.csv", "bad.csv: row 2"},
                                          {"bellhop panel bad.csv", "bad.csv: image: is not a JPEG"},
                                          {"bellhop map show site", "there is no map 'site'"},
                                          {"bellhop-server --db other.db --listen 0.0.0.0:1", "TLS"},
                                          {"bellhop-server --db maps.db --listen 127.0.0.1:0", "another server"},
                                          {"bellhop-server --db other.db --listen $BELLHOP_SERVER", "port in use"}}) {
    const ShellResult outcome = RunShell(command);
    EXPECT_NE(outcome.exit_code, 0);
    EXPECT_THAT(outcome.output, HasSubstr(expected_message));
  }
}

TEST_F(Command, AgentAndCliLinkNoLargeLibraries) {
  const ShellResult libraries =
      RunShell("ldd $(command -v bellhop-agent) $(command -v bellhop) | awk '{print $1}' | grep '^lib'");
  EXPECT_THAT(
      libraries.output,
      ::testing::AllOf(HasSubstr("grpc"), ::testing::Not(::testing::ContainsRegex("opencv|onnx|mujoco|sqlite"))));
}

// Runs the demo, then runs every grpcurl command in its output and in the manual against the demo's map.
TEST_F(Command, DemoAndDocumentedGrpcurlCommandsSucceed) {
  const ShellResult demo = RunShell("bellhop-sim demo --speed 4");
  ASSERT_EQ(demo.exit_code, 0) << demo.output;
  const auto server = ValueOrThrow(
      ServerProcess::Start("bellhop-server", {"--db", temp_directory / "demo-out/demo.db", "--listen", "127.0.0.1:0"}));
  std::string text = demo.output + ValueOrThrow(ReadFile(BELLHOP_SOURCE "/README.md"));
  for (const auto& page : std::filesystem::directory_iterator(BELLHOP_SOURCE "/docs")) {
    if (page.path().extension() == ".md") text += ValueOrThrow(ReadFile(page));
  }
  int command_count = 0;
  for (const std::string_view line : absl::StrSplit(
           absl::StrReplaceAll(text, {{"|\n", "|"}, {"\\\n", ""}, {kDefaultServer, server->address()}}), '\n')) {
    if (line.find("grpcurl -plaintext") == std::string_view::npos) continue;
    const ShellResult outcome = RunShell(std::string(line));
    EXPECT_EQ(outcome.exit_code, 0) << line << "\n" << outcome.output;
    EXPECT_THAT(outcome.output,
                ::testing::ContainsRegex("bellhop.v1|SERVING|OUTCOME_LOCALIZED|press_pixel|view_count|servers|^\\{\\}"))
        << line;
    ++command_count;
  }
  EXPECT_GE(command_count, 8);
}

TEST_F(Command, MicromambaIsDownloadedVerifiedAndCached) {
  const ShellResult outcome = RunShell(R"sh(
    source )sh" BELLHOP_SOURCE R"sh(/cmake/environment.sh
    mkdir release tools
    for tool in curl uname sed mkdir sha256sum cut chmod mv rm; do ln -s "$(command -v $tool)" tools; done
    program=release/micromamba-linux-$(uname -m | sed s/x86_64/64/)
    printf '#!/bin/sh\nmkdir .env; echo "ran $1"\n' >$program
    echo forged >$program.sha256
    echo 'dependencies: []' >environment.yml
    PATH=$PWD/tools BELLHOP_MICROMAMBA_RELEASE=file://$PWD/release
    ensure_environment .env environment.yml || echo refused
    sha256sum $program >$program.sha256
    ensure_environment .env environment.yml
    rm -r release
    ensure_environment .env environment.yml
    echo kept)sh");
  EXPECT_THAT(outcome.output, ::testing::ContainsRegex("checksum.\nrefused\n.*ran create\nkept\n"));
}

}  // namespace
}  // namespace bellhop::testing
