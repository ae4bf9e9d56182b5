// The argument parser of all commands. CLI11 would not do for `cuvet run`: it can tell neither
// `--leak-check full` from `--leak-check ./app`, nor `--log-file=` from `--log-file`.
#ifndef CUVET_TOOLS_CLI_COMMAND_LINE_PARSER_H_
#define CUVET_TOOLS_CLI_COMMAND_LINE_PARSER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace cuvet {

inline constexpr int kUsageError = 2;

// Sentences for the user on what is wrong with a command line.
using Problems = std::vector<std::string>;

// A value follows a space or '='. A switch needs none, and then has the value "1".
struct Flag {
  std::string name;             // "--output"
  std::string_view value_name;  // "PATH". Empty for a switch.
  std::string_view help;        // Empty to hide the flag.
  std::string_view short_name;  // "-o"
  bool may_repeat = false;      // A switch always may.
  // The words that are a switch's value even after a space.
  std::vector<std::string_view> spaced_values;
  // Without it, a switch takes 0, 1 and their synonyms, and another flag takes anything.
  std::function<absl::Status(std::string_view value)> check;
};

struct Arguments {
  std::vector<std::string> All(std::string_view flag) const;
  std::optional<std::string> Last(std::string_view flag) const;
  bool IsOn(std::string_view flag) const;

  std::vector<std::pair<std::string, std::string>> flags;  // Long names, with their values.
  std::vector<std::string> operands;                       // The arguments that are not flags.
  Problems problems;
};

struct Command {
  // With kCommandLine, the first operand names a program, and all after it is left untouched.
  enum class Operands : uint8_t { kNone, kAtMostOne, kAny, kCommandLine };

  std::string_view name;
  std::string_view summary;
  std::string_view usage;
  Operands operands = Operands::kNone;
  std::string_view operand_name;
  std::string_view operand_help;
  std::vector<Flag> flags;
  // Returns a message for a flag that is not in `flags`, or nothing to suggest the nearest.
  std::optional<std::string> (*explain_unknown_flag)(std::string_view flag) = nullptr;
  std::string_view notes;                  // The end of its help page.
  int (*run)(const Arguments& arguments);  // Returns the exit status.
};

inline Flag HelpFlag() { return {"--help", "", "Show this help", "-h"}; }

Arguments ParseArguments(const Command& command, std::span<const std::string> words);

// Writes each problem to stderr as one printable line, and returns kUsageError.
int Refuse(const Problems& problems);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_COMMAND_LINE_PARSER_H_
