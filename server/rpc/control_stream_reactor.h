#pragma once

#include "bellhop/v1/fleet.grpc.pb.h"
#include "common/auth/authorizer.h"
#include "server/fleet_registry.h"

namespace bellhop::rpc {

// Returns a reactor that serves one ConnectRobot call, and deletes itself. `fleet` and `authorizer` must outlive it.
grpc::ServerBidiReactor<v1::ConnectRobotRequest, v1::ConnectRobotResponse>* CreateControlStreamReactor(
    const grpc::CallbackServerContext& context, FleetRegistry& fleet, Authorizer& authorizer);

}  // namespace bellhop::rpc
