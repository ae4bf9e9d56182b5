// The layout of help pages.
#ifndef CUVET_TOOLS_CLI_COMMAND_LINE_HELP_H_
#define CUVET_TOOLS_CLI_COMMAND_LINE_HELP_H_

#include <span>
#include <string>

#include "tools/cli/command_line/parser.h"
#include "tools/rules/layout.h"

namespace cuvet {

// The width and colours that suit standard output.
TextStyle OutputStyle();

// In the command's notes, a line that is not indented and ends in a colon is a heading.
std::string HelpPage(const Command& command, std::span<const Command> subcommands = {});

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_COMMAND_LINE_HELP_H_
