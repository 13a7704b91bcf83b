#include "server/rpc/map_service.h"

#include <google/protobuf/text_format.h>
#include <utf8_validity.h>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "server/mapping/map_check.h"
#include "server/mapping/reconstruction.h"
#include "server/mapping/redaction.h"
#include "server/mapping/settings_requests.h"

namespace bellhop::rpc {
namespace {

// A mapper may import, but not do by an import what PutPanel, PutLift and DeleteTour do.
absl::Status CheckMayImport(const Caller& caller, const v1::ImportViewsRequest& batch) {
  if (caller.role == kOperator || (batch.panels().empty() && batch.lifts().empty() && batch.replace_tour().empty()))
    return absl::OkStatus();
  return absl::PermissionDeniedError("panels, lifts and replace_tour: only the role operator may set them");
}

}  // namespace

maps::AuditInfo MapService::MakeAuditInfo(const grpc::ServerContext& context, const char* method,
                                          const google::protobuf::Message& request) {
  constexpr size_t kMaxRequestTextBytes = 300;
  const std::unique_ptr<google::protobuf::Message> summary(request.New());
  summary->CopyFrom(request);
  if (auto* create_view = google::protobuf::DynamicCastMessage<v1::CreateViewRequest>(summary.get())) {
    create_view->mutable_view()->clear_image();
    create_view->mutable_view()->clear_depth();
  }
  if (auto* put_panel = google::protobuf::DynamicCastMessage<v1::PutPanelRequest>(summary.get())) {
    put_panel->mutable_panel()->clear_buttons();
    put_panel->mutable_panel()->clear_image();
  }
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  std::ignore = printer.PrintToString(*summary, &text);
  text.resize(utf8_range::SpanStructurallyValid(std::string_view(text).substr(0, kMaxRequestTextBytes)));
  return {GetCaller(context).name, absl::StrCat(method, " ", absl::StripTrailingAsciiWhitespace(text))};
}

mapping::ParallelFor MapService::MakeParallelFor(const grpc::ServerContext& context) {
  return [this, &context](size_t count, const mapping::IndexedTask& task) {
    return thread_pool_.ParallelFor(GetClientId(context), count,
                                    [&](size_t i) { return context.IsCancelled() ? absl::CancelledError() : task(i); });
  };
}

void MapService::UpdateLandmarks(const grpc::ServerContext& context, const std::string& map_name) {
  const absl::Status status = mapping::UpdateReconstruction(repository_, map_name, MakeParallelFor(context));
  LOG_IF(ERROR, !status.ok()) << "map '" << map_name << "' has incomplete landmarks: " << status.message();
}

grpc::Status MapService::RenameMap(grpc::ServerContext* context, const v1::RenameMapRequest* request,
                                   v1::Map* response) {
  const absl::Status status = lease_manager_.CheckHasNoLeases(request->map());
  if (!status.ok()) return ToGrpc(status);
  return SetResponse(maps::RenameMap(repository_.editor(), MakeAuditInfo(*context, "RenameMap", *request), *request),
                     response);
}

grpc::Status MapService::DeleteMap(grpc::ServerContext* context, const v1::DeleteMapRequest* request,
                                   google::protobuf::Empty* /*response*/) {
  const absl::Status status = lease_manager_.CheckHasNoLeases(request->map());
  if (!status.ok()) return ToGrpc(status);
  return ToGrpc(maps::DeleteMap(repository_.editor(), MakeAuditInfo(*context, "DeleteMap", *request), *request));
}

grpc::Status MapService::DiffVersions(grpc::ServerContext* /*context*/, const v1::DiffVersionsRequest* request,
                                      v1::DiffVersionsResponse* response) {
  return SetResponse(request->draft() ? mapping::DiffDraft(repository_, *request)
                                      : maps::DiffVersions(repository_.registry(), *request),
                     response);
}

grpc::Status MapService::PublishDraft(grpc::ServerContext* context, const v1::PublishDraftRequest* request,
                                      v1::Map* response) {
  return ReconstructAndRespond(
      *context, *request,
      mapping::PublishDraft(repository_, MakeAuditInfo(*context, "PublishDraft", *request), *request), response);
}

grpc::Status MapService::UpdateTour(grpc::ServerContext* context, const v1::UpdateTourRequest* request,
                                    v1::Map* response) {
  return ReconstructAndRespond(
      *context, *request, mapping::UpdateTour(repository_, MakeAuditInfo(*context, "UpdateTour", *request), *request),
      response);
}

grpc::Status MapService::CreateView(grpc::ServerContext* context, const v1::CreateViewRequest* request,
                                    v1::View* response) {
  return SetResponse(
      mapping::CreateView(repository_, masker_, MakeAuditInfo(*context, "CreateView", *request), *request), response);
}

grpc::Status MapService::ImportViews(
    grpc::ServerContext* context, grpc::ServerReaderWriter<v1::ImportViewsResponse, v1::ImportViewsRequest>* stream) {
  const Caller caller = GetCaller(*context);
  mapping::ViewImporter importer(repository_, {caller.name, "ImportViews"}, MakeParallelFor(*context), &masker_);
  for (v1::ImportViewsRequest batch; stream->Read(&batch); batch = {}) {
    if (const absl::Status authorization = authorizer_.CheckNotRevoked(caller); !authorization.ok())
      return ToGrpc(authorization);
    if (const absl::Status permission = CheckMayImport(caller, batch); !permission.ok()) return ToGrpc(permission);
    const auto counts = importer.ImportBatch(std::move(batch));
    if (!counts.ok()) return ToGrpc(counts.status());
    stream->Write(*counts);
  }
  return context->IsCancelled() ? grpc::Status::CANCELLED : ToGrpc(importer.FinishImport());
}

grpc::Status MapService::ExportViews(grpc::ServerContext* context, const v1::ExportViewsRequest* request,
                                     grpc::ServerWriter<v1::View>* writer) {
  const auto map = repository_.registry().FindMap(request->map());
  if (!map.ok()) return ToGrpc(map.status());
  const Caller caller = GetCaller(*context);
  for (const auto& stored_view : (*map)->index.views()) {
    if (const absl::Status authorization = authorizer_.CheckNotRevoked(caller); !authorization.ok())
      return ToGrpc(authorization);
    const auto view = repository_.registry().ReadFullView(*stored_view);
    if (!view.ok()) return ToGrpc(view.status());
    if (!writer->Write(*view)) return grpc::Status::CANCELLED;
  }
  return grpc::Status::OK;
}

grpc::Status MapService::CheckMap(grpc::ServerContext* context, const v1::CheckMapRequest* request,
                                  v1::CheckMapResponse* response) {
  return SetResponse(mapping::CheckMap(repository_, *request, MakeParallelFor(*context)), response);
}

grpc::Status MapService::PutPanel(grpc::ServerContext* context, const v1::PutPanelRequest* request,
                                  v1::Panel* response) {
  v1::PutPanelRequest masked_request = *request;
  if (mapping::IsMaskingEnabled(repository_.registry(), masker_, request->map())) {
    const absl::Status status = MakeParallelFor(*context)(
        1, [&](size_t) { return masker_.MaskPanel(*masked_request.mutable_panel()).status(); });
    if (!status.ok()) return ToGrpc(status);
  }
  return SetResponse(
      lifts::PutPanel(repository_.editor(), MakeAuditInfo(*context, "PutPanel", *request), masked_request), response);
}

grpc::Status MapService::GetMapSettings(grpc::ServerContext* /*context*/, const v1::GetMapSettingsRequest* request,
                                        v1::MapSettings* response) {
  return SetResponse(mapping::GetMapSettings(repository_.registry(), masker_, *request), response);
}

grpc::Status MapService::UpdateMapSettings(grpc::ServerContext* context, const v1::UpdateMapSettingsRequest* request,
                                           v1::MapSettings* response) {
  return SetResponse(mapping::UpdateMapSettings(repository_.editor(), masker_,
                                                MakeAuditInfo(*context, "UpdateMapSettings", *request), *request),
                     response);
}

grpc::Status MapService::RedactMap(grpc::ServerContext* context, const v1::RedactMapRequest* request,
                                   v1::RedactMapResponse* response) {
  return SetResponse(mapping::RedactMap(repository_, masker_, MakeAuditInfo(*context, "RedactMap", *request), *request,
                                        MakeParallelFor(*context)),
                     response);
}

grpc::Status MapService::GetUpkeepReport(grpc::ServerContext* /*context*/, const v1::GetUpkeepReportRequest* request,
                                         v1::UpkeepReport* response) {
  return SetResponse(upkeep_.GetReport(*request), response);
}

}  // namespace bellhop::rpc
