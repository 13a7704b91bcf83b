// Assembles a complete server, for `bellhop-server` and for tests.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "common/files.h"

namespace bellhop {

// Each field corresponds to the flag in its comment, which errors name.
struct ServerOptions {
  std::string database_address = "bellhop.db";     // --db: an SQLite file or a postgresql:// URL.
  std::string listen_address = "127.0.0.1:50051";  // --listen: HOST:PORT for gRPC. Port 0 selects a free port.
  std::string http_address;                        // --http: HOST:PORT for the console and /metrics. Empty disables it.
  std::string credentials_directory;               // --credentials. Empty disables TLS, and allows only loopback.
  std::string model_directory = GetDefaultModelDirectory();  // --models.
  int worker_count = 1;                                      // --workers: the size of the thread pool; at least 1.
  std::string replica_of;                 // --replica-of: the primary's address. Empty makes this server a primary.
  std::vector<std::string> replica_maps;  // --map: the maps that a replica holds. Empty selects all.
  bool mask_people = true;                // --masking: the default of the maps that have no setting of their own.
  // Has no flag. The time by which leases expire, so that a simulator can supply its own. It must be thread-safe.
  std::function<absl::Time()> lease_clock = absl::Now;
};

// A running server. The destructor stops it.
class Server {
 public:
  ~Server();

  // HOST:PORT of the gRPC listener, with the port that was bound.
  const std::string& address() const;

  // Prints the gRPC address and, if it is enabled, the console's URL on stdout.
  void PrintAddresses() const;

 private:
  friend class ServerBuilder;
  struct Components;
  explicit Server(std::unique_ptr<Components> components);

  std::unique_ptr<Components> components_;
};

// Changes no process-wide state, so one process can run several servers.
class ServerBuilder {
 public:
  explicit ServerBuilder(ServerOptions options) : options_(std::move(options)) {}

  // Validates the options, loads the networks and maps, and only then opens the ports. Fails with INVALID_ARGUMENT for
  // an invalid address, with UNAVAILABLE if a port is in use, and as maps::MapRepository::Open does.
  absl::StatusOr<std::unique_ptr<Server>> BuildAndStart() const;

 private:
  ServerOptions options_;
};

}  // namespace bellhop
