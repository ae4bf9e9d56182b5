// The layout of help pages.
#ifndef CUVET_TOOLS_CLI_HELP_H_
#define CUVET_TOOLS_CLI_HELP_H_

#include <string>
#include <string_view>
#include <vector>

#include "CLI/CLI.hpp"
#include "tools/rules/markdown.h"

namespace cuvet {

// The width and colours that suit standard output.
TextStyle OutputStyle();

struct HelpRow {
  std::string term;
  std::string meaning;
};

// Two indented columns.
std::string HelpTable(const std::vector<HelpRow>& rows);

// A command's description, usage, subcommands and options, and then its footer as it is written. A
// line that is not indented and ends in a colon is a heading.
std::string HelpPage(const CLI::App& command);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_HELP_H_
