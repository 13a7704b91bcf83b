#include "tests/support/server_fixture.h"

#include <csignal>
#include <random>

#include "absl/strings/str_replace.h"
#include "db/connection.h"
#include "imaging/decode.h"

namespace bellhop::testing {

std::string CreateTestStore(const TempDirectory& directory) {
  const char* url = std::getenv("BELLHOP_TEST_POSTGRES");
  if (url == nullptr) return directory / "maps.db";
  const std::string database_name = absl::StrCat("test", std::random_device()());
  db::ConnectPostgres(url)->ExecuteScript("CREATE DATABASE " + database_name);
  return absl::StrReplaceAll(url, {{"/postgres?", "/" + database_name + "?"}});
}

void ServerFixture::StartServer(std::vector<std::string> flags) {
  server_.reset();
  flags.insert(flags.end(), {"--db", store_, "--listen", address_, "--masking", "off"});
  server_ = ValueOrThrow(ServerProcess::Start("bellhop-server", flags));
  address_ = server_->address();
  if (client_ == nullptr)
    client_ = std::make_unique<Client>(address_, ClientOptions{.retry_timeout = std::chrono::seconds(20)});
  ThrowIfError(client_->ListMaps());  // Blocks until the channel is connected.
}

void ServerFixture::KillServer() { server_->Terminate(SIGKILL); }

v1::ImportViewsResponse ServerFixture::ImportViews(const std::string& map, const std::vector<v1::View>& views,
                                                   bool thin) const {
  return ValueOrThrow(client_->ImportViews(map, Client::MakeViewSource(views), thin));
}

void ServerFixture::ImportSiteMap() const {
  ImportViews("site", GenerateRoomViews(1, "1", "kitchen"));
  ImportViews("site", GenerateRoomViews(2, "1", "office"));
  ImportViews("site", GenerateRoomViews(3, "2", "lab"));
}

v1::LocalizeRequest ServerFixture::MakeLocalizeRequest(const cv::Mat& image, const std::string& method) {
  v1::LocalizeRequest request;
  request.set_map("site");
  request.set_method(method);
  request.mutable_image()->set_data(EncodeJpeg(image, 80));
  return request;
}

v1::ParsePanelRequest ServerFixture::MakeParsePanelRequest(const cv::Mat& image) {
  v1::ParsePanelRequest request;
  request.mutable_image()->set_data(EncodeJpeg(image));
  return request;
}

ShellResult ServerFixture::RunShell(const std::string& script) const {
  const std::string script_path = temp_directory / "script.sh";
  const std::string output_path = temp_directory / "output.txt";
  ThrowIfError(WriteFile(script_path, absl::StrCat("set -e -o pipefail\ncd \"$(dirname \"$0\")\"\nexport PATH='",
                                                   GetExecutableDirectory().string(), "':$PATH BELLHOP_SERVER=",
                                                   address_, " HOME=$PWD BELLHOP_STORE='", store_, "'\n", script)));
  const std::string command = absl::StrCat("bash '", script_path, "' >'", output_path, "' 2>&1");
  const int wait_status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {WEXITSTATUS(wait_status), ValueOrThrow(ReadFile(output_path))};
}

}  // namespace bellhop::testing
