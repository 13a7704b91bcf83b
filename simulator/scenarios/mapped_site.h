#pragma once

#include "client/client.h"
#include "robot_agent/tasks/ride_task.h"
#include "server/lifts/lease_table.h"
#include "simulator/harness/agent_harness.h"
#include "simulator/harness/restartable_server.h"

namespace bellhop::sim {

// A generated building, a temporary map of it on a server, and the state of the current trial in it. The destructor
// purges the map.
class MappedSite {
 public:
  // Generates a world from `random`, and surveys it into a uniquely named map on the server at `server_address`. If its
  // cars have no network, starts a replica of that map in a child process. Returns the error of World::Create or of a
  // server.
  static absl::StatusOr<std::unique_ptr<MappedSite>> Create(const std::string& server_address, BuildingLayout layout,
                                                            std::mt19937& random,
                                                            const WorldOptions& world_options = {});
  ~MappedSite();

  // Starts a trial that depends on no earlier one: replaces site(), and ends all leases. There is no world() then.
  // Returns the generator, seeded with `trial_seed`, from which the site was drawn.
  std::mt19937 ResetSite(uint32_t trial_seed);
  // Adds a robot to site(). Returns the error of World::Create.
  absl::StatusOr<std::unique_ptr<World>> CreateWorld(const std::mt19937& random);
  // Does both, and makes the result world().
  absl::Status ResetWorld(uint32_t trial_seed);

  // Returns an agent in `world` that uses this site's server, replica and leases. The leases follow the server's rules,
  // but expire in simulated time. If `log_directory` is not empty, the agent stores its decisions there.
  absl::StatusOr<std::unique_ptr<AgentHarness>> CreateHarness(World& world, uint32_t seed,
                                                              const std::string& log_directory = "");

  // Returns a request for a ride from the level `origin_index` to another random level.
  v1::RideRequest SampleRideRequest(int origin_index, std::mt19937& random) const;
  // Teleports the robot of world() to the landing of a random level, and returns a request for a ride from there.
  // Requires an operating lift.
  v1::RideRequest PrepareRide(std::mt19937& random);
  // Teleports the robot of world() to the landing of `level_index`, as soon as passengers leave room there.
  void MoveRobotToLanding(int level_index);

  // Returns a task for the agent of `harness`, not yet started, with a new lease token.
  std::shared_ptr<agent::RideTask> CreateRideTask(AgentHarness& harness, const v1::RideRequest& request,
                                                  const std::string& robot_name = "robot");
  // Ends the leases of `robot_name`, as an operator would after fetching it from a car.
  void ClearLeases(const std::string& robot_name);

  World& world() { return *world_; }
  Site& site() { return *site_; }
  const Client& client() const { return client_; }
  const std::string& map() const { return map_; }
  RestartableServer* replica() { return replica_.get(); }  // Null if there is none.

 private:
  MappedSite(const std::string& server_address, WorldOptions world_options);
  absl::Status StartReplica();

  std::string server_address_;
  WorldOptions world_options_;
  Client client_;
  std::string map_;
  std::shared_ptr<const SiteLayout> layout_;
  std::vector<v1::Lift> banks_;  // As the server resolves them.
  std::unique_ptr<RestartableServer> replica_;

  std::shared_ptr<Site> site_;
  std::unique_ptr<World> world_;
  lifts::LeaseTable leases_;
  int ride_count_ = 0;
};

}  // namespace bellhop::sim
