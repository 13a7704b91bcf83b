#include "server/lifts/lease_table.h"

#include <random>

#include "tests/support/assertions.h"
#include "tests/support/value_or_throw.h"

namespace bellhop::testing {
namespace {

constexpr v1::LeaseState kWaiting = v1::LEASE_STATE_WAITING;
constexpr v1::LeaseState kInside = v1::LEASE_STATE_INSIDE;
constexpr v1::LeaseState kLeft = v1::LEASE_STATE_LEFT;

// The bank "main", whose robots send increasing sequence numbers.
class BankLeases : public ::testing::Test {
 protected:
  void SetCars(const std::vector<std::string>& names) {
    bank.set_name("main");
    bank.clear_cars();
    for (const std::string& name : names) bank.add_cars()->set_name(name);
  }

  v1::Lease MakeLease(const std::string& robot, v1::LeaseState state, const std::string& from_level,
                      const std::string& car = "") {
    v1::Lease lease;
    lease.set_lift("main");
    lease.set_robot(robot);
    lease.set_token("token");
    lease.set_state(state);
    lease.set_sequence(++sequence_);
    lease.set_from_level(from_level);
    lease.set_car(car);
    return lease;
  }

  v1::UpdateLeaseResponse SendLease(const v1::Lease& lease) {
    return ValueOrThrow(table.UpdateLease(lease, {&bank, 1}, absl::FromUnixSeconds(time_s)));
  }

  bool RequestLease(const std::string& robot, v1::LeaseState state, const std::string& from_level,
                    const std::string& car = "") {
    return SendLease(MakeLease(robot, state, from_level, car)).granted();
  }

  v1::Lift bank;
  lifts::LeaseTable table;
  int64_t time_s = 0;

 private:
  int64_t sequence_ = 0;
};

TEST_F(BankLeases, LobbyIsServedInOrderOfArrival) {
  SetCars({"A", "B", "C"});
  EXPECT_TRUE(RequestLease("a", kWaiting, "1"));
  EXPECT_EQ(SendLease(MakeLease("b", kWaiting, "1")).queue_position(), 1);
  EXPECT_EQ(SendLease(MakeLease("c", kWaiting, "1")).queue_position(), 2);
  EXPECT_TRUE(RequestLease("d", kWaiting, "2"));
  EXPECT_FALSE(RequestLease("c", kInside, "1", "C"));
  EXPECT_TRUE(RequestLease("a", kInside, "1", "B"));
  time_s = 10;
  for (const char* robot : {"c", "b"}) EXPECT_FALSE(RequestLease(robot, kWaiting, "1")) << "a is still boarding";
  time_s = 16;
  EXPECT_FALSE(RequestLease("c", kWaiting, "1"));
  EXPECT_TRUE(RequestLease("b", kWaiting, "1"));
  const v1::UpdateLeaseResponse refusal = SendLease(MakeLease("b", kInside, "1", "B"));
  EXPECT_FALSE(refusal.granted());
  EXPECT_EQ(refusal.lease().robot(), "a");
  EXPECT_THAT(refusal.occupied_cars(), ::testing::ElementsAre("B"));
  // Robot a failed to board after its lobby had passed on, so it is next.
  EXPECT_EQ(SendLease(MakeLease("a", kWaiting, "1")).queue_position(), 1);
  EXPECT_TRUE(RequestLease("b", kInside, "1", "B"));
}

TEST_F(BankLeases, SilentRobotLosesItsQueuePositionButNotItsCar) {
  SetCars({});
  EXPECT_TRUE(RequestLease("a", kInside, "1"));
  EXPECT_FALSE(RequestLease("b", kWaiting, "2"));
  time_s = 1000;
  EXPECT_FALSE(RequestLease("c", kWaiting, "3"));
  const v1::ListLeasesResponse listed = table.ListLeases(absl::FromUnixSeconds(time_s));
  ASSERT_EQ(listed.leases_size(), 1);
  EXPECT_TRUE(listed.leases(0).overdue());
  ASSERT_EQ(listed.queue_size(), 1);
  EXPECT_TRUE(RequestLease("a", kLeft, "1"));
  EXPECT_FALSE(RequestLease("b", kWaiting, "2"));
  EXPECT_TRUE(RequestLease("c", kWaiting, "3"));
}

TEST_F(BankLeases, OnlyCarsThatServeBothLevelsCount) {
  SetCars({"A", "B"});
  for (const char* level : {"1", "2"}) bank.mutable_cars(1)->add_levels(level);
  EXPECT_TRUE(RequestLease("a", kInside, "1", "A"));
  time_s = 20;
  v1::Lease to_basement = MakeLease("b", kWaiting, "1");
  to_basement.set_to_level("B1");
  EXPECT_FALSE(SendLease(to_basement).granted());
  EXPECT_TRUE(RequestLease("c", kWaiting, "2"));
  // Once robot a counts as stranded, robot b no longer holds up its lobby.
  time_s = 290;
  SendLease(to_basement);
  EXPECT_FALSE(RequestLease("d", kWaiting, "1"));
  time_s = 301;
  EXPECT_TRUE(RequestLease("d", kWaiting, "1"));
}

TEST_F(BankLeases, RestartedAgentKeepsItsCarButANamesakeInALobbyDoesNotTakeIt) {
  SetCars({"A", "B"});
  EXPECT_TRUE(RequestLease("a", kInside, "1", "B"));
  const auto make_other_token_lease = [&](const char* token, v1::LeaseState state, const char* car) {
    v1::Lease lease = MakeLease("a", state, "2", car);
    lease.set_token(token);
    return lease;
  };
  EXPECT_TRUE(SendLease(make_other_token_lease("namesake", kWaiting, "")).granted());
  EXPECT_FALSE(SendLease(make_other_token_lease("namesake", kInside, "B")).granted());
  const v1::UpdateLeaseResponse response = SendLease(make_other_token_lease("restarted", kInside, ""));
  EXPECT_TRUE(response.granted());
  EXPECT_EQ(response.lease().car(), "B");
}

TEST_F(BankLeases, EditingABankFreesNoCar) {
  SetCars({});
  EXPECT_TRUE(RequestLease("a", kInside, "1"));
  SetCars({"A", "B"});
  EXPECT_FALSE(RequestLease("b", kInside, "2", "A"));
  EXPECT_TRUE(RequestLease("a", kInside, "1", "B"));
  bank.set_name("renamed");
  v1::Lease lease = MakeLease("b", kInside, "2");
  lease.set_lift("B");
  EXPECT_FALSE(SendLease(lease).granted());
}

TEST_F(BankLeases, ClearingNeedsACarIfSeveralAreHeld) {
  SetCars({"A", "B"});
  EXPECT_TRUE(RequestLease("a", kInside, "1", "A"));
  EXPECT_TRUE(RequestLease("b", kInside, "2", "B"));
  EXPECT_ERROR(table.ClearLease("main", {&bank, 1}), "expected the name of one car");
  ThrowIfError(table.ClearLease("B", {&bank, 1}));
  EXPECT_FALSE(RequestLease("c", kInside, "3", "A"));
  EXPECT_TRUE(RequestLease("c", kInside, "3", "B"));
  EXPECT_ERROR(table.UpdateLease(MakeLease("d", kInside, "4", "Z"), {&bank, 1}, absl::UnixEpoch()), "no car 'Z'");
}

// Six robots ride without pause. A tenth of the requests arrive up to 20 s late, a tenth of the responses are lost, a
// fifth of the boardings fail, and no robot sends anything from inside a car.
TEST_F(BankLeases, NeverPutTwoRobotsInOneCarAndStarveNone) {
  struct Rider {
    v1::Lease request;
    int64_t start_time_s = 0;
    int64_t next_request_time_s = 0;
    std::string physical_car;
    int ride_count = 0;
  };
  for (int seed = 0; seed < 6; ++seed) {
    const std::vector<std::string> cars =
        seed % 2 == 0 ? std::vector<std::string>{"A", "B", "C"} : std::vector<std::string>{"A"};
    SetCars(cars);
    table = lifts::LeaseTable();
    std::mt19937 random(seed);
    std::vector<Rider> riders(6);
    std::multimap<int64_t, v1::Lease> delayed_requests;
    const auto set_state = [&](Rider& rider, v1::LeaseState state, const std::string& car = "") {
      rider.request.set_state(state);
      rider.request.set_car(car);
      rider.request.set_sequence(rider.request.sequence() + 1);
    };
    const auto start_ride = [&](Rider& rider) {
      rider.request = MakeLease(absl::StrCat(&rider - riders.data()), kWaiting, absl::StrCat(random() % 3));
      rider.request.set_token(absl::StrCat(rider.ride_count));
      rider.start_time_s = time_s;
    };
    time_s = 0;
    for (Rider& rider : riders) start_ride(rider);
    for (; time_s < 1500; ++time_s) {
      while (const auto delayed = delayed_requests.extract(time_s)) SendLease(delayed.mapped());
      for (Rider& rider : riders) {
        ASSERT_LT(time_s - rider.start_time_s, 600) << "seed " << seed;
        if (time_s < rider.next_request_time_s) continue;
        rider.physical_car.clear();
        if (random() % 10 == 0) {
          delayed_requests.emplace(time_s + 1 + random() % 20, rider.request);
          continue;
        }
        if (!SendLease(rider.request).granted()) {
          if (rider.request.state() == kInside) set_state(rider, kWaiting);
        } else if (random() % 10 == 0) {
          continue;
        } else if (rider.request.state() == kLeft) {
          ++rider.ride_count;
          start_ride(rider);
        } else if (rider.request.state() == kWaiting) {
          if (random() % 8 == 0) set_state(rider, kInside, cars[random() % cars.size()]);
        } else if (random() % 5 == 0) {
          set_state(rider, kWaiting);
        } else {
          ASSERT_EQ(std::ranges::count(riders, rider.request.car(), &Rider::physical_car), 0) << "seed " << seed;
          rider.physical_car = rider.request.car();
          rider.next_request_time_s = time_s + 20 + random() % 40;
          set_state(rider, kLeft);
        }
      }
    }
    const auto [slowest, fastest] = std::ranges::minmax(riders, {}, &Rider::ride_count);
    EXPECT_GE(slowest.ride_count, 2 * std::ssize(cars)) << "seed " << seed;
    EXPECT_LT(fastest.ride_count, 2 * slowest.ride_count) << "seed " << seed;
  }
}

}  // namespace
}  // namespace bellhop::testing
