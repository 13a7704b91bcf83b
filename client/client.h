// The C++ client library for a Bellhop server.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "bellhop/v1/fleet.grpc.pb.h"
#include "bellhop/v1/map.grpc.pb.h"
#include "bellhop/v1/perception.grpc.pb.h"
#include "common/rpc/channel.h"

namespace bellhop {

// The default addresses of bellhop-server and bellhop-agent.
inline constexpr const char* kDefaultServer = "127.0.0.1:50051";
inline constexpr const char* kDefaultAgent = "127.0.0.1:50052";

// A StreamFrames call with at most one frame in flight. The Client that created it must outlive it.
class FrameStream {
 public:
  explicit FrameStream(v1::PerceptionService::Stub& stub) : stub_(&stub) {}
  ~FrameStream();

  // Sends `frame` and blocks, without a deadline, until its response arrives. Any error closes the stream, and later
  // calls return FAILED_PRECONDITION.
  absl::StatusOr<v1::StreamFramesResponse> ExchangeFrame(const v1::StreamFramesRequest& frame);

  // Makes a blocked ExchangeFrame return CANCELLED. Thread-safe.
  void Cancel() { context_.TryCancel(); }

 private:
  v1::PerceptionService::Stub* stub_;  // Null after the first frame has opened the stream.
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::StreamFramesRequest, v1::StreamFramesResponse>> stream_;
};

struct ClientOptions {
  // The time limit of each query, including its retries.
  std::chrono::milliseconds deadline{30'000};
  // How long after its start a query is still retried while the server returns UNAVAILABLE.
  std::chrono::milliseconds retry_timeout{1500};
  // Mutual TLS credentials. The default is a plaintext connection.
  Credentials credentials;
};

// A blocking, thread-safe client. Unary calls have a deadline. Idempotent calls are retried for
// ClientOptions::retry_timeout while the server is unavailable; calls that modify a map are sent once.
//
// Each method returns the server's status on failure: UNAVAILABLE if the server is unreachable, DEADLINE_EXCEEDED on a
// timeout, NOT_FOUND for an unknown map or view, and INVALID_ARGUMENT with the name of a rejected field. The parameter
// `map` is always a map's name. The .proto files document the messages.
class Client {
 public:
  using Maps = v1::MapService::Stub;
  using Fleet = v1::FleetService::Stub;
  template <typename Stub, typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  // `address` is HOST:PORT or another gRPC target. The first call opens the connection.
  explicit Client(const std::string& address, ClientOptions options = {});

  absl::StatusOr<v1::LocalizeResponse> Localize(const v1::LocalizeRequest& request) const;
  absl::StatusOr<v1::ParsePanelResponse> ParsePanel(const v1::ParsePanelRequest& request) const;
  // Returns a stream that opens with its first frame.
  std::unique_ptr<FrameStream> StreamFrames() const;
  absl::StatusOr<v1::ListRobotsResponse> ListRobots() const;
  absl::StatusOr<v1::UpdateLeaseResponse> UpdateLease(const v1::UpdateLeaseRequest& request) const;
  absl::StatusOr<v1::ListLeasesResponse> ListLeases(const std::string& map) const;
  // Removes the lease on the car or bank named `lift`, whichever robot holds it. Not retried.
  absl::Status ClearLease(const std::string& map, const std::string& lift) const;

  absl::StatusOr<v1::Map> GetMap(const std::string& map) const;
  // Returns the view with its image.
  absl::StatusOr<v1::View> GetView(const std::string& map, int64_t view_id) const;
  // The methods that return a vector fetch every page.
  absl::StatusOr<std::vector<v1::Map>> ListMaps() const;
  absl::StatusOr<std::vector<v1::Place>> ListPlaces(const std::string& map) const;
  absl::StatusOr<std::vector<v1::View>> ListViews(const std::string& map) const;
  absl::StatusOr<v1::ListPanelsResponse> ListPanels(const std::string& map) const;
  absl::StatusOr<v1::ListLiftsResponse> ListLifts(const std::string& map) const;
  // Returns the banks as robots use them: with their implicit cars, confirmed labels and the levels' heights.
  absl::StatusOr<v1::ListLiftsResponse> ListResolvedLifts(const std::string& map) const;
  absl::StatusOr<std::vector<v1::Change>> ListChanges(const std::string& map) const;
  absl::StatusOr<v1::ListToursResponse> ListTours(const std::string& map) const;
  absl::StatusOr<v1::ListVersionsResponse> ListVersions(const std::string& map) const;
  // Tests the places of `level`, or of all levels if it is unset. The deadline is 30 minutes.
  absl::StatusOr<v1::CheckMapResponse> CheckMap(const std::string& map,
                                                const std::optional<std::string>& level = {}) const;

  // Calls a unary MapService `method` once, with a deadline of 30 minutes: `EditMap(&Client::Maps::RenameMap,
  // request)`.
  template <typename Request, typename Response>
  absl::StatusOr<Response> EditMap(Method<Maps, Request, Response> method, const Request& request) const {
    return CallUnary(*maps_, method, request, kLongCallDeadline, /*retry=*/false);
  }

  // Calls a unary FleetService `method`, which must be safe to repeat: `CallFleet(&Client::Fleet::StopRobots,
  // request)`.
  template <typename Request, typename Response>
  absl::StatusOr<Response> CallFleet(Method<Fleet, Request, Response> method, const Request& request) const {
    return CallUnary(*fleet_, method, request, options_.deadline);
  }

  // Returns the next view on each call, and nullopt after the last.
  using ViewSource = std::function<absl::StatusOr<std::optional<v1::View>>()>;
  // Returns a source that yields `views` in order. `views` must outlive it.
  static ViewSource MakeViewSource(std::span<const v1::View> views);

  // Streams `places` and then every view of `source` into `map`, without a deadline, and returns the total counts.
  // With `thin`, the server drops consecutive near-duplicate views. `on_progress` receives the cumulative view count
  // after each batch is committed. An error from `source` cancels the call and is returned. A failed import is safe to
  // repeat.
  absl::StatusOr<v1::ImportViewsResponse> ImportViews(const std::string& map, const ViewSource& source, bool thin,
                                                      const std::function<void(int view_count)>& on_progress = {},
                                                      const std::vector<v1::Place>& places = {}) const;

  // As above, with every option of ImportViewsRequest: `settings` is the first batch, without its views.
  absl::StatusOr<v1::ImportViewsResponse> ImportViews(
      v1::ImportViewsRequest settings, const ViewSource& source,
      const std::function<void(int view_count)>& on_progress = {}) const;

  // Calls `on_view` with each view of `map`, including its image, without a deadline. An error from `on_view` cancels
  // the call and is returned.
  absl::Status ExportViews(const std::string& map, const std::function<absl::Status(const v1::View&)>& on_view) const;

 private:
  static constexpr std::chrono::minutes kLongCallDeadline{30};

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> CallUnary(Stub& stub, Method<Stub, Request, Response> method, const Request& request,
                                     std::chrono::milliseconds deadline, bool retry = true) const {
    Response response;
    RETURN_IF_ERROR(CallWithRetries(
        deadline, retry, [&](grpc::ClientContext* context) { return (stub.*method)(context, request, &response); }));
    return response;
  }
  template <typename Item, typename Request, typename Response, typename GetItems>
  absl::StatusOr<std::vector<Item>> ListAllPages(Method<Maps, Request, Response> method, Request request,
                                                 GetItems get_items) const;

  absl::Status CallWithRetries(std::chrono::milliseconds deadline, bool retry,
                               const std::function<grpc::Status(grpc::ClientContext*)>& call) const;
  // Converts `status`, and adds the server address and TLS mode to an UNAVAILABLE error.
  absl::Status AnnotateStatus(const grpc::Status& status) const;

  std::string address_;
  ClientOptions options_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::PerceptionService::Stub> perception_;
  std::unique_ptr<Maps> maps_;
  std::unique_ptr<v1::FleetService::Stub> fleet_;
};

}  // namespace bellhop
