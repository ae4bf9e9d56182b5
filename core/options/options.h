#ifndef CUVET_CORE_OPTIONS_OPTIONS_H_
#define CUVET_CORE_OPTIONS_OPTIONS_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/options/rule.h"

namespace cuvet {

inline constexpr char kOptionsVariable[] = "CUVET_OPTIONS";

enum class LogFormat : uint8_t { kText, kJson };
enum class Attribution : uint8_t { kOff, kOn, kMarks };
enum class OnError : uint8_t { kContinue, kBlock, kAbort, kTrap };

struct Options {
#define CUVET_OPTION(Type, name, initial, ...) Type name{initial};
#include "core/options/option_list.inc"
#undef CUVET_OPTION
};

// An option as the command line and its help see it.
struct OptionSpec {
  enum class Kind : uint8_t { kValue, kPath, kSwitch };

  std::string_view name;
  Kind kind;
  std::string_view value_name;
  std::string_view help;
  absl::Status (*set)(std::string_view value, Options& options);
};

std::span<const OptionSpec> OptionSpecs();

// Reads 0, 1 or one of their synonyms. Leaves `is_on` alone if it fails.
absl::Status ParseSwitch(std::string_view value, bool& is_on);

// Reads `key=value:key=value`. A bad setting adds to `problems`; the others still apply.
Options ParseOptions(std::string_view text, std::vector<std::string>& problems);

}  // namespace cuvet

#endif  // CUVET_CORE_OPTIONS_OPTIONS_H_
