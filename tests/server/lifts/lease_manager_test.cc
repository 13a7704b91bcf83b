#include "server/lifts/lease_manager.h"

#include <future>

#include "server/maps/edit_requests.h"
#include "server/maps/map_repository.h"
#include "tests/support/server_fixture.h"

namespace bellhop::testing {
namespace {

class Leases : public ::testing::Test {
 protected:
  Leases() {
    ReopenStore();
    v1::CreateMapRequest request;
    request.set_map("site");
    ThrowIfError(maps::CreateMap(repository_->editor(), {}, request));
  }

  void ReopenStore() {
    repository_.reset();
    repository_ = ValueOrThrow(maps::MapRepository::Open(store_address_, {}));
  }

  // Returns whether the lease on lift "east" is granted at time `now_s`.
  bool RequestLease(int64_t now_s, const std::string& robot, const std::string& token, v1::LeaseState state,
                    int64_t sequence = 0, const std::string& map = "site") {
    v1::UpdateLeaseRequest request;
    request.set_map(map);
    request.mutable_lease()->set_sequence(sequence);
    request.mutable_lease()->set_lift("east");
    request.mutable_lease()->set_robot(robot);
    request.mutable_lease()->set_token(token);
    request.mutable_lease()->set_state(state);
    const v1::UpdateLeaseResponse response = ValueOrThrow(MakeLeaseManager(now_s).UpdateLease(request));
    EXPECT_EQ(response.lease().token(), "");
    if (response.granted() && state != v1::LEASE_STATE_LEFT) {
      EXPECT_EQ(response.lease().state(), state);
    }
    return response.granted();
  }

  absl::Status ClearLease() {
    v1::ClearLeaseRequest request;
    request.set_map("site");
    request.set_lift("east");
    return MakeLeaseManager(0).ClearLease(request);
  }

  maps::MapEditor& editor() { return repository_->editor(); }

 private:
  lifts::LeaseManager MakeLeaseManager(int64_t now_s) {
    return {repository_->registry(), db::LeaseStore(repository_->database()),
            [now_s] { return absl::FromUnixSeconds(now_s); }};
  }

  TempDirectory temp_directory_;
  std::string store_address_ = CreateTestStore(temp_directory_);
  std::unique_ptr<maps::MapRepository> repository_;
};

TEST_F(Leases, WaitingLeaseBlocksOtherRobotsUntilTimeout) {
  EXPECT_TRUE(RequestLease(0, "a", "1", v1::LEASE_STATE_WAITING));
  EXPECT_TRUE(RequestLease(10, "a", "1", v1::LEASE_STATE_WAITING));
  EXPECT_FALSE(RequestLease(20, "b", "2", v1::LEASE_STATE_WAITING));
  EXPECT_FALSE(RequestLease(20, "a", "other token", v1::LEASE_STATE_INSIDE));
  EXPECT_TRUE(RequestLease(26, "b", "2", v1::LEASE_STATE_WAITING));
  EXPECT_FALSE(RequestLease(27, "a", "1", v1::LEASE_STATE_INSIDE));
}

TEST_F(Leases, InsideLeasePersistsUntilReleasedOrCleared) {
  EXPECT_TRUE(RequestLease(0, "a", "1", v1::LEASE_STATE_INSIDE));
  ReopenStore();
  RequestLease(9000, "b", "2", v1::LEASE_STATE_LEFT);
  EXPECT_FALSE(RequestLease(9000, "b", "2", v1::LEASE_STATE_WAITING));
  EXPECT_FALSE(RequestLease(9000, "a", "3", v1::LEASE_STATE_WAITING));
  EXPECT_TRUE(RequestLease(9000, "a", "3", v1::LEASE_STATE_INSIDE));
  EXPECT_TRUE(RequestLease(9001, "a", "3", v1::LEASE_STATE_LEFT));
  EXPECT_TRUE(RequestLease(9002, "b", "2", v1::LEASE_STATE_INSIDE));
  ThrowIfError(ClearLease());
  EXPECT_ERROR(ClearLease(), "no lease");
  EXPECT_TRUE(RequestLease(9003, "a", "4", v1::LEASE_STATE_WAITING));
}

TEST_F(Leases, LateRequestsDoNotOverrideLaterOnes) {
  EXPECT_TRUE(RequestLease(0, "a", "1", v1::LEASE_STATE_INSIDE, 2));
  EXPECT_FALSE(RequestLease(1, "a", "1", v1::LEASE_STATE_WAITING, 1));
  EXPECT_FALSE(RequestLease(26, "b", "2", v1::LEASE_STATE_WAITING, 1));
  // The door closed before the robot boarded, so its lease can expire again.
  EXPECT_TRUE(RequestLease(27, "a", "1", v1::LEASE_STATE_WAITING, 3));
  EXPECT_FALSE(RequestLease(28, "a", "1", v1::LEASE_STATE_INSIDE, 2));
  EXPECT_TRUE(RequestLease(50, "b", "2", v1::LEASE_STATE_WAITING, 1));
  EXPECT_TRUE(RequestLease(51, "b", "2", v1::LEASE_STATE_LEFT, 3));
  ReopenStore();
  EXPECT_FALSE(RequestLease(52, "b", "2", v1::LEASE_STATE_INSIDE, 2));
  EXPECT_TRUE(RequestLease(53, "c", "3", v1::LEASE_STATE_WAITING, 1));
}

TEST_F(Leases, LateRequestsWithoutSequenceNumbersAreSafe) {
  EXPECT_TRUE(RequestLease(0, "a", "1", v1::LEASE_STATE_INSIDE));
  EXPECT_TRUE(RequestLease(1, "a", "1", v1::LEASE_STATE_WAITING));
  EXPECT_FALSE(RequestLease(26, "b", "2", v1::LEASE_STATE_WAITING));
  EXPECT_TRUE(RequestLease(27, "a", "restarted", v1::LEASE_STATE_INSIDE));
  EXPECT_FALSE(RequestLease(28, "a", "1", v1::LEASE_STATE_INSIDE));
  EXPECT_TRUE(RequestLease(29, "a", "restarted", v1::LEASE_STATE_LEFT));
  EXPECT_FALSE(RequestLease(30, "a", "restarted", v1::LEASE_STATE_INSIDE));
  EXPECT_TRUE(RequestLease(31, "b", "2", v1::LEASE_STATE_WAITING));
}

TEST_F(Leases, AreGrantedDuringMapWrite) {
  const auto request_during_edit = [&](db::MapWriter& writer, const maps::MapSnapshot& map) {
    writer.RenameMap(map.id, "renamed");
    auto is_granted = std::async(std::launch::async, [&] { return RequestLease(0, "a", "1", v1::LEASE_STATE_INSIDE); });
    EXPECT_TRUE(is_granted.get());
    return absl::OkStatus();
  };
  ThrowIfError(editor().EditMap({}, "site", maps::ChangeKind::kMetadata, request_during_edit));
  // The lease raced with the rename, so it holds under both names.
  v1::CreateMapRequest request;
  request.set_map("site");
  ThrowIfError(maps::CreateMap(editor(), {}, request));
  EXPECT_FALSE(RequestLease(1, "b", "2", v1::LEASE_STATE_WAITING, 0, "renamed"));
  EXPECT_FALSE(RequestLease(1, "b", "2", v1::LEASE_STATE_WAITING, 0, "site"));
}

}  // namespace
}  // namespace bellhop::testing
