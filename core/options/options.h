#ifndef CUVET_CORE_OPTIONS_OPTIONS_H_
#define CUVET_CORE_OPTIONS_OPTIONS_H_

#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/report/rule.h"

namespace cuvet {

inline constexpr char kOptionsVariable[] = "CUVET_OPTIONS";

enum class LogFormat : uint8_t { kText, kJson };
enum class Attribution : uint8_t { kOff, kOn, kMarks };
enum class OnError : uint8_t { kContinue, kBlock, kAbort, kTrap };

struct Options {
  std::string log_file;
  LogFormat log_format = LogFormat::kText;
  OnError on_error = OnError::kContinue;
  int error_exitcode = 0;
  uint64_t print_limit = 1;
  std::bitset<kRuleCount> disabled;
  std::string suppressions;
  bool leak_check = false;
  bool repair = false;
  bool guard = false;
  uint32_t guard_budget = 1024;  // In MiB.
  bool guard_pages = true;
  bool stream_order = false;
  Attribution attribution = Attribution::kOn;
  double hang_timeout = 0;  // In seconds.
  bool patch = true;
  bool cupti = true;
};

// The one declaration of an option, from which its flag follows.
struct OptionSpec {
  enum class Kind : uint8_t { kValue, kPath, kSwitch };

  std::string_view name;
  Kind kind;
  std::string_view value_name;
  std::string_view help;
  absl::Status (*set)(std::string_view value, Options& options);
};

std::span<const OptionSpec> OptionSpecs();

// Reads `key=value:key=value`. A bad setting adds to `problems`; the others still apply.
Options ParseOptions(std::string_view text, std::vector<std::string>& problems);

}  // namespace cuvet

#endif  // CUVET_CORE_OPTIONS_OPTIONS_H_
