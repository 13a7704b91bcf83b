#pragma once

#include "client/client.h"
#include "common/util/process.h"
#include "tests/support/assertions.h"
#include "tests/support/images.h"

namespace bellhop::testing {

// Returns a value for --db: the path of a SQLite file in `directory`. If BELLHOP_TEST_POSTGRES is set to the URL of a
// database named "postgres", creates a new database on that server instead, and returns its URL.
std::string CreateTestStore(const TempDirectory& directory);

// Returns how often a test kills a process: BELLHOP_KILL_COUNT times, or else 200 times if BELLHOP_STRESS is set.
inline int GetKillCount() {
  if (const char* count = std::getenv("BELLHOP_KILL_COUNT")) return std::stoi(count);
  return std::getenv("BELLHOP_STRESS") != nullptr ? 200 : 8;
}

struct ShellResult {
  int exit_code;
  std::string output;  // Stdout and stderr, interleaved.
};

// Runs a real bellhop-server on a free loopback port, with an empty store. Methods throw on an error.
class ServerFixture : public ::testing::Test {
 protected:
  ServerFixture() { StartServer(); }

  // Stops the server if it is running, and starts it with the additional `flags` on the same store and port.
  void StartServer(std::vector<std::string> flags = {});
  // Sends SIGKILL to the server, and waits for it to exit.
  void KillServer();

  const std::string& store() const { return store_; }  // The value of --db.
  pid_t pid() const { return server_->pid(); }
  const Client& client() const { return *client_; }
  const std::string& address() const { return address_; }

  // Imports `views` into `map`. With `thin`, the server drops near-duplicate frames.
  v1::ImportViewsResponse ImportViews(const std::string& map, const std::vector<v1::View>& views,
                                      bool thin = false) const;
  // Imports the map "site": "kitchen" (seed 1) and "office" (seed 2) on level "1", and "lab" (seed 3) on level "2".
  void ImportSiteMap() const;

  // Returns a request for the map "site". An empty `method` selects the server's default.
  static v1::LocalizeRequest MakeLocalizeRequest(const cv::Mat& image, const std::string& method = "");
  static v1::ParsePanelRequest MakeParsePanelRequest(const cv::Mat& image);

  // Runs `script` with `bash -e -o pipefail` in `temp_directory`. Bellhop's programs are on PATH, and BELLHOP_SERVER
  // and BELLHOP_STORE are set.
  ShellResult RunShell(const std::string& script) const;

  TempDirectory temp_directory;  // NOLINT(misc-non-private-member-variables-in-classes)

 private:
  std::string store_ = CreateTestStore(temp_directory);
  std::string address_ = "127.0.0.1:0";
  std::unique_ptr<ServerProcess> server_;
  std::unique_ptr<Client> client_;
};

}  // namespace bellhop::testing
