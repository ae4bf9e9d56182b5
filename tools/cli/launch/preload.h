// Where cuvet's files are, and the environment that makes a program load them.
#ifndef CUVET_TOOLS_CLI_LAUNCH_PRELOAD_H_
#define CUVET_TOOLS_CLI_LAUNCH_PRELOAD_H_

#include <filesystem>
#include <string_view>

#include "absl/status/status.h"

namespace cuvet {

// Puts `item` first in an environment variable that is a list with colons.
void PrependToVariable(const char* variable, std::string_view item);

// The folder that holds bin/, lib/ and share/, found from this executable's real path.
std::filesystem::path InstallPrefix();

// The prefix's libcuvet.so, or the file that CUVET_LIBRARY names.
std::filesystem::path LibraryPath();

// Changes this process's environment so that the programs it starts preload `library`, and with
// `guard` the heap hooks beside it.
absl::Status SetUpPreload(std::filesystem::path library, bool guard);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_LAUNCH_PRELOAD_H_
