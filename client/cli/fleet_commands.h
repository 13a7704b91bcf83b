#pragma once

#include "client/cli/commands.h"

namespace bellhop::cli {

// Adds `fleet`, `fleet stop` and `map plan`. `app` must have the subcommand `map`.
void AddFleetCommands(CLI::App& app, const GlobalOptions& globals);

}  // namespace bellhop::cli
