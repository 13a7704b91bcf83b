#include "tests/bench/load.h"

#include <unistd.h>

#include <fstream>
#include <queue>
#include <thread>

#include "absl/strings/str_format.h"
#include "absl/synchronization/notification.h"
#include "common/util/statistics.h"
#include "tests/support/images.h"

namespace bellhop::bench {
namespace {

using Clock = std::chrono::steady_clock;
constexpr double kFrameRateHz = 2;
constexpr double kFrameIntervalS = 1 / kFrameRateHz;

double GetMonotonicSeconds() { return std::chrono::duration<double>(Clock::now().time_since_epoch()).count(); }
void SleepUntil(double time_s) {
  std::this_thread::sleep_for(std::chrono::duration<double>(time_s - GetMonotonicSeconds()));
}

struct FleetScenario {
  std::string title;
  int robot_count = 0;
  double duration_s = 0;
  double warmup_s = 3;                     // Not scored.
  double reconnect_interval_s = INFINITY;  // Of each robot.
  int unpaced_count = 0;                   // The robots that ignore `min_frame_interval_s`, as released agents do.
};

// Covers the frames that are due from `start_time_s` on.
struct LoadStatistics {
  double start_time_s = 0;
  int sent_count = 0;
  std::mutex mutex;  // Guards the members below.
  std::vector<double> latencies_ms;
  std::vector<double> last_answer_times_s;  // By robot.
  double max_answer_interval_s = 0;
  int correct_count = 0;
  int false_positive_count = 0;
  int embedding_count = 0;
};

// One stream. Like the agent, it has at most one frame in flight.
class RobotStream : public grpc::ClientBidiReactor<v1::StreamFramesRequest, v1::StreamFramesResponse> {
 public:
  RobotStream(v1::PerceptionService::Stub& stub, LoadStatistics& statistics, int robot_index = 0)
      : statistics_(statistics), robot_index_(robot_index) {
    stub.async()->StreamFrames(&context_, this);
    AddHold();
    StartRead(&response_);
    StartCall();
  }
  ~RobotStream() override {
    context_.TryCancel();
    RemoveHold();
    done_.WaitForNotification();
  }

  bool is_closed() const { return is_closed_; }
  bool is_busy() const { return pending_operation_count_ > 0; }
  // When the server allows the next frame.
  double next_frame_time_s() const { return next_frame_time_s_; }

  void SendFrame(const std::string& robot, const v1::View& query, double due_time_s) {
    pending_operation_count_ = 2;
    frame_.set_robot(robot);
    frame_.set_capture_time_s(due_time_s);
    *frame_.mutable_image() = query.image();
    frame_.mutable_localize()->set_map("map");
    query_ = &query;
    StartWrite(&frame_);
  }

  void OnWriteDone(bool /*ok*/) override { --pending_operation_count_; }
  void OnDone(const grpc::Status& /*status*/) override { done_.Notify(); }
  void OnReadDone(bool ok) override {
    is_closed_ = !ok;
    if (!ok) return;
    RecordResponse();
    next_frame_time_s_ = response_.capture_time_s() + response_.min_frame_interval_s();
    StartRead(&response_);
    --pending_operation_count_;
  }

 private:
  void RecordResponse() {
    const double time_s = GetMonotonicSeconds();
    const std::scoped_lock lock(statistics_.mutex);
    const double last_time_s = std::exchange(statistics_.last_answer_times_s[robot_index_], time_s);
    if (response_.capture_time_s() < statistics_.start_time_s) return;
    const v1::LocalizeResponse& result = response_.localize();
    const bool is_correct = result.candidates(0).level() == query_.load()->level();
    statistics_.max_answer_interval_s = std::max(statistics_.max_answer_interval_s, time_s - last_time_s);
    statistics_.latencies_ms.push_back(1000 * (time_s - response_.capture_time_s()));
    statistics_.correct_count += is_correct ? 1 : 0;
    statistics_.false_positive_count += !is_correct && result.outcome() == v1::OUTCOME_LOCALIZED ? 1 : 0;
    statistics_.embedding_count += std::ranges::count(result.stages(), "embedding");
  }

  LoadStatistics& statistics_;
  const int robot_index_;
  grpc::ClientContext context_;
  v1::StreamFramesRequest frame_;
  v1::StreamFramesResponse response_;
  std::atomic<const v1::View*> query_ = nullptr;
  std::atomic<int> pending_operation_count_ = 0;
  std::atomic<double> next_frame_time_s_ = 0;
  std::atomic<bool> is_closed_ = false;
  absl::Notification done_;
};

std::string ReadProcessStatusField(pid_t pid, const std::string& key) {
  std::ifstream status(absl::StrCat("/proc/", pid, "/status"));
  std::string word;
  while (status >> word && word != key + ":") continue;
  status >> word;
  return word;
}

double GetProcessCpuSeconds(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(pid, &clock);
  clock_gettime(clock, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

class LoadGenerator {
 public:
  LoadGenerator(const std::vector<v1::View>& map, const std::vector<v1::View>& queries,
                const std::string& database_path)
      : map_(map),
        queries_(queries),
        server_(ValueOrThrow(ServerProcess::Start(
            "bellhop-server", {"--db", database_path.empty() ? (temp_directory_ / "maps.db").string() : database_path,
                               "--listen", "127.0.0.1:0"}))) {
    if (!Client(server_->address()).GetMap("map").ok()) ImportViews("map", {});
  }

  void ImportViews(const std::string& name, const std::stop_token& stop_token) const {
    const Client::ViewSource next = Client::MakeViewSource(map_);
    Client(server_->address())
        .ImportViews(
            name, [&] { return stop_token.stop_requested() ? std::nullopt : next(); }, false)
        .IgnoreError();
  }

  // Each robot has its own connection, and moves through the queries from its own offset, one per kFrameIntervalS
  // whether it sends them or not. A frame's latency runs from when it was due, so it includes any wait for the last.
  void RunFleet(const FleetScenario& scenario) {
    constexpr double kBusyRetryIntervalS = 0.02;
    constexpr double kDrainDurationS = 0.5;
    const int robot_count = scenario.robot_count;
    while (std::ssize(stubs_) < robot_count)
      stubs_.push_back(v1::PerceptionService::NewStub(CreateChannel(server_->address())));
    const double start_s = GetMonotonicSeconds();
    LoadStatistics statistics{.start_time_s = start_s + scenario.warmup_s,
                              .last_answer_times_s = std::vector(robot_count, start_s)};
    const double end_s = statistics.start_time_s + scenario.duration_s;
    std::vector<std::unique_ptr<RobotStream>> streams(robot_count);
    using Event = std::tuple<double, double, int>;  // When to try, when the frame is due, and the robot's index.
    std::priority_queue<Event, std::vector<Event>, std::greater<>> events;
    std::vector<double> reconnect_times_s;
    for (int robot = 0; robot < robot_count; ++robot) {
      const double phase = (robot + 1.0) / robot_count;
      events.emplace(start_s + phase * kFrameIntervalS, start_s + phase * kFrameIntervalS, robot);
      reconnect_times_s.push_back(start_s + phase * scenario.reconnect_interval_s);
    }
    std::optional<std::pair<double, double>> start_cpu_s;  // Of the server, and of this process.
    while (std::get<0>(events.top()) < end_s) {
      auto [time_s, due_time_s, robot] = events.top();
      events.pop();
      SleepUntil(time_s);
      if (!start_cpu_s && time_s >= statistics.start_time_s)
        start_cpu_s = {GetProcessCpuSeconds(server_->pid()), GetProcessCpuSeconds(getpid())};
      std::unique_ptr<RobotStream>& stream = streams[robot];
      if (stream != nullptr && stream->is_closed()) stream.reset();
      if (stream != nullptr && stream->is_busy()) {
        events.emplace(GetMonotonicSeconds() + kBusyRetryIntervalS, due_time_s, robot);
        continue;
      }
      if (stream != nullptr && robot >= scenario.unpaced_count && stream->next_frame_time_s() > due_time_s) {
        events.emplace(stream->next_frame_time_s(), stream->next_frame_time_s(), robot);
        continue;
      }
      if (time_s > reconnect_times_s[robot]) {
        reconnect_times_s[robot] += scenario.reconnect_interval_s;
        stream.reset();
        stubs_[robot] = v1::PerceptionService::NewStub(CreateChannel(server_->address()));
      }
      if (stream == nullptr) stream = std::make_unique<RobotStream>(*stubs_[robot], statistics, robot);
      const auto step = static_cast<size_t>((time_s - start_s) * kFrameRateHz + 1e-6);
      stream->SendFrame(absl::StrCat(scenario.title, " ", robot), queries_[(step + 37 * robot) % queries_.size()],
                        due_time_s);
      statistics.sent_count += due_time_s >= statistics.start_time_s ? 1 : 0;
      events.emplace(time_s + kFrameIntervalS, time_s + kFrameIntervalS, robot);
    }
    SleepUntil(GetMonotonicSeconds() + kDrainDurationS);
    const auto [server_start_s, own_start_s] = start_cpu_s.value_or(std::pair(0, 0));
    const std::pair cpu_s(GetProcessCpuSeconds(server_->pid()) - server_start_s,
                          GetProcessCpuSeconds(getpid()) - own_start_s);
    streams.clear();
    statistics.max_answer_interval_s =
        std::max(statistics.max_answer_interval_s, end_s - std::ranges::min(statistics.last_answer_times_s));
    PrintStatistics(scenario, statistics, cpu_s.first, cpu_s.second);
  }

  // Runs `scenario` while another client reads panels.
  void RunFleetWithPanels(const FleetScenario& scenario) {
    std::vector<double> latencies_ms;
    {
      const std::jthread reader([&](const std::stop_token& stop_token) {
        SleepUntil(GetMonotonicSeconds() + scenario.warmup_s);
        SendPanelRequests(stop_token, latencies_ms);
      });
      RunFleet(scenario);
    }
    absl::PrintF("  the panels: median %.0f ms, slowest %.0f\n", ComputeMedian(latencies_ms),
                 std::ranges::max(latencies_ms));
  }

  // Calls ParsePanel at kFrameRateHz until `stop_token` is set, and appends each latency to `latencies_ms`.
  void SendPanelRequests(const std::stop_token& stop_token, std::vector<double>& latencies_ms) const {
    const Client client(server_->address());
    v1::ParsePanelRequest request;
    request.mutable_image()->set_data(EncodeJpeg(ResizeImage(testing::GeneratePanelOnWall(1).image, {640, 480})));
    for (double send_time_s = GetMonotonicSeconds(); !stop_token.stop_requested();
         SleepUntil(send_time_s += kFrameIntervalS)) {
      const bool ok = client.ParsePanel(request).ok();
      latencies_ms.push_back(ok ? 1000 * (GetMonotonicSeconds() - send_time_s) : INFINITY);
    }
  }

  // Keeps kMaxInFlightCount calls in flight on one connection. Returns the percentage that was rejected.
  double FloodServer(const std::stop_token& stop_token) const {
    constexpr int kMaxInFlightCount = 400;
    struct Call {
      grpc::ClientContext context;
      v1::LocalizeResponse response;
    };
    const auto stub = v1::PerceptionService::NewStub(CreateChannel(server_->address()));
    v1::LocalizeRequest request;
    request.set_map("map");
    *request.mutable_image() = queries_[0].image();
    std::atomic<int> in_flight_count = 0;
    std::atomic<int> rejected_count = 0;
    int call_count = 0;
    for (; !stop_token.stop_requested() || in_flight_count > 0; SleepUntil(GetMonotonicSeconds() + 0.002)) {
      if (stop_token.stop_requested() || in_flight_count >= kMaxInFlightCount) continue;
      const auto call = std::make_shared<Call>();
      ++in_flight_count;
      ++call_count;
      stub->async()->Localize(&call->context, &request, &call->response, [&, call](const grpc::Status& status) {
        rejected_count += status.error_code() == grpc::RESOURCE_EXHAUSTED ? 1 : 0;
        --in_flight_count;
      });
    }
    return ToPercent(rejected_count, call_count);
  }

  void HoldIdleStreams(int count) const {
    const auto stub = v1::PerceptionService::NewStub(CreateChannel(server_->address()));
    const std::string thread_count_before = ReadProcessStatusField(server_->pid(), "Threads");
    LoadStatistics statistics;
    std::deque<RobotStream> streams;
    while (std::ssize(streams) < count) streams.emplace_back(*stub, statistics);
    SleepUntil(GetMonotonicSeconds() + 1);
    absl::PrintF("%d idle streams: %s threads, and %s without them\n", count,
                 ReadProcessStatusField(server_->pid(), "Threads"), thread_count_before);
  }

 private:
  // A frame that was dropped or rejected has infinite latency.
  void PrintStatistics(const FleetScenario& scenario, LoadStatistics& statistics, double server_cpu_s,
                       double own_cpu_s) const {
    const int response_count = std::ssize(statistics.latencies_ms);
    statistics.latencies_ms.resize(statistics.sent_count, INFINITY);
    const auto files = std::filesystem::directory_iterator(absl::StrCat("/proc/", server_->pid(), "/fd"));
    absl::PrintF(
        "%-24s %.2f Hz each, at most %.1f s apart; median %.0f ms, p99 %.0f; answered %.1f%%, level right %.1f%%, "
        "confidently "
        "wrong %.1f%%; embedding %.0f%%; CPU %.2f ms a frame, and %.2f in the generator; %d MB, %d files\n",
        scenario.title, response_count / scenario.duration_s / scenario.robot_count, statistics.max_answer_interval_s,
        ComputeMedian(statistics.latencies_ms), ComputeQuantile(statistics.latencies_ms, 0.99),
        ToPercent(response_count, statistics.sent_count), ToPercent(statistics.correct_count, response_count),
        ToPercent(statistics.false_positive_count, response_count),
        ToPercent(statistics.embedding_count, response_count), 1000 * server_cpu_s / response_count,
        1000 * own_cpu_s / response_count, std::stoi(ReadProcessStatusField(server_->pid(), "VmRSS")) / 1024,
        std::distance(begin(files), end(files)));
    std::fflush(stdout);
  }

  const std::vector<v1::View>& map_;
  const std::vector<v1::View>& queries_;
  TempDirectory temp_directory_;
  std::unique_ptr<ServerProcess> server_;
  std::vector<std::unique_ptr<v1::PerceptionService::Stub>> stubs_;
};

}  // namespace

void BenchmarkLoad(const std::vector<v1::View>& map, const std::vector<v1::View>& queries, const LoadOptions& options) {
  constexpr int kOverloadRobotCount = 1000;
  constexpr double kOverloadWarmupS = 10;
  LoadGenerator generator(map, queries, options.database_path);
  const int base_count = options.fleet_sizes[0];
  const double duration_s = options.duration_s;
  for (int minute = 0; minute < options.soak_minutes; minute += 2)
    generator.RunFleet({absl::StrCat("minute ", minute + 2), base_count, 120, 0, 10});
  if (options.soak_minutes > 0) return;

  if (options.has_mixed_scenarios) generator.RunFleet({"20 robots", 20, std::max(duration_s, 20.0)});
  for (const int robot_count : options.fleet_sizes)
    generator.RunFleet({absl::StrCat(robot_count, " robots"), robot_count, duration_s});
  if (!options.has_mixed_scenarios) return;
  {
    const std::jthread importer([&](const std::stop_token& stop_token) { generator.ImportViews("tour", stop_token); });
    generator.RunFleetWithPanels({"with import and panels", base_count, duration_s / 2});
  }
  {
    const std::jthread flood_thread([&](const std::stop_token& stop_token) {
      absl::PrintF("  the greedy client: %.0f%% refused\n", generator.FloodServer(stop_token));
    });
    generator.RunFleet({"half, and a greedy one", base_count / 2, duration_s / 2});
  }
  generator.RunFleetWithPanels({"1000 robots, and panels", kOverloadRobotCount, duration_s, kOverloadWarmupS});
  generator.RunFleet({.title = "1000, of which 100 unpaced",
                      .robot_count = kOverloadRobotCount,
                      .duration_s = duration_s / 2,
                      .warmup_s = kOverloadWarmupS,
                      .unpaced_count = 100});
  generator.RunFleet({"the first size again", base_count, duration_s / 2, kOverloadWarmupS});
  generator.HoldIdleStreams(1000);
}

}  // namespace bellhop::bench
