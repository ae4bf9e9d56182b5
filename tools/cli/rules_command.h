#ifndef CUVET_TOOLS_CLI_RULES_COMMAND_H_
#define CUVET_TOOLS_CLI_RULES_COMMAND_H_

#include "CLI/CLI.hpp"

namespace cuvet {

// Adds `cuvet rules`, which leaves its exit status in `status`.
void AddRulesCommand(CLI::App& app, int& status);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_RULES_COMMAND_H_
