#pragma once

#include "common/rpc/listener.h"
#include "server/replication/revocation_keeper.h"

namespace bellhop::rpc {

// The gRPC handler of AccessService. proto/bellhop/v1/access.proto documents the call.
class AccessService : public v1::AccessService::Service {
 public:
  // `keeper` must outlive the service.
  explicit AccessService(replication::RevocationKeeper& keeper) : keeper_(keeper) {}

  grpc::Status SyncRevocations(grpc::ServerContext* /*context*/, const v1::SyncRevocationsRequest* request,
                               v1::SyncRevocationsResponse* response) override {
    return SetResponse(keeper_.SyncRevocations(*request), response);
  }

 private:
  replication::RevocationKeeper& keeper_;
};

}  // namespace bellhop::rpc
