#ifndef CUVET_TOOLS_CLI_LAUNCH_LAUNCH_H_
#define CUVET_TOOLS_CLI_LAUNCH_LAUNCH_H_

#include <string>
#include <vector>

#include "core/options/options.h"

namespace cuvet {

// Runs `command` with libcuvet.so preloaded and `settings` as its options, which parse to
// `options`. Returns the status to exit with, or dies of the signal that killed the program.
int LaunchProgram(const std::vector<std::string>& command, const std::string& settings,
                  const Options& options, bool uncached);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_LAUNCH_LAUNCH_H_
