// Reads and writes level plans as Nav2 map files. Functions throw CommandError.
#pragma once

#include <filesystem>

#include "client/client.h"

namespace bellhop::cli {

// Returns a request with the text of the Nav2 map YAML at `yaml_path`, and the image that it names.
v1::PutLevelPlanRequest ReadNav2Map(const std::filesystem::path& yaml_path);

// Writes each plan of `map` to the directory `plans` of `export_directory`, as a Nav2 map with the extra key `level`.
void ExportLevelPlans(const Client& client, const std::string& map, const std::filesystem::path& export_directory);

// Stores the plans that ExportLevelPlans wrote, for the levels of `map` that have none.
void ImportLevelPlans(const Client& client, const std::string& map, const std::filesystem::path& export_directory);

}  // namespace bellhop::cli
