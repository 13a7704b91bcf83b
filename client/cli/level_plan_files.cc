#include "client/cli/level_plan_files.h"

#include <yaml-cpp/yaml.h>

#include "client/cli/commands.h"
#include "common/files.h"
#include "common/sensors/image_format.h"

namespace bellhop::cli {
namespace {

constexpr const char* kPlanDirectoryName = "plans";

v1::ListLevelPlansResponse FetchLevelPlans(const Client& client, const std::string& map) {
  v1::ListLevelPlansRequest request;
  request.set_map(map);
  const auto plans = client.CallFleet(&Client::Fleet::ListLevelPlans, request);
  return absl::IsUnimplemented(plans.status()) ? v1::ListLevelPlansResponse() : ValueOrThrow(plans);
}

}  // namespace

v1::PutLevelPlanRequest ReadNav2Map(const std::filesystem::path& yaml_path) {
  v1::PutLevelPlanRequest request;
  request.set_nav2_yaml(ValueOrThrow(ReadFile(yaml_path)));
  try {
    const YAML::Node root = YAML::Load(request.nav2_yaml());
    if (!root.IsMap() || !root["image"])
      throw CommandError(yaml_path.string() + ": has no key `image`; expected a map that Nav2's map_saver wrote");
    request.mutable_plan()->set_level(root["level"].as<std::string>(""));
    request.mutable_plan()->set_image(
        ValueOrThrow(ReadFile(yaml_path.parent_path() / root["image"].as<std::string>())));
  } catch (const YAML::Exception& error) {
    throw CommandError(absl::StrCat(yaml_path.string(), ": line ", error.mark.line + 1, ": ", error.msg));
  }
  return request;
}

void ExportLevelPlans(const Client& client, const std::string& map, const std::filesystem::path& export_directory) {
  const std::filesystem::path directory = export_directory / kPlanDirectoryName;
  const v1::ListLevelPlansResponse plans = FetchLevelPlans(client, map);
  if (!plans.plans().empty()) ThrowIfError(CreatePrivateDirectory(directory));
  for (int i = 0; i < plans.plans_size(); ++i) {
    v1::GetLevelPlanRequest request;
    request.set_map(map);
    request.set_level(plans.plans(i).level());
    const v1::LevelPlan plan = ValueOrThrow(client.CallFleet(&Client::Fleet::GetLevelPlan, request));
    const std::string image_name = absl::StrCat(i + 1, GetFileExtension(ValueOrThrow(DetectImageFormat(plan.image()))));
    YAML::Node root;
    root["level"] = plan.level();
    root["image"] = image_name;
    root["resolution"] = plan.resolution_m();
    root["origin"] = std::vector{plan.origin().x(), plan.origin().y(), plan.origin().yaw_rad()};
    ThrowIfError(WriteFile(directory / image_name, plan.image()));
    ThrowIfError(WriteFile(directory / absl::StrCat(i + 1, ".yaml"), YAML::Dump(root) + "\n"));
  }
}

void ImportLevelPlans(const Client& client, const std::string& map, const std::filesystem::path& export_directory) {
  const std::filesystem::path directory = export_directory / kPlanDirectoryName;
  if (!is_directory(directory)) return;
  const v1::ListLevelPlansResponse stored = FetchLevelPlans(client, map);
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    const std::filesystem::path& path = entry.path();
    if (path.extension() != ".yaml") continue;
    v1::PutLevelPlanRequest request = ReadNav2Map(path);
    request.set_map(map);
    if (std::ranges::count(stored.plans(), request.plan().level(), &v1::LevelPlan::level) > 0) continue;
    // The level may be in a draft that is not published yet, or the import may have renamed it.
    const absl::Status status = client.CallFleet(&Client::Fleet::PutLevelPlan, request).status();
    if (!absl::IsNotFound(status)) ThrowIfError(PrefixError(path.string(), status));
    if (!status.ok()) std::cerr << path.string() << " is not stored: " << status.message() << "\n";
  }
}

}  // namespace bellhop::cli
