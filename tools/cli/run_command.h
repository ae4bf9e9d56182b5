#ifndef CUVET_TOOLS_CLI_RUN_COMMAND_H_
#define CUVET_TOOLS_CLI_RUN_COMMAND_H_

#include "CLI/CLI.hpp"

namespace cuvet {

// Adds `cuvet run`, which leaves its exit status in `status`.
void AddRunCommand(CLI::App& app, int& status);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_RUN_COMMAND_H_
