#pragma once

#include <string>

#include "client/client.h"
#include "robot_agent/config/ros2_options.h"
#include "robot_agent/model/robot_model.h"

namespace bellhop::agent {

// The key `replica`: true, false or HOST:PORT.
struct ReplicaConfig {
  bool is_managed = false;  // The agent runs the replica's process.
  std::string address;      // Of a replica that something else runs.

  bool IsEnabled() const { return is_managed || !address.empty(); }
};

// The agent's configuration. robot_agent/agent.yaml and ros2.yaml document each key.
struct Config {
  std::string robot = "robot";
  std::string server = kDefaultServer;
  std::string listen = kDefaultAgent;
  std::string simulator = "127.0.0.1:50053";
  std::string map;
  ReplicaConfig replica;
  double idle_rate_hz = 2;
  std::string log_directory;  // The key `log_folder`.
  Credentials credentials;    // ParseConfig sets only its directory.
  bool enable_motion = true;
  RobotModelOptions robot_model;
  std::optional<Ros2Options> ros2;  // If unset, the hardware is the simulator.
};

// Returns the directory of the replica that the agent runs.
inline std::filesystem::path GetReplicaDirectory(const Config& config) {
  return std::filesystem::path(config.log_directory) / "replica";
}

// Parses YAML text. Returns InvalidArgument, with the line number and the key, for an unknown key or an invalid value.
absl::StatusOr<Config> ParseConfig(const std::string& yaml);

// Parses `config_file`, resolves its relative paths against its directory, and loads its credentials.
absl::StatusOr<Config> LoadConfig(const std::filesystem::path& config_file);

}  // namespace bellhop::agent
