#include "server/lifts/rise_recorder.h"

#include "absl/log/log.h"
#include "common/lifts/bank.h"
#include "common/lifts/level_heights.h"
#include "server/lifts/bank_validation.h"

namespace bellhop::lifts {
namespace {

constexpr int kMaxRisesPerReport = 8;
constexpr int kMaxRisesPerLevelPair = 5;  // So three rides replace a height that has become wrong.
constexpr int kSettledRideCount = 8;
constexpr double kSettledToleranceM = 0.5;
constexpr size_t kMaxBankCount = 256;  // Beyond it, a report does not add a bank to a map.

bool IsAlreadyKnown(const v1::RiseMeasurement& rise, const std::vector<v1::LevelHeight>& heights) {
  const auto from = std::ranges::find(heights, rise.from_level(), &v1::LevelHeight::level);
  const auto to = std::ranges::find(heights, rise.to_level(), &v1::LevelHeight::level);
  const auto is_settled = [&](auto height) {
    return height != heights.end() && (height->entered() || height->ride_count() >= kSettledRideCount);
  };
  return is_settled(from) && is_settled(to) && from->datum_level() == to->datum_level() &&
         std::abs(to->height_m() - from->height_m() - rise.rise_m()) < kSettledToleranceM;
}

// Removes the oldest rise between the same levels, or else the oldest of all, if there would be too many.
void AppendRise(const v1::RiseMeasurement& rise, v1::Lift& bank) {
  const auto has_same_levels = [&](const v1::RiseMeasurement& other) {
    return std::minmax(rise.from_level(), rise.to_level()) == std::minmax(other.from_level(), other.to_level());
  };
  auto& rises = *bank.mutable_rises();
  if (std::ranges::count_if(rises, has_same_levels) >= kMaxRisesPerLevelPair) {
    rises.erase(std::ranges::find_if(rises, has_same_levels));
  } else if (rises.size() >= kMaxRisesPerBank) {
    rises.erase(rises.begin());
  }
  (*rises.Add() = rise).DiscardUnknownFields();
}

// Returns the stored bank that `lift_name` means, or an empty one of that name.
v1::Lift GetStoredBank(const maps::MapSnapshot& map, const std::string& lift_name) {
  v1::Lift bank;
  bank.set_name(SelectBank(map.lifts, lift_name).name());
  const auto stored = std::ranges::find(map.lifts, bank.name(), &v1::Lift::name);
  return stored != map.lifts.end() ? *stored : bank;
}

std::vector<v1::RiseMeasurement> SelectInformativeRises(const maps::MapSnapshot& map,
                                                        const v1::UpdateLeaseRequest& report) {
  const v1::Lift bank = GetStoredBank(map, report.lease().lift());
  if (IsEmptyBank(bank) && map.lifts.size() >= kMaxBankCount) return {};
  const std::vector<std::string> levels = map.ListLevels();
  const std::vector<v1::LevelHeight> heights = EstimateLevelHeights(map.lifts);
  std::vector<v1::RiseMeasurement> selected;
  for (int i = 0; i < std::min(report.rises_size(), kMaxRisesPerReport); ++i) {
    const v1::RiseMeasurement& rise = report.rises(i);
    absl::Status status = ValidateRise(rise, bank);
    for (const std::string& level : {rise.from_level(), rise.to_level()}) {
      if (bank.stops().empty() && std::ranges::count(levels, level) == 0)
        status.Update(Invalid("rises: '", level, "' is not a level of the map"));
    }
    // One report must not corroborate itself, so each level may end only one of its rises, and none may close a cycle.
    const auto has_visited = [&](const v1::RiseMeasurement& earlier) {
      return earlier.from_level() == rise.to_level() || earlier.to_level() == rise.to_level();
    };
    LOG_IF(WARNING, !status.ok()) << "ignored a rise from robot '" << report.lease().robot()
                                  << "': " << status.message();
    if (status.ok() && std::ranges::none_of(selected, has_visited) && !IsAlreadyKnown(rise, heights))
      selected.push_back(rise);
  }
  return selected;
}

}  // namespace

absl::Status RecordRises(maps::MapEditor& editor, const v1::UpdateLeaseRequest& report) {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr current, editor.registry().FindMap(report.map()));
  const std::vector<v1::RiseMeasurement> rises = SelectInformativeRises(*current, report);
  if (rises.empty()) return absl::OkStatus();
  const auto append_rises = [&](db::MapWriter& writer, const maps::MapSnapshot& map) {
    v1::Lift bank = GetStoredBank(map, report.lease().lift());
    for (const v1::RiseMeasurement& rise : rises) AppendRise(rise, bank);
    writer.PutLift(map.id, bank);
    return absl::OkStatus();
  };
  // Rises are not part of a bank's versioned record, and with an open version an edit that changes none makes none.
  maps::OpenVersion open_version;
  const maps::AuditInfo audit{report.lease().robot(), "UpdateLease", &open_version};
  return editor.EditMap(audit, report.map(), maps::ChangeKind::kMetadata, append_rises).status();
}

void RiseRecorder::SubmitReport(const v1::UpdateLeaseRequest& report) {
  constexpr size_t kMaxPendingWriteCount = 256;
  constexpr std::chrono::milliseconds kMaxWait{500};
  if (report.rises().empty()) return;
  std::unique_lock lock(mutex_);
  if (pending_writes_.size() >= kMaxPendingWriteCount) return;
  std::packaged_task<void()>& write = pending_writes_.emplace_back([this, report] {
    const absl::Status status = RecordRises(editor_, report);
    LOG_IF(WARNING, !status.ok()) << "cannot store a ride's rises: " << status.message();
  });
  const std::future<void> completion = write.get_future();
  lock.unlock();
  write_queued_.notify_one();
  completion.wait_for(kMaxWait);
}

void RiseRecorder::RunWorker(const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  while (write_queued_.wait(lock, stop_token, [&] { return !pending_writes_.empty(); })) {
    std::packaged_task<void()> write = std::move(pending_writes_.front());
    pending_writes_.pop_front();
    lock.unlock();
    write();
    lock.lock();
  }
}

}  // namespace bellhop::lifts
