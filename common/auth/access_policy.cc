#include "common/auth/access_policy.h"

#include "absl/strings/str_split.h"

namespace bellhop {
namespace {

enum Logging { kNotLogged, kLogged };
using RulesByMethod = std::map<std::string, AccessRule, std::less<>>;

RulesByMethod BuildPolicy() {
  constexpr unsigned kAnyone = kRobot | kMapper | kOperator | kServer;
  constexpr unsigned kReaders = kRobot | kMapper | kOperator;
  RulesByMethod policy;
  const auto allow_methods = [&](unsigned roles, Logging logging, const char* service,
                                 std::initializer_list<const char*> methods) {
    for (const char* method : methods) policy[absl::StrCat("/", service, "/", method)] = {roles, logging == kLogged};
  };
  allow_methods(kAnyone, kNotLogged, "grpc.health.v1.Health", {"Check", "Watch"});
  allow_methods(kAnyone, kNotLogged, "grpc.reflection.v1.ServerReflection", {"ServerReflectionInfo"});
  allow_methods(kAnyone, kNotLogged, "grpc.reflection.v1alpha.ServerReflection", {"ServerReflectionInfo"});
  allow_methods(kOperator | kServer, kNotLogged, "http", {"metrics"});
  allow_methods(kReaders, kNotLogged, "http", {"console"});

  allow_methods(kReaders, kNotLogged, "bellhop.v1.PerceptionService", {"Localize", "ParsePanel", "StreamFrames"});
  const char* maps = "bellhop.v1.MapService";
  allow_methods(kAnyone, kNotLogged, maps, {"ListMaps"});
  allow_methods(kReaders, kNotLogged, maps, {"GetMap", "ListPlaces", "ListViews", "ListPanels", "ListLifts"});
  allow_methods(kMapper | kOperator, kNotLogged, maps, {"GetView", "CheckMap"});
  allow_methods(kMapper | kOperator, kLogged, maps, {"CreateMap", "CreatePlace", "CreateView", "ImportViews"});
  allow_methods(kOperator, kNotLogged, maps, {"ListDeletions", "ListChanges"});
  allow_methods(kOperator, kLogged, maps,
                {"RenameMap", "DeleteMap", "RenamePlace", "MergePlaces", "SplitPlace", "DeletePlace", "RenameView",
                 "DeleteView", "ExportViews", "PutPanel", "DeletePanel", "PutLift", "Undelete", "Purge"});
  allow_methods(kReaders, kNotLogged, maps, {"ListTours"});
  allow_methods(kOperator, kNotLogged, maps, {"ListVersions", "DiffVersions"});
  allow_methods(kOperator, kLogged, maps,
                {"RollBackMap", "SetRetention", "PublishDraft", "DiscardDraft", "UpdateTour", "DeleteTour"});
  allow_methods(kMapper | kOperator, kNotLogged, maps, {"GetMapSettings", "GetUpkeepReport"});
  allow_methods(kOperator, kLogged, maps, {"UpdateMapSettings", "RedactMap"});
  const char* fleet = "bellhop.v1.FleetService";
  allow_methods(kRobot | kOperator, kNotLogged, fleet, {"UpdateLease", "ListLeases"});
  allow_methods(kRobot | kOperator, kNotLogged, fleet, {"ConnectRobot"});
  allow_methods(kOperator, kNotLogged, fleet, {"ListRobots", "GetLevelPlan", "ListLevelPlans"});
  allow_methods(kOperator, kLogged, fleet, {"StopRobots", "PutLevelPlan", "DeleteLevelPlan"});
  allow_methods(kOperator, kLogged, fleet, {"ClearLease"});
  allow_methods(kRobot | kOperator | kServer, kNotLogged, "bellhop.v1.ReplicationService",
                {"ListMapHeads", "DiffBuckets", "ReadViewData", "GetReplicaStatus"});
  allow_methods(kAnyone, kNotLogged, "bellhop.v1.AccessService", {"SyncRevocations"});
  allow_methods(kAnyone, kNotLogged, "bellhop.v1.AgentService", {"Stop", "WatchStatus"});
  allow_methods(kOperator, kNotLogged, "bellhop.v1.AgentService",
                {"Press", "Relocalize", "Ride", "ListTasks", "ListDecisions"});
  allow_methods(kOperator, kNotLogged, "bellhop.v1.AgentService",
                {"StartRide", "GetRide", "WatchRide", "CancelRide", "MeasureDoor"});
  return policy;
}

}  // namespace

const std::map<std::string, Role>& GetRolesByName() {
  static const std::map<std::string, Role> kNames = {
      {"robot", kRobot}, {"mapper", kMapper}, {"operator", kOperator}, {"server", kServer}};
  return kNames;
}

Caller::Caller(std::string common_name) : identity(std::move(common_name)) {
  if (identity.empty()) return;
  const std::vector<std::string> parts = absl::StrSplit(identity, '/');
  role = parts.size() == 3 && GetRolesByName().contains(parts[0]) ? GetRolesByName().at(parts[0]) : kNoRole;
  name = role != kNoRole ? parts[1] : "";
}

absl::Status Caller::CheckActsAs(std::string_view field, const std::string& robot) const {
  if (role == kOperator || robot.empty() || (role == kRobot && robot == name)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat(field, ": this certificate is for '", name, "', and cannot act as '", robot, "'"));
}

AccessRule GetAccessRule(std::string_view method) {
  static const auto kPolicy = BuildPolicy();
  const auto found = kPolicy.find(method);
  return found != kPolicy.end() ? found->second : AccessRule();
}

}  // namespace bellhop
