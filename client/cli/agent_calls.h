// Calls to a robot's agent, for the subcommands of the `bellhop` command.
#pragma once

#include "bellhop/v1/agent.grpc.pb.h"
#include "client/cli/commands.h"

namespace bellhop::cli {

using AgentStub = v1::AgentService::Stub;

inline void ThrowIfAgentError(const GlobalOptions& globals, const grpc::Status& status) {
  ThrowIfError(PrefixError("the agent at " + globals.agent, FromGrpc(status)));
}

// Calls `method` without a deadline, because the agent enforces each task's timeout. SIGINT cancels the call, and a
// task that depends on it.
template <typename Request, typename Response>
Response CallAgent(const GlobalOptions& globals, Client::Method<AgentStub, Request, Response> method,
                   const Request& request) {
  grpc::ClientContext context;
  Response response;
  ThrowIfAgentError(globals,
                    (*v1::AgentService::NewStub(globals.CreateAgentChannel()).*method)(&context, request, &response));
  return response;
}

}  // namespace bellhop::cli
