#ifndef CUVET_TOOLS_CLI_LAUNCH_UNCACHED_H_
#define CUVET_TOOLS_CLI_LAUNCH_UNCACHED_H_

#include <filesystem>

namespace cuvet {

// Sets the variables that switch the frameworks' caching allocators off, and says so on stderr.
// `prefix` is where cuvet is installed.
void SwitchCachesOff(const std::filesystem::path& prefix);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_LAUNCH_UNCACHED_H_
