// The subcommands of cuvet, each defined in the file of its name.
#ifndef CUVET_TOOLS_CLI_COMMANDS_COMMANDS_H_
#define CUVET_TOOLS_CLI_COMMANDS_COMMANDS_H_

#include <string_view>

#include "core/options/options.h"
#include "tools/cli/command_line/parser.h"

namespace cuvet {

Command RunCommand();
Command ReportCommand();
Command RulesCommand();
Command DoctorCommand();

// ParseOptions, which also checks the file of suppressions that the options name.
Options CheckSettings(std::string_view settings, Problems& problems);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_COMMANDS_COMMANDS_H_
