#ifndef CUVET_TOOLS_CLI_HELP_COMMAND_H_
#define CUVET_TOOLS_CLI_HELP_COMMAND_H_

#include "CLI/CLI.hpp"

namespace cuvet {

// Adds `cuvet help`, which leaves its exit status in `status`.
void AddHelpCommand(CLI::App& app, int& status);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_HELP_COMMAND_H_
