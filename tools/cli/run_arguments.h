// The command line of `cuvet run`. CLI11 cannot read it: it could tell neither `--leak-check full`
// from `--leak-check ./app`, nor `--log-file=` from `--log-file`.
#ifndef CUVET_TOOLS_CLI_RUN_ARGUMENTS_H_
#define CUVET_TOOLS_CLI_RUN_ARGUMENTS_H_

#include <span>
#include <string>
#include <vector>

#include "core/options/options.h"
#include "tools/cli/help.h"

namespace cuvet {

struct RunArguments {
  std::string settings;  // CUVET_OPTIONS, followed by the flags in the same form.
  bool uncached = false;
  bool wants_help = false;
  bool wants_version = false;
  std::vector<std::string> command;  // The program and its arguments, untouched.
  std::vector<std::string> problems;
};

RunArguments ParseRunArguments(std::span<const std::string> arguments);

std::vector<HelpRow> RunFlagsHelp();

// ParseOptions, which also tries the file of suppressions.
Options CheckSettings(std::string_view settings, std::vector<std::string>& problems);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_RUN_ARGUMENTS_H_
