#include "server/lifts/lease_table.h"

#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "common/lifts/bank.h"
#include "common/util/names.h"

namespace bellhop::lifts {
namespace {

// A lease that has ended has the state LEFT if it was released or superseded, and kRevoked if it expired or was
// cleared.
constexpr v1::LeaseState kRevoked = v1::LEASE_STATE_UNSPECIFIED;

constexpr int64_t kLeaseTimeoutS = 15;
constexpr int64_t kBoardingTimeS = 15;  // How long a robot keeps its lobby after INSIDE is granted.
constexpr int64_t kOverdueTimeS = 300;
constexpr int64_t kMinQueueRenewalIntervalS = 2;  // Saves a write to the store for most polls of a queued robot.
constexpr int64_t kMaxRequestDelayS = 60;
constexpr int64_t kEndedLeaseRetentionS = 600;
constexpr size_t kMaxEndedLeaseCount = 256;
constexpr int kMaxActiveLeaseCount = 1000;

using CarNames = std::set<std::string>;

// A time in the future counts as past, so that a step of the clock cannot make a lease immortal.
int64_t GetAgeS(const google::protobuf::Timestamp& time, absl::Time now) {
  return std::abs(absl::ToUnixSeconds(now) - time.seconds());
}

bool IsInside(const v1::Lease& lease) { return lease.state() == v1::LEASE_STATE_INSIDE; }
bool IsWaiting(const v1::Lease& lease) { return lease.state() == v1::LEASE_STATE_WAITING; }
bool IsQueued(const v1::Lease& lease) { return lease.state() == v1::LEASE_STATE_QUEUED; }
bool IsActive(const v1::Lease& lease) { return IsInside(lease) || IsWaiting(lease) || IsQueued(lease); }

// A token that is used for several lifts has a lease on each.
bool HasSameHolder(const v1::Lease& a, const v1::Lease& b) {
  return a.robot() == b.robot() && a.token() == b.token() && a.lift() == b.lift();
}

bool IsOverdue(const v1::Lease& lease, absl::Time now) {
  return IsInside(lease) &&
         GetAgeS(lease.has_state_time() ? lease.state_time() : lease.update_time(), now) > kOverdueTimeS;
}

v1::Lease MakePublicLease(v1::Lease lease, absl::Time now) {
  lease.clear_token();
  lease.set_overdue(IsOverdue(lease, now));
  return lease;
}

// Revokes the leases that have expired, drops the ended ones that are too old or too many, and sorts the active ones
// by ticket, ahead of the others.
void ExpireLeases(std::vector<v1::Lease>& leases, absl::Time now) {
  for (v1::Lease& lease : leases) {
    if ((IsWaiting(lease) || IsQueued(lease)) && GetAgeS(lease.update_time(), now) > kLeaseTimeoutS)
      lease.set_state(kRevoked);
  }
  std::erase_if(leases, [&](const v1::Lease& lease) {
    return !IsActive(lease) && GetAgeS(lease.update_time(), now) > kEndedLeaseRetentionS;
  });
  std::ranges::stable_sort(leases, {}, [&](const v1::Lease& lease) {
    return std::pair(!IsActive(lease), IsActive(lease) ? lease.ticket() : GetAgeS(lease.update_time(), now));
  });
  leases.resize(std::min(leases.size(), std::ranges::count_if(leases, IsActive) + kMaxEndedLeaseCount));
}

// Returns whether `requested` was sent before the request that made `stored`, a lease with the same token.
bool IsOutOfOrder(const v1::Lease& requested, const v1::Lease& stored, absl::Time now) {
  const bool has_left = stored.state() == v1::LEASE_STATE_LEFT;
  if (requested.sequence() == 0)
    return has_left && IsInside(requested) && GetAgeS(stored.update_time(), now) <= kMaxRequestDelayS;
  return requested.sequence() < stored.sequence() || (requested.sequence() == stored.sequence() && has_left);
}

absl::Status ValidateLease(const v1::Lease& lease) {
  RETURN_IF_ERROR(CheckName("lease.lift", lease.lift()));
  RETURN_IF_ERROR(CheckName("lease.robot", lease.robot()));
  RETURN_IF_ERROR(CheckName("lease.token", lease.token()));
  RETURN_IF_ERROR(CheckOptionalName("lease.car", lease.car()));
  RETURN_IF_ERROR(CheckOptionalName("lease.from_level", lease.from_level()));
  RETURN_IF_ERROR(CheckOptionalName("lease.to_level", lease.to_level()));
  if (lease.sequence() < 0) return Invalid("lease.sequence: is ", lease.sequence(), "; expected 0 or more");
  if (!IsWaiting(lease) && !IsInside(lease) && lease.state() != v1::LEASE_STATE_LEFT) {
    return Invalid("lease.state: is ", static_cast<int>(lease.state()),
                   "; expected LEASE_STATE_WAITING, LEASE_STATE_INSIDE or LEASE_STATE_LEFT");
  }
  return absl::OkStatus();
}

bool Intersect(const CarNames& a, const CarNames& b) {
  return std::ranges::any_of(a, [&](const std::string& car) { return b.contains(car); });
}

// A maximum matching of robots to cars, by augmenting paths.
class CarAssignment {
 public:
  // Returns whether a robot that can take any of `cars` gets one, without taking that of a robot added earlier.
  bool AddRobot(const CarNames& cars) {
    CarNames visited;
    return Augment(cars, visited);
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): the depth is at most the number of cars.
  bool Augment(const CarNames& cars, CarNames& visited) {
    for (const std::string& car : cars) {
      if (!visited.insert(car).second) continue;
      const auto assigned = options_by_car_.find(car);
      if (assigned != options_by_car_.end() && !Augment(assigned->second, visited)) continue;
      options_by_car_[car] = cars;
      return true;
    }
    return false;
  }

  std::map<std::string, CarNames> options_by_car_;  // All cars that the robot assigned to each car could take.
};

// Answers which leases conflict. Leases are compared by their cars' names, so that editing a bank frees no car.
class LeaseConflicts {
 public:
  // `leases` must be ordered as ExpireLeases leaves them.
  LeaseConflicts(const std::vector<v1::Lease>& leases, std::span<const v1::Lift> banks, absl::Time now)
      : leases_(leases), banks_(banks), now_(now) {}

  const v1::Lift& GetBank(const std::string& lift_name) {
    const auto [entry, is_new] = banks_by_lift_name_.try_emplace(lift_name);
    if (is_new) entry->second = SelectBank(banks_, lift_name);
    return entry->second;
  }

  // Returns the cars that the robot of `lease` may be inside or, while it is in a lobby, may take.
  CarNames ListCars(const v1::Lease& lease) {
    const v1::Lift& bank = GetBank(lease.lift());
    if (IsInside(lease) && FindCar(bank, lease.car()) != nullptr) return {lease.car()};
    CarNames all_cars;
    CarNames serving_cars;
    for (const v1::Car& car : bank.cars()) {
      const auto serves = [&](const std::string& level) { return level.empty() || ServesLevel(bank, car, level); };
      all_cars.insert(car.name());
      if (serves(lease.from_level()) && serves(lease.to_level())) serving_cars.insert(car.name());
    }
    if (IsInside(lease) && !lease.car().empty()) all_cars.insert(lease.car());
    return IsInside(lease) || serving_cars.empty() ? all_cars : serving_cars;
  }

  // Returns the cars that robots other than that of `lease` may be inside.
  CarNames ListOccupiedCars(const v1::Lease& lease, bool only_overdue = false) {
    CarNames cars;
    for (const v1::Lease& other : leases_) {
      if (IsInside(other) && !HasSameHolder(other, lease) && (!only_overdue || IsOverdue(other, now_)))
        cars.merge(ListCars(other));
    }
    return cars;
  }

  // An unknown level may be any.
  bool ShareLobby(const v1::Lease& a, const v1::Lease& b) {
    return (a.from_level().empty() || b.from_level().empty() || a.from_level() == b.from_level()) &&
           GetBank(a.lift()).name() == GetBank(b.lift()).name();
  }

  // Returns the other robot whose turn it is in the lobby of `lease`, or null.
  const v1::Lease* FindLobbyHolder(const v1::Lease& lease) {
    const auto holder = std::ranges::find_if(leases_, [&](const v1::Lease& other) {
      const bool is_boarding =
          IsInside(other) && other.has_from_level() && GetAgeS(other.state_time(), now_) < kBoardingTimeS;
      return (IsWaiting(other) || is_boarding) && !HasSameHolder(other, lease) && ShareLobby(other, lease);
    });
    return holder != leases_.end() ? &*holder : nullptr;
  }

  // Returns the lease that prevents `lease` from getting a turn now, or null.
  const v1::Lease* FindTurnBlocker(const v1::Lease& lease) {
    if (const v1::Lease* holder = FindLobbyHolder(lease)) return holder;
    const std::vector<const v1::Lease*> predecessors = ListPredecessors(lease);
    const CarNames occupied_cars = ListOccupiedCars(lease);
    const auto list_free_cars = [&](const v1::Lease& candidate) {
      CarNames cars = ListCars(candidate);
      std::erase_if(cars, [&](const std::string& car) { return occupied_cars.contains(car); });
      return cars;
    };
    CarAssignment assignment;
    for (const v1::Lease* other : predecessors) {
      if (ShareLobby(*other, lease)) return other;
      assignment.AddRobot(list_free_cars(*other));
    }
    if (assignment.AddRobot(list_free_cars(lease))) return nullptr;
    const CarNames cars = ListCars(lease);
    const auto competitor = std::ranges::find_if(leases_, [&](const v1::Lease& other) {
      return IsActive(other) && !HasSameHolder(other, lease) && Intersect(ListCars(other), cars);
    });
    return competitor != leases_.end() ? &*competitor : nullptr;
  }

 private:
  // Returns the robots that have a turn, and then those with a lower ticket than `lease` that are first in a free
  // lobby. A robot that can only take cars in which others are stranded delays nobody.
  std::vector<const v1::Lease*> ListPredecessors(const v1::Lease& lease) {
    const CarNames overdue_cars = ListOccupiedCars(lease, /*only_overdue=*/true);
    std::vector<const v1::Lease*> predecessors;
    for (const v1::Lease& other : leases_) {
      if (IsWaiting(other) && !HasSameHolder(other, lease)) predecessors.push_back(&other);
    }
    for (const v1::Lease& other : leases_) {
      if (!IsQueued(other) || other.ticket() >= lease.ticket() || FindLobbyHolder(other) != nullptr) continue;
      const auto shares_lobby = [&](const v1::Lease* earlier) { return ShareLobby(*earlier, other); };
      if (std::ranges::none_of(predecessors, shares_lobby) && !std::ranges::includes(overdue_cars, ListCars(other)))
        predecessors.push_back(&other);
    }
    return predecessors;
  }

  const std::vector<v1::Lease>& leases_;
  const std::span<const v1::Lift> banks_;
  const absl::Time now_;
  std::map<std::string, v1::Lift> banks_by_lift_name_;
};

// What a request does to the table.
struct LeaseDecision {
  bool is_granted = false;
  std::optional<v1::Lease> next_lease;  // Replaces the robot's own. If unset, that stays as it is.
  const v1::Lease* blocker = nullptr;
  const v1::Lease* superseded_lease = nullptr;
};

// In both functions, `own` is the active lease with the token of `requested`, or null.
LeaseDecision DecideWaiting(v1::Lease requested, const v1::Lease* own, LeaseConflicts& conflicts, absl::Time now) {
  requested.clear_car();
  if (own != nullptr && IsInside(*own) && requested.sequence() <= own->sequence()) {
    // Only a higher sequence number shows that the robot has not entered the car after all.
    return {.is_granted = true, .next_lease = *own};
  }
  const v1::Lease* blocker = nullptr;
  if (own == nullptr || IsQueued(*own)) {
    blocker = conflicts.FindTurnBlocker(requested);
  } else if (IsInside(*own) && requested.has_from_level()) {
    blocker = conflicts.FindLobbyHolder(requested);
  }
  if (blocker == nullptr) return {.is_granted = true, .next_lease = std::move(requested)};
  const bool is_fresh = own != nullptr && IsQueued(*own) && own->sequence() == requested.sequence() &&
                        GetAgeS(own->update_time(), now) < kMinQueueRenewalIntervalS;
  if (!requested.has_from_level() || is_fresh) return {.blocker = blocker};
  requested.set_state(v1::LEASE_STATE_QUEUED);
  return {.next_lease = std::move(requested), .blocker = blocker};
}

LeaseDecision DecideInside(v1::Lease requested, const v1::Lease* own, const std::vector<v1::Lease>& leases,
                           LeaseConflicts& conflicts) {
  LeaseDecision decision;
  const v1::Lift& bank = conflicts.GetBank(requested.lift());
  // A robot that restarts inside the car has a new token, which supersedes its old one.
  const auto previous = std::ranges::find_if(leases, [&](const v1::Lease& other) {
    return own == nullptr && IsInside(other) && other.robot() == requested.robot() &&
           Intersect(conflicts.ListCars(other), conflicts.ListCars(requested));
  });
  if (previous != leases.end()) own = decision.superseded_lease = &*previous;
  if (requested.car().empty() && own != nullptr) requested.set_car(own->car());
  if (requested.car().empty() && bank.cars_size() == 1) requested.set_car(bank.cars(0).name());

  const CarNames cars = conflicts.ListCars(requested);
  const auto occupant = std::ranges::find_if(leases, [&](const v1::Lease& other) {
    return IsInside(other) && &other != own && Intersect(conflicts.ListCars(other), cars);
  });
  if (occupant != leases.end()) {
    decision.blocker = &*occupant;
  } else if (own == nullptr || IsQueued(*own)) {
    decision.blocker = conflicts.FindTurnBlocker(requested);
  }
  decision.is_granted = decision.blocker == nullptr;
  if (decision.is_granted) {
    decision.next_lease = std::move(requested);
  } else if (std::exchange(decision.superseded_lease, nullptr) == nullptr && own != nullptr) {
    *decision.next_lease.emplace(*own).mutable_update_time() = requested.update_time();
  }
  return decision;
}

LeaseDecision DecideRequest(v1::Lease requested, const v1::Lease* stored, const std::vector<v1::Lease>& leases,
                            LeaseConflicts& conflicts, absl::Time now) {
  const bool is_release = requested.state() == v1::LEASE_STATE_LEFT;
  if (stored == nullptr && is_release && requested.sequence() == 0) return {.is_granted = true};
  if (stored != nullptr && IsOutOfOrder(requested, *stored, now))
    return {.is_granted = is_release && stored->state() == v1::LEASE_STATE_LEFT};
  if (is_release) return {.is_granted = true, .next_lease = std::move(requested)};

  const v1::Lease* own = stored != nullptr && IsActive(*stored) ? stored : nullptr;
  int64_t max_ticket = 0;
  for (const v1::Lease& lease : leases) max_ticket = std::max(max_ticket, lease.ticket());
  requested.set_ticket(own != nullptr ? own->ticket() : max_ticket + 1);
  return IsInside(requested) ? DecideInside(std::move(requested), own, leases, conflicts)
                             : DecideWaiting(std::move(requested), own, conflicts, now);
}

}  // namespace

absl::StatusOr<v1::UpdateLeaseResponse> LeaseTable::UpdateLease(const v1::Lease& requested,
                                                                std::span<const v1::Lift> banks, absl::Time now) {
  RETURN_IF_ERROR(ValidateLease(requested));
  ExpireLeases(leases_, now);
  LeaseConflicts conflicts(leases_, banks, now);
  v1::UpdateLeaseResponse response;
  const v1::Lift& bank = *response.mutable_lift() = conflicts.GetBank(requested.lift());
  const auto found =
      std::ranges::find_if(leases_, [&](const v1::Lease& lease) { return HasSameHolder(lease, requested); });
  v1::Lease* stored = found != leases_.end() ? &*found : nullptr;
  if (IsInside(requested) && !requested.car().empty() && FindCar(bank, requested.car()) == nullptr &&
      (stored == nullptr || stored->car() != requested.car()))
    return Invalid("lease.car: lift '", requested.lift(), "' has no car '", requested.car(), "'");
  if (stored == nullptr && IsWaiting(requested) && std::ranges::count_if(leases_, IsActive) >= kMaxActiveLeaseCount)
    return absl::ResourceExhaustedError(absl::StrCat("the map is at its limit of ", kMaxActiveLeaseCount, " leases"));

  v1::Lease stamped = requested;
  stamped.clear_ticket();
  stamped.clear_overdue();
  stamped.mutable_update_time()->set_seconds(absl::ToUnixSeconds(now));
  stamped.mutable_update_time()->clear_nanos();
  *stamped.mutable_state_time() = stamped.update_time();
  LeaseDecision decision = DecideRequest(stamped, stored, leases_, conflicts, now);

  response.set_granted(decision.is_granted);
  if (decision.blocker != nullptr) *response.mutable_lease() = MakePublicLease(*decision.blocker, now);
  for (v1::Lease& lease : leases_) {
    if (&lease != decision.superseded_lease) continue;
    lease.set_state(v1::LEASE_STATE_LEFT);
    *lease.mutable_update_time() = stamped.update_time();
  }
  if (decision.next_lease) {
    if (stored != nullptr && stored->state() == decision.next_lease->state() && stored->has_state_time() &&
        stored->car() == decision.next_lease->car())
      *decision.next_lease->mutable_state_time() = stored->state_time();
    if (stored == nullptr) stored = &leases_.emplace_back();
    *stored = *std::move(decision.next_lease);
  }
  if (decision.is_granted && stored != nullptr && IsActive(*stored)) {
    // A holder that sends no sequence numbers repeats its request until the response has the requested state.
    *response.mutable_lease() = MakePublicLease(stored->state() == requested.state() ? *stored : stamped, now);
  }
  const auto holder = std::ranges::find_if(leases_, [&](const v1::Lease& lease) {
    return lease.lift() == requested.lift() && (IsInside(lease) || IsWaiting(lease));
  });
  if (!response.has_lease() && holder != leases_.end()) *response.mutable_lease() = MakePublicLease(*holder, now);
  if (stored != nullptr && IsQueued(*stored)) {
    response.set_queue_position(static_cast<int>(std::ranges::count_if(leases_, [&](const v1::Lease& other) {
      return IsQueued(other) && other.ticket() <= stored->ticket() && conflicts.ShareLobby(other, *stored);
    })));
  }
  for (const std::string& car : conflicts.ListOccupiedCars(requested)) {
    if (FindCar(bank, car) != nullptr) response.add_occupied_cars(car);
  }
  return response;
}

v1::ListLeasesResponse LeaseTable::ListLeases(absl::Time now) const {
  std::vector<v1::Lease> leases = leases_;
  ExpireLeases(leases, now);
  std::ranges::stable_sort(leases, {}, &v1::Lease::lift);
  v1::ListLeasesResponse response;
  for (const v1::Lease& lease : leases) {
    if (IsActive(lease))
      *(IsQueued(lease) ? response.add_queue() : response.add_leases()) = MakePublicLease(lease, now);
  }
  return response;
}

absl::Status LeaseTable::ClearLease(const std::string& lift_name, std::span<const v1::Lift> banks) {
  LeaseConflicts conflicts(leases_, banks, absl::InfinitePast());
  v1::Lease whole_lift;
  whole_lift.set_lift(lift_name);
  const CarNames cars = conflicts.ListCars(whole_lift);
  std::vector<v1::Lease*> selected;
  std::vector<std::string> occupied_cars;
  for (v1::Lease& lease : leases_) {
    const bool is_occupant =
        IsInside(lease) && (lease.lift() == lift_name || Intersect(conflicts.ListCars(lease), cars));
    if (is_occupant) occupied_cars.push_back(lease.car());
    if (is_occupant || (IsWaiting(lease) && lease.lift() == lift_name)) selected.push_back(&lease);
  }
  if (selected.empty()) return NotFound("lift: '", lift_name, "' has no lease");
  if (occupied_cars.size() > 1 && cars.size() > 1) {
    return FailedPrecondition("lift: robots are inside the cars ", absl::StrJoin(occupied_cars, ", "), " of '",
                              lift_name, "'; expected the name of one car");
  }
  for (v1::Lease* lease : selected) {
    if (IsInside(*lease) || occupied_cars.empty()) lease->set_state(kRevoked);
  }
  return absl::OkStatus();
}

bool LeaseTable::IsReleased(const v1::Lease& lease) const {
  return std::ranges::any_of(leases_, [&](const v1::Lease& stored) {
    return HasSameHolder(stored, lease) && stored.state() == v1::LEASE_STATE_LEFT;
  });
}

}  // namespace bellhop::lifts
