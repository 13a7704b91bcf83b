// `bellhop-server`: stores maps and serves perception requests.
#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <opencv2/core/utility.hpp>
#include <opencv2/core/utils/logger.hpp>

#include "common/util/process.h"
#include "common/util/program.h"
#include "db/database.h"
#include "imaging/threads.h"
#include "server/maps/map_copy.h"
#include "server/maps/store_verification.h"
#include "server/server_builder.h"

namespace bellhop {
namespace {

// Must be called before any thread starts.
void ConfigureProcess(bool is_replica) {
  BlockTerminationSignals();
  std::signal(SIGXFSZ, SIG_IGN);  // Exceeding a file size limit fails the write instead of terminating the process.
  std::signal(SIGPIPE, SIG_IGN);
  // Each frame briefly allocates a few megabytes. Returning them to the kernel costs more than processing the frame.
  constexpr int kMmapThresholdBytes = 16 << 20;
  constexpr int kTrimThresholdBytes = 64 << 20;
  mallopt(M_MMAP_THRESHOLD, kMmapThresholdBytes);
  mallopt(M_TRIM_THRESHOLD, kTrimThresholdBytes);
  if (is_replica) mallopt(M_ARENA_MAX, 1);  // It serves one robot, whose memory is scarce.
  if (rlimit file_limit{}; getrlimit(RLIMIT_NOFILE, &file_limit) == 0) {  // Each robot needs a socket.
    file_limit.rlim_cur = file_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &file_limit);
  }
}

absl::Status RunServer(const ServerOptions& options) {
  ConfigureProcess(/*is_replica=*/!options.replica_of.empty());
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, ServerBuilder(options).BuildAndStart());
  server->PrintAddresses();
  WaitForTermination();
  return absl::OkStatus();
}

absl::Status CopyStore(const std::string& source_address, const std::string& destination_address) {
  ASSIGN_OR_RETURN(const auto source, db::Database::OpenReadOnly(source_address));
  return source->CopyTo(destination_address);
}

absl::Status RunVerifyCommand(const ServerOptions& options, bool rebuild, bool allow_downgrade) {
  ASSIGN_OR_RETURN(const localization::Embedder embedder, localization::Embedder::Load(options.model_directory));
  // Fails for a missing file, which RebuildDerivedData would create.
  RETURN_IF_ERROR(db::Database::OpenReadOnly(options.database_address).status());
  if (rebuild) RETURN_IF_ERROR(maps::RebuildDerivedData(options.database_address, embedder, allow_downgrade));
  ASSIGN_OR_RETURN(const maps::VerificationReport report, maps::VerifyStore(options.database_address, embedder));
  for (const std::string& error : report.source_data_errors) std::cout << error << "\n";
  for (const std::string& error : report.derived_data_errors) std::cout << error << "\n";
  if (!report.source_data_errors.empty())
    return absl::DataLossError("the store is corrupt; restore a backup, or delete the listed views");
  if (!report.derived_data_errors.empty())
    return absl::DataLossError("only derived data is corrupt; stop the server, and run `verify --rebuild`");
  std::cout << "no damage\n";
  return absl::OkStatus();
}

absl::Status RunCommand(CLI::App& app, const std::function<void()>& parse_flags) {
  constexpr int kMaxWorkerCount = 1024;
  ServerOptions options{.worker_count = cv::getNumberOfCPUs()};
  std::string other_store_address;
  std::string map_name;
  bool rebuild = false;
  bool allow_downgrade = false;
  app.fallthrough()->require_subcommand(0, 1)->option_defaults()->always_capture_default();
  app.add_option("--db", options.database_address, "An SQLite file, created if it is new, or a postgresql:// URL")
      ->envname("BELLHOP_DB");
  app.add_option("--listen", options.listen_address, "HOST:PORT; port 0 selects a free port");
  app.add_option("--http", options.http_address, "HOST:PORT for the console and /metrics");
  app.add_option("--credentials", options.credentials_directory,
                 "A directory from `bellhop access`; required beyond loopback");
  app.add_option("--models", options.model_directory, "The directory of network weights")
      ->check(CLI::ExistingDirectory);
  app.add_option("--workers", options.worker_count, "The number of worker threads")
      ->check(CLI::Range(1, kMaxWorkerCount));
  CLI::Option* replica_of =
      app.add_option("--replica-of", options.replica_of,
                     "HOST:PORT of a server whose maps this one copies, without their images, and serves read-only");
  app.add_option("--map", options.replica_maps, "A map that the replica holds; may be repeated. By default, all")
      ->needs(replica_of)
      ->allow_extra_args(false)
      ->default_str("");
  app.add_option("--masking", options.mask_people, "Whether to mask people on maps that have no setting of their own")
      ->type_name("on|off")
      ->default_str("on")
      ->envname("BELLHOP_MASKING");
  CLI::App* backup = app.add_subcommand("backup", "Copy the store; a server may be using it");
  backup->add_option("TO", other_store_address, "A new file, or an empty database")->required();
  CLI::App* restore = app.add_subcommand("restore", "Restore a backup into --db, which must be new or empty");
  restore->add_option("FROM", other_store_address, "A file or a database")->required();
  CLI::App* copy = app.add_subcommand("copy", "Copy one map into another store, which may contain other maps");
  copy->add_option("MAP", map_name, "The map's name")->required();
  copy->add_option("TO", other_store_address, "A file that no server has open, or a database")->required();
  CLI::App* verify = app.add_subcommand("verify", "Check the store for corruption");
  verify->add_flag("--rebuild", rebuild,
                   "First recompute all derived data from the images; the server must be stopped");
  verify
      ->add_flag("--downgrade", allow_downgrade,
                 "Rebuild even without the weights or the release that the store has used")
      ->needs("--rebuild");
  parse_flags();

  DisableThreadPools();
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  if (backup->parsed()) return CopyStore(options.database_address, other_store_address);
  if (restore->parsed()) return CopyStore(other_store_address, options.database_address);
  if (copy->parsed()) {
    ASSIGN_OR_RETURN(localization::Embedder embedder, localization::Embedder::Load(options.model_directory));
    return maps::CopyMap(map_name, options.database_address, other_store_address, std::move(embedder));
  }
  return verify->parsed() ? RunVerifyCommand(options, rebuild, allow_downgrade) : RunServer(options);
}

}  // namespace
}  // namespace bellhop

int main(int argc, char** argv) {
  return bellhop::RunProgram("bellhop-server", "Stores maps, localizes images and reads lift panels.", argc, argv,
                             bellhop::RunCommand);
}
