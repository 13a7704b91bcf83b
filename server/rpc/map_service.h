#pragma once

#include "bellhop/v1/map.grpc.pb.h"
#include "common/rpc/listener.h"
#include "server/lifts/lease_manager.h"
#include "server/lifts/lift_requests.h"
#include "server/mapping/draft_requests.h"
#include "server/mapping/tour_requests.h"
#include "server/mapping/view_importer.h"
#include "server/maps/deletion_requests.h"
#include "server/maps/edit_requests.h"
#include "server/maps/read_requests.h"
#include "server/maps/version_requests.h"
#include "server/scheduling/fair_share_thread_pool.h"
#include "server/upkeep/upkeep_manager.h"

namespace bellhop::rpc {

// The gRPC handlers of MapService. proto/bellhop/v1/map.proto documents each call.
class MapService : public v1::MapService::Service {
 public:
  // All arguments must outlive the service.
  MapService(maps::MapRepository& repository, const lifts::LeaseManager& lease_manager,
             scheduling::FairShareThreadPool& thread_pool, Authorizer& authorizer, const privacy::PeopleMasker& masker,
             upkeep::UpkeepManager& upkeep)
      : repository_(repository),
        lease_manager_(lease_manager),
        thread_pool_(thread_pool),
        authorizer_(authorizer),
        masker_(masker),
        upkeep_(upkeep) {}

// Each macro defines the unary handler `Method`, which delegates to `function`.
#define BELLHOP_READ_HANDLER(Method, Response, function)                                                       \
  grpc::Status Method(grpc::ServerContext*, const v1::Method##Request* request, Response* response) override { \
    return SetResponse(function(repository_.registry(), *request), response);                                  \
  }
#define BELLHOP_EDIT_HANDLER(Method, Response, function)                                                               \
  grpc::Status Method(grpc::ServerContext* context, const v1::Method##Request* request, Response* response) override { \
    return SetResponse(function(repository_.editor(), MakeAuditInfo(*context, #Method, *request), *request),           \
                       response);                                                                                      \
  }
#define BELLHOP_MOVE_HANDLER(Method, Response, function)                                                               \
  grpc::Status Method(grpc::ServerContext* context, const v1::Method##Request* request, Response* response) override { \
    return ReconstructAndRespond(*context, *request,                                                                   \
                                 function(repository_.editor(), MakeAuditInfo(*context, #Method, *request), *request), \
                                 response);                                                                            \
  }
#define BELLHOP_DELETE_HANDLER(Method, function)                                                                  \
  grpc::Status Method(grpc::ServerContext* context, const v1::Method##Request* request, google::protobuf::Empty*) \
      override {                                                                                                  \
    return ToGrpc(function(repository_.editor(), MakeAuditInfo(*context, #Method, *request), *request));          \
  }
  BELLHOP_READ_HANDLER(GetMap, v1::Map, maps::GetMap)
  BELLHOP_READ_HANDLER(ListMaps, v1::ListMapsResponse, maps::ListMaps)
  BELLHOP_READ_HANDLER(ListPlaces, v1::ListPlacesResponse, maps::ListPlaces)
  BELLHOP_READ_HANDLER(GetView, v1::View, maps::GetView)
  BELLHOP_READ_HANDLER(ListViews, v1::ListViewsResponse, maps::ListViews)
  BELLHOP_READ_HANDLER(ListDeletions, v1::ListDeletionsResponse, maps::ListDeletions)
  BELLHOP_READ_HANDLER(ListChanges, v1::ListChangesResponse, maps::ListChanges)
  BELLHOP_READ_HANDLER(ListTours, v1::ListToursResponse, maps::ListTours)
  BELLHOP_READ_HANDLER(ListVersions, v1::ListVersionsResponse, maps::ListVersions)
  BELLHOP_READ_HANDLER(ListPanels, v1::ListPanelsResponse, lifts::ListPanels)
  BELLHOP_READ_HANDLER(ListLifts, v1::ListLiftsResponse, lifts::ListLifts)
  BELLHOP_EDIT_HANDLER(CreateMap, v1::Map, maps::CreateMap)
  BELLHOP_EDIT_HANDLER(SetRetention, v1::Map, maps::SetRetention)
  BELLHOP_EDIT_HANDLER(CreatePlace, v1::Place, maps::CreatePlace)
  BELLHOP_EDIT_HANDLER(SplitPlace, v1::Place, maps::SplitPlace)
  BELLHOP_EDIT_HANDLER(RenameView, v1::View, maps::RenameView)
  BELLHOP_EDIT_HANDLER(PutLift, v1::Lift, lifts::PutLift)
  BELLHOP_MOVE_HANDLER(RollBackMap, v1::Map, maps::RollBackMap)
  BELLHOP_MOVE_HANDLER(RenamePlace, v1::Place, maps::RenamePlace)
  BELLHOP_MOVE_HANDLER(MergePlaces, v1::Place, maps::MergePlaces)
  BELLHOP_MOVE_HANDLER(Undelete, v1::Map, maps::UndoDeletion)
  BELLHOP_DELETE_HANDLER(DeleteTour, mapping::DeleteTour)
  BELLHOP_DELETE_HANDLER(DiscardDraft, mapping::DiscardDraft)
  BELLHOP_DELETE_HANDLER(DeletePlace, maps::DeletePlace)
  BELLHOP_DELETE_HANDLER(DeleteView, maps::DeleteView)
  BELLHOP_DELETE_HANDLER(Purge, maps::PurgeDeletion)
  BELLHOP_DELETE_HANDLER(DeletePanel, lifts::DeletePanel)
#undef BELLHOP_READ_HANDLER
#undef BELLHOP_EDIT_HANDLER
#undef BELLHOP_MOVE_HANDLER
#undef BELLHOP_DELETE_HANDLER

  grpc::Status RenameMap(grpc::ServerContext* context, const v1::RenameMapRequest* request, v1::Map* response) override;
  grpc::Status DeleteMap(grpc::ServerContext* context, const v1::DeleteMapRequest* request,
                         google::protobuf::Empty* response) override;
  grpc::Status DiffVersions(grpc::ServerContext* context, const v1::DiffVersionsRequest* request,
                            v1::DiffVersionsResponse* response) override;
  grpc::Status PublishDraft(grpc::ServerContext* context, const v1::PublishDraftRequest* request,
                            v1::Map* response) override;
  grpc::Status UpdateTour(grpc::ServerContext* context, const v1::UpdateTourRequest* request,
                          v1::Map* response) override;
  grpc::Status CreateView(grpc::ServerContext* context, const v1::CreateViewRequest* request,
                          v1::View* response) override;
  grpc::Status ImportViews(grpc::ServerContext* context,
                           grpc::ServerReaderWriter<v1::ImportViewsResponse, v1::ImportViewsRequest>* stream) override;
  grpc::Status ExportViews(grpc::ServerContext* context, const v1::ExportViewsRequest* request,
                           grpc::ServerWriter<v1::View>* writer) override;
  grpc::Status CheckMap(grpc::ServerContext* context, const v1::CheckMapRequest* request,
                        v1::CheckMapResponse* response) override;
  grpc::Status PutPanel(grpc::ServerContext* context, const v1::PutPanelRequest* request, v1::Panel* response) override;
  grpc::Status GetMapSettings(grpc::ServerContext* context, const v1::GetMapSettingsRequest* request,
                              v1::MapSettings* response) override;
  grpc::Status UpdateMapSettings(grpc::ServerContext* context, const v1::UpdateMapSettingsRequest* request,
                                 v1::MapSettings* response) override;
  grpc::Status RedactMap(grpc::ServerContext* context, const v1::RedactMapRequest* request,
                         v1::RedactMapResponse* response) override;
  grpc::Status GetUpkeepReport(grpc::ServerContext* context, const v1::GetUpkeepReportRequest* request,
                               v1::UpkeepReport* response) override;

 private:
  // Responds with the `result` of an edit that may have given views another level or pose, or restored some.
  template <typename Request, typename Response>
  grpc::Status ReconstructAndRespond(const grpc::ServerContext& context, const Request& request,
                                     absl::StatusOr<Response> result, Response* response) {
    if (!result.ok()) return ToGrpc(result.status());
    if constexpr (std::is_same_v<Response, v1::Map>) {
      UpdateLandmarks(context, result->name());
    } else {
      UpdateLandmarks(context, request.map());
    }
    return SetResponse(std::move(result), response);
  }

  // Only logs a failure, because the edit is committed. The next such edit, import or start of a server tries again.
  void UpdateLandmarks(const grpc::ServerContext& context, const std::string& map_name);

  // Returns a ParallelFor that uses the thread pool, and fails with CANCELLED once the call of `context` is cancelled.
  mapping::ParallelFor MakeParallelFor(const grpc::ServerContext& context);

  // Returns the caller's name, and `method` followed by the truncated text of `request` without images or buttons.
  static maps::AuditInfo MakeAuditInfo(const grpc::ServerContext& context, const char* method,
                                       const google::protobuf::Message& request);

  maps::MapRepository& repository_;
  const lifts::LeaseManager& lease_manager_;
  scheduling::FairShareThreadPool& thread_pool_;
  Authorizer& authorizer_;
  const privacy::PeopleMasker& masker_;
  upkeep::UpkeepManager& upkeep_;
};

}  // namespace bellhop::rpc
