#ifndef CUVET_TOOLS_CLI_REPORT_COMMAND_H_
#define CUVET_TOOLS_CLI_REPORT_COMMAND_H_

#include "CLI/CLI.hpp"

namespace cuvet {

// Adds `cuvet report`, which leaves its exit status in `status`.
void AddReportCommand(CLI::App& app, int& status);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_REPORT_COMMAND_H_
