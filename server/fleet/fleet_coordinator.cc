#include "server/fleet/fleet_coordinator.h"

#include <google/protobuf/util/time_util.h>
#include <unistd.h>

#include <climits>
#include <random>

#include "absl/log/log.h"
#include "absl/time/clock.h"

namespace bellhop::fleet {
namespace {

using google::protobuf::util::TimeUtil;
using StateKind = db::FleetStore::StateKind;

std::string GenerateId() {
  std::random_device random;
  return absl::StrCat(absl::Hex(random(), absl::kZeroPad8), absl::Hex(random(), absl::kZeroPad8));
}

v1::FleetServer DescribeLiveServer(const std::string& name) {
  v1::FleetServer server;
  server.set_name(name);
  *server.mutable_update_time() = TimeUtil::NanosecondsToTimestamp(absl::GetCurrentTimeNanos());
  server.set_live(true);
  return server;
}

// Combines two servers' records of one robot. Its frames and its status may go to different servers.
void MergeRobot(v1::Robot other, v1::Robot& robot) {
  if (other.last_contact_time() > robot.last_contact_time()) std::swap(other, robot);
  if (other.has_status() && !robot.has_status()) robot.mutable_status()->Swap(other.mutable_status());
  if (other.last_seen_time() > robot.last_seen_time()) {
    robot.set_map(other.map());
    *robot.mutable_last_seen() = other.last_seen();
    *robot.mutable_last_seen_time() = other.last_seen_time();
    robot.set_min_frame_interval_s(other.min_frame_interval_s());
    robot.clear_pose();
    if (other.has_pose()) *robot.mutable_pose() = other.pose();
  }
  robot.set_connected(robot.connected() || other.connected());
  robot.mutable_confirmed_stop_ids()->MergeFrom(other.confirmed_stop_ids());
}

}  // namespace

FleetCoordinator::FleetCoordinator(FleetRegistry& registry, db::FleetStore store,
                                   const FleetCoordinatorOptions& options)
    : registry_(registry), store_(store), options_(options), server_id_(GenerateId()) {}

void FleetCoordinator::Start(const std::string& listen_address) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  const std::scoped_lock lock(mutex_);
  server_name_ = host.data() + listen_address.substr(listen_address.rfind(':'));
  if (store_.IsShared())
    exchange_thread_ = std::jthread([this](const std::stop_token& stop_token) { RunExchangeLoop(stop_token); });
}

bool FleetCoordinator::IsLive(const Peer& peer) const {
  return absl::Now() - peer.change_time < options_.liveness_timeout;
}

v1::ListRobotsResponse FleetCoordinator::ListRobots() const {
  v1::ListRobotsResponse response;
  std::map<std::string, v1::Robot> robots;
  std::map<std::string, v1::FleetServer> servers;
  const auto add_server = [&](const v1::FleetServer& server, const auto& server_robots) {
    // A server that has restarted has two states under one name.
    if (v1::FleetServer& listed = servers[server.name()];
        !listed.live() && (server.live() || server.update_time() > listed.update_time()))
      listed = server;
    for (v1::Robot robot : server_robots) {
      robot.set_server(server.name());
      robot.set_connected(robot.connected() && server.live());
      if (const auto [it, is_new] = robots.try_emplace(robot.name()); is_new) {
        it->second = std::move(robot);
      } else {
        MergeRobot(std::move(robot), it->second);
      }
    }
  };
  const v1::ListRobotsResponse local = registry_.ListRobots();
  {
    const std::scoped_lock lock(mutex_);
    add_server(DescribeLiveServer(server_name_), local.robots());
    for (const auto& [id, peer] : peers_) {
      v1::FleetServer server = peer.robots.server();
      server.set_live(IsLive(peer));
      add_server(server, peer.robots.robots());
    }
  }
  for (auto& [name, robot] : robots) *response.add_robots() = std::move(robot);
  for (auto& [name, server] : servers) *response.add_servers() = std::move(server);
  return response;
}

void FleetCoordinator::UpdateActiveStops() {
  active_stop_ids_ = own_stop_ids_;
  for (const auto& [id, peer] : peers_) {
    if (IsLive(peer)) active_stop_ids_.insert(peer.requested_stop_ids.begin(), peer.requested_stop_ids.end());
  }
  registry_.SetActiveStops(active_stop_ids_);
}

v1::StopRobotsResponse FleetCoordinator::GetStopProgress(const std::string& stop_id) const {
  v1::StopRobotsResponse response;
  {
    const std::scoped_lock lock(mutex_);
    response.set_store_error(store_status_.message());
    for (const auto& [id, peer] : peers_) {
      if (IsLive(peer) && std::ranges::count(peer.robots.active_stop_ids(), stop_id) == 0)
        response.add_unconfirmed_servers(peer.robots.server().name());
    }
  }
  v1::ListRobotsResponse fleet = ListRobots();
  for (v1::Robot& robot : *fleet.mutable_robots()) {
    if (std::ranges::count(robot.confirmed_stop_ids(), stop_id) > 0) {
      response.add_confirmed(robot.name());
    } else {
      *response.add_unconfirmed() = std::move(robot);
    }
  }
  return response;
}

// The stop stays active if the caller disconnects.
absl::StatusOr<v1::StopRobotsResponse> FleetCoordinator::StopRobots(const v1::StopRobotsRequest& request) {
  constexpr absl::Duration kProgressPollInterval = absl::Milliseconds(50);
  const double max_timeout_s = absl::ToDoubleSeconds(options_.max_stop_timeout);
  if (request.has_timeout_s() && !(request.timeout_s() > 0 && request.timeout_s() <= max_timeout_s))
    return Invalid("timeout_s: is ", request.timeout_s(), "; expected more than 0, and at most ", max_timeout_s);
  const absl::Time start_time = absl::Now();
  const absl::Time deadline =
      start_time + (request.has_timeout_s() ? absl::Seconds(request.timeout_s()) : options_.default_stop_timeout);
  const std::string stop_id = GenerateId();
  std::unique_lock lock(mutex_);
  own_stop_ids_.insert(stop_id);
  UpdateActiveStops();
  stop_requested_.notify_one();
  v1::StopRobotsResponse response;
  bool knows_peers = false;
  do {
    lock.unlock();
    absl::SleepFor(kProgressPollInterval);
    lock.lock();
    knows_peers = !store_.IsShared() || last_exchange_time_ > start_time;
    lock.unlock();
    response = GetStopProgress(stop_id);
    lock.lock();
  } while (absl::Now() < deadline &&
           !(knows_peers && response.unconfirmed().empty() && response.unconfirmed_servers().empty()));
  own_stop_ids_.erase(stop_id);
  UpdateActiveStops();
  if (!knows_peers && response.store_error().empty()) response.set_store_error("the store did not respond in time");
  return response;
}

void FleetCoordinator::RunExchangeLoop(const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  while (!stop_token.stop_requested()) {
    const absl::Time start_time = absl::Now();
    const std::set<std::string> own_stop_ids = own_stop_ids_;
    lock.unlock();
    absl::Status status = ExchangeStops();
    lock.lock();
    UpdateActiveStops();
    if (status.ok() &&
        (!active_stop_ids_.empty() || start_time - last_exchange_time_ >= options_.robot_exchange_interval)) {
      lock.unlock();
      status = ExchangeRobots();
      lock.lock();
      if (status.ok()) last_exchange_time_ = start_time;
    }
    LOG_IF(WARNING, !status.ok() && store_status_.ok())
        << "cannot exchange robots with the other servers: " << status.message();
    store_status_ = status;
    stop_requested_.wait_for(lock, stop_token, absl::ToChronoMilliseconds(options_.stop_poll_interval),
                             [&] { return own_stop_ids_ != own_stop_ids; });
  }
}

absl::Status FleetCoordinator::ExchangeStops() {
  std::unique_lock lock(mutex_);
  const std::set<std::string> own_stop_ids = own_stop_ids_;
  lock.unlock();
  if (own_stop_ids != written_stop_ids_) {
    v1::FleetServerState state;
    state.mutable_active_stop_ids()->Assign(own_stop_ids.begin(), own_stop_ids.end());
    written_stop_ids_.reset();  // A failed write may have been committed.
    RETURN_IF_ERROR(store_.PutServerState(server_id_, StateKind::kStops, state));
    written_stop_ids_ = own_stop_ids;
  }
  ASSIGN_OR_RETURN(auto states, store_.ListServerStates(StateKind::kStops));
  lock.lock();
  for (auto& [id, peer] : peers_) {
    const auto& stop_ids = states[id].active_stop_ids();
    peer.requested_stop_ids.assign(stop_ids.begin(), stop_ids.end());
  }
  return absl::OkStatus();
}

absl::Status FleetCoordinator::ExchangeRobots() {
  v1::FleetServerState own_state;
  std::unique_lock lock(mutex_);
  *own_state.mutable_server() = DescribeLiveServer(server_name_);
  own_state.mutable_active_stop_ids()->Assign(active_stop_ids_.begin(), active_stop_ids_.end());
  lock.unlock();
  own_state.mutable_robots()->Swap(registry_.ListRobots().mutable_robots());
  RETURN_IF_ERROR(store_.PutServerState(server_id_, StateKind::kRobots, own_state));
  ASSIGN_OR_RETURN(auto states, store_.ListServerStates(StateKind::kRobots));
  states.erase(server_id_);

  std::vector<std::string> expired_ids;
  lock.lock();
  std::erase_if(peers_, [&](const auto& peer) { return !states.contains(peer.first); });
  for (auto& [id, state] : states) {
    const auto [it, is_new] = peers_.try_emplace(id);
    Peer& peer = it->second;
    const google::protobuf::Timestamp& update_time = state.server().update_time();
    if (is_new) {
      peer.change_time = std::min(absl::Now(), absl::FromUnixSeconds(update_time.seconds()));
    } else if (update_time != peer.robots.server().update_time()) {
      peer.change_time = absl::Now();
    }
    peer.robots = std::move(state);
    if (absl::Now() - peer.change_time > options_.retention) expired_ids.push_back(id);
  }
  lock.unlock();
  for (const std::string& id : expired_ids) RETURN_IF_ERROR(store_.DeleteServerStates(id));
  return absl::OkStatus();
}

}  // namespace bellhop::fleet
