#pragma once

#include "client/cli/commands.h"

namespace bellhop::cli {

// Adds the subcommands of `bellhop lift` that show and edit banks: their cars, doors, hall stations and heights.
void AddBankCommands(CLI::App& lift, const GlobalOptions& globals);

}  // namespace bellhop::cli
