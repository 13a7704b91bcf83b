#include "client/client.h"

#include <thread>

namespace bellhop {
namespace {

using Clock = std::chrono::system_clock;
constexpr int kMaxBatchViews = 32;
constexpr size_t kMaxBatchBytes = 16 << 20;
constexpr int kPageSize = 1000;
constexpr std::chrono::milliseconds kRetryInterval{100};

template <typename Request>
Request MakeMapRequest(const std::string& map) {
  Request request;
  request.set_map(map);
  return request;
}

// Replaces the views of `batch` with the next ones from `source`. Clears `has_more` when `source` is exhausted.
absl::Status FillBatch(const Client::ViewSource& source, v1::ImportViewsRequest& batch, bool& has_more) {
  batch.clear_views();
  while (has_more && batch.views_size() < kMaxBatchViews && batch.ByteSizeLong() < kMaxBatchBytes) {
    ASSIGN_OR_RETURN(auto view, source());
    has_more = view.has_value();
    if (view) *batch.add_views() = *std::move(view);
  }
  batch.set_last_batch(!has_more);
  return absl::OkStatus();
}

}  // namespace

FrameStream::~FrameStream() {
  if (stream_ == nullptr) return;
  Cancel();
  stream_->Finish();
}

absl::StatusOr<v1::StreamFramesResponse> FrameStream::ExchangeFrame(const v1::StreamFramesRequest& frame) {
  if (stub_ != nullptr) stream_ = std::exchange(stub_, nullptr)->StreamFrames(&context_);
  if (stream_ == nullptr) return FailedPrecondition("the frame stream is closed after an earlier error");
  v1::StreamFramesResponse response;
  if (stream_->Write(frame) && stream_->Read(&response)) return response;
  const grpc::Status status = std::exchange(stream_, nullptr)->Finish();
  return status.ok() ? absl::UnavailableError("the server closed the stream") : FromGrpc(status);
}

Client::Client(const std::string& address, ClientOptions options)
    : address_(address),
      options_(std::move(options)),
      channel_(CreateChannel(address, options_.credentials)),
      perception_(v1::PerceptionService::NewStub(channel_)),
      maps_(v1::MapService::NewStub(channel_)),
      fleet_(v1::FleetService::NewStub(channel_)) {}

absl::Status Client::AnnotateStatus(const grpc::Status& status) const {
  if (status.error_code() != grpc::UNAVAILABLE) return FromGrpc(status);
  return PrefixError(absl::StrCat("cannot connect to a Bellhop server at ", address_,
                                  options_.credentials ? " with these credentials" : " without TLS"),
                     FromGrpc(status));
}

absl::Status Client::CallWithRetries(std::chrono::milliseconds deadline, bool retry,
                                     const std::function<grpc::Status(grpc::ClientContext*)>& call) const {
  const auto start = Clock::now();
  while (true) {
    grpc::ClientContext context;
    context.set_deadline(start + deadline);
    const grpc::Status status = call(&context);
    if (!retry || status.error_code() != grpc::UNAVAILABLE || Clock::now() > start + options_.retry_timeout)
      return AnnotateStatus(status);
    std::this_thread::sleep_for(kRetryInterval);
  }
}

absl::StatusOr<v1::LocalizeResponse> Client::Localize(const v1::LocalizeRequest& request) const {
  return CallUnary(*perception_, &v1::PerceptionService::Stub::Localize, request, options_.deadline);
}

absl::StatusOr<v1::ParsePanelResponse> Client::ParsePanel(const v1::ParsePanelRequest& request) const {
  return CallUnary(*perception_, &v1::PerceptionService::Stub::ParsePanel, request, options_.deadline);
}

std::unique_ptr<FrameStream> Client::StreamFrames() const { return std::make_unique<FrameStream>(*perception_); }

absl::StatusOr<v1::ListRobotsResponse> Client::ListRobots() const {
  return CallUnary(*fleet_, &v1::FleetService::Stub::ListRobots, {}, options_.deadline);
}

absl::StatusOr<v1::UpdateLeaseResponse> Client::UpdateLease(const v1::UpdateLeaseRequest& request) const {
  return CallUnary(*fleet_, &v1::FleetService::Stub::UpdateLease, request, options_.deadline);
}

absl::StatusOr<v1::ListLeasesResponse> Client::ListLeases(const std::string& map) const {
  return CallUnary(*fleet_, &v1::FleetService::Stub::ListLeases, MakeMapRequest<v1::ListLeasesRequest>(map),
                   options_.deadline);
}

absl::Status Client::ClearLease(const std::string& map, const std::string& lift) const {
  auto request = MakeMapRequest<v1::ClearLeaseRequest>(map);
  request.set_lift(lift);
  return CallUnary(*fleet_, &v1::FleetService::Stub::ClearLease, request, options_.deadline, false).status();
}

absl::StatusOr<v1::Map> Client::GetMap(const std::string& map) const {
  return CallUnary(*maps_, &Maps::GetMap, MakeMapRequest<v1::GetMapRequest>(map), options_.deadline);
}

absl::StatusOr<v1::View> Client::GetView(const std::string& map, int64_t view_id) const {
  auto request = MakeMapRequest<v1::GetViewRequest>(map);
  request.set_view_id(view_id);
  return CallUnary(*maps_, &Maps::GetView, request, options_.deadline);
}

template <typename Item, typename Request, typename Response, typename GetItems>
absl::StatusOr<std::vector<Item>> Client::ListAllPages(Method<Maps, Request, Response> method, Request request,
                                                       GetItems get_items) const {
  std::vector<Item> all_items;
  request.set_page_size(kPageSize);
  do {
    ASSIGN_OR_RETURN(const Response page, CallUnary(*maps_, method, request, options_.deadline));
    all_items.insert(all_items.end(), get_items(page).begin(), get_items(page).end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return all_items;
}

absl::StatusOr<std::vector<v1::Map>> Client::ListMaps() const {
  return ListAllPages<v1::Map>(&Maps::ListMaps, {}, [](const auto& page) -> auto& { return page.maps(); });
}

absl::StatusOr<std::vector<v1::Place>> Client::ListPlaces(const std::string& map) const {
  return ListAllPages<v1::Place>(&Maps::ListPlaces, MakeMapRequest<v1::ListPlacesRequest>(map),
                                 [](const auto& page) -> auto& { return page.places(); });
}

absl::StatusOr<std::vector<v1::View>> Client::ListViews(const std::string& map) const {
  return ListAllPages<v1::View>(&Maps::ListViews, MakeMapRequest<v1::ListViewsRequest>(map),
                                [](const auto& page) -> auto& { return page.views(); });
}

absl::StatusOr<v1::ListPanelsResponse> Client::ListPanels(const std::string& map) const {
  return CallUnary(*maps_, &Maps::ListPanels, MakeMapRequest<v1::ListPanelsRequest>(map), options_.deadline);
}

absl::StatusOr<v1::ListLiftsResponse> Client::ListLifts(const std::string& map) const {
  return CallUnary(*maps_, &Maps::ListLifts, MakeMapRequest<v1::ListLiftsRequest>(map), options_.deadline);
}

absl::StatusOr<v1::ListLiftsResponse> Client::ListResolvedLifts(const std::string& map) const {
  auto request = MakeMapRequest<v1::ListLiftsRequest>(map);
  request.set_resolve(true);
  return CallUnary(*maps_, &Maps::ListLifts, request, options_.deadline);
}

absl::StatusOr<std::vector<v1::Change>> Client::ListChanges(const std::string& map) const {
  return ListAllPages<v1::Change>(&Maps::ListChanges, MakeMapRequest<v1::ListChangesRequest>(map),
                                  [](const auto& page) -> auto& { return page.changes(); });
}

absl::StatusOr<v1::ListToursResponse> Client::ListTours(const std::string& map) const {
  return CallUnary(*maps_, &Maps::ListTours, MakeMapRequest<v1::ListToursRequest>(map), options_.deadline);
}

absl::StatusOr<v1::ListVersionsResponse> Client::ListVersions(const std::string& map) const {
  return CallUnary(*maps_, &Maps::ListVersions, MakeMapRequest<v1::ListVersionsRequest>(map), options_.deadline);
}

absl::StatusOr<v1::CheckMapResponse> Client::CheckMap(const std::string& map,
                                                      const std::optional<std::string>& level) const {
  auto request = MakeMapRequest<v1::CheckMapRequest>(map);
  if (level) request.set_level(*level);
  return CallUnary(*maps_, &Maps::CheckMap, request, kLongCallDeadline);
}

Client::ViewSource Client::MakeViewSource(std::span<const v1::View> views) {
  return [views, index = size_t{0}]() mutable {
    return index < views.size() ? std::optional(views[index++]) : std::nullopt;
  };
}

absl::StatusOr<v1::ImportViewsResponse> Client::ImportViews(const std::string& map, const ViewSource& source, bool thin,
                                                            const std::function<void(int)>& on_progress,
                                                            const std::vector<v1::Place>& places) const {
  auto settings = MakeMapRequest<v1::ImportViewsRequest>(map);
  settings.set_thin(thin);
  settings.mutable_places()->Assign(places.begin(), places.end());
  return ImportViews(std::move(settings), source, on_progress);
}

absl::StatusOr<v1::ImportViewsResponse> Client::ImportViews(v1::ImportViewsRequest settings, const ViewSource& source,
                                                            const std::function<void(int)>& on_progress) const {
  grpc::ClientContext context;  // No deadline: the view count is unbounded. Keepalive detects a lost connection.
  const auto stream = maps_->ImportViews(&context);
  v1::ImportViewsRequest batch = std::move(settings);
  v1::ImportViewsResponse total;
  bool has_more = true;
  absl::Status source_status = FillBatch(source, batch, has_more);
  for (bool is_last_batch = false; source_status.ok() && !is_last_batch && stream->Write(batch);) {
    is_last_batch = !has_more;
    batch.clear_places();
    batch.clear_panels();
    batch.clear_lifts();
    source_status = FillBatch(source, batch, has_more);  // Overlaps with the server's processing of the previous batch.
    v1::ImportViewsResponse response;
    if (!stream->Read(&response)) break;
    total.set_added(total.added() + response.added());
    total.set_known(total.known() + response.known());
    total.set_thinned(total.thinned() + response.thinned());
    total.set_updated(total.updated() + response.updated());
    total.set_masked(total.masked() + response.masked());
    total.set_removed(total.removed() + response.removed());
    total.mutable_warnings()->MergeFrom(response.warnings());
    if (on_progress) on_progress(total.added() + total.known() + total.updated() + total.thinned());
  }
  if (!source_status.ok()) {
    context.TryCancel();
    stream->Finish();
    return source_status;
  }
  stream->WritesDone();
  RETURN_IF_ERROR(AnnotateStatus(stream->Finish()));
  return total;
}

absl::Status Client::ExportViews(const std::string& map,
                                 const std::function<absl::Status(const v1::View&)>& on_view) const {
  grpc::ClientContext context;
  const auto stream = maps_->ExportViews(&context, MakeMapRequest<v1::ExportViewsRequest>(map));
  absl::Status status;
  for (v1::View view; status.ok() && stream->Read(&view);) status = on_view(view);
  if (!status.ok()) context.TryCancel();
  status.Update(AnnotateStatus(stream->Finish()));
  return status;
}

}  // namespace bellhop
