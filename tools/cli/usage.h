// How every subcommand refuses a command line.
#ifndef CUVET_TOOLS_CLI_USAGE_H_
#define CUVET_TOOLS_CLI_USAGE_H_

#include <string>
#include <string_view>
#include <vector>

#include "CLI/CLI.hpp"

namespace cuvet {

inline constexpr int kUsageError = 2;

// Writes each problem to stderr as one printable line, and returns kUsageError.
int Refuse(const std::vector<std::string>& problems);

// These name what was probably meant. `argument` may end in "=VALUE".
std::string UnknownCommand(const CLI::App& app, std::string_view name);
std::string UnknownFlag(std::string_view argument, const std::vector<std::string>& flags);

// What is wrong with the command line that `app` failed to parse.
std::vector<std::string> ProblemsOf(const CLI::App& app, const CLI::ParseError& error);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_USAGE_H_
