// Runs a program as a child, with the signals and exit status that it would have without cuvet.
#ifndef CUVET_TOOLS_CLI_LAUNCH_SUPERVISE_H_
#define CUVET_TOOLS_CLI_LAUNCH_SUPERVISE_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cuvet {

// Runs the program, passes signals on to it, and returns its wait status; or nothing, with errno
// set, if no process can be made. If the program cannot be run, the child calls `if_not_run`.
std::optional<int> Supervise(const std::vector<std::string>& command,
                             const std::function<void()>& if_not_run);

// Raises `signal` with its default action. Returns only if that does not end the process.
void DieOf(int signal);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_LAUNCH_SUPERVISE_H_
