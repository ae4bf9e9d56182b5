// How every subcommand refuses a command line.
#ifndef CUVET_TOOLS_CLI_USAGE_H_
#define CUVET_TOOLS_CLI_USAGE_H_

#include <string>
#include <vector>

namespace cuvet {

inline constexpr int kUsageError = 2;

// Writes each problem to stderr as one printable line, and returns kUsageError.
int Refuse(const std::vector<std::string>& problems);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_USAGE_H_
