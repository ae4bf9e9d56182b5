#include "core/options/options.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/settings.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

using Kind = OptionSpec::Kind;

constexpr std::string_view kLogFormats[] = {"text", "json"};
constexpr std::string_view kErrorActions[] = {"continue", "block", "abort", "trap"};

absl::Status NotA(std::string_view what, std::string_view value) {
  return absl::InvalidArgumentError(absl::StrCat("'", value, "' is not ", what));
}

template <auto kMember>
absl::Status SetText(std::string_view value, Options& options) {
  options.*kMember = value;
  return absl::OkStatus();
}

std::optional<bool> ParseSwitch(std::string_view value) {
  bool is_on = value == "on";
  return is_on || value == "off" || absl::SimpleAtob(value, &is_on) ? std::optional(is_on)
                                                                    : std::nullopt;
}

template <auto kMember>
absl::Status SetSwitch(std::string_view value, Options& options) {
  const std::optional<bool> is_on = ParseSwitch(value);
  if (!is_on) return NotA("0 or 1", value);
  options.*kMember = *is_on;
  return absl::OkStatus();
}

absl::Status SetAttribution(std::string_view value, Options& options) {
  const std::optional<bool> is_on = ParseSwitch(value);
  if (!is_on && value != "marks") return NotA("0, 1 or marks", value);
  options.attribution = !is_on   ? Attribution::kMarks
                        : *is_on ? Attribution::kOn
                                 : Attribution::kOff;
  return absl::OkStatus();
}

// compute-sanitizer's words are "full" and "no".
absl::Status SetLeakCheck(std::string_view value, Options& options) {
  return SetSwitch<&Options::leak_check>(value == "full" ? "1" : value, options).ok()
             ? absl::OkStatus()
             : NotA("0 or 1, or full or no", value);
}

template <auto kMember, uint32_t kLargest>
absl::Status SetNumber(std::string_view value, Options& options) {
  uint32_t number = 0;
  if (!absl::SimpleAtoi(value, &number) || number > kLargest) {
    return NotA(absl::StrCat("a number from 0 to ", kLargest), value);
  }
  options.*kMember = static_cast<std::remove_reference_t<decltype(options.*kMember)>>(number);
  return absl::OkStatus();
}

template <auto kMember>
absl::Status SetSeconds(std::string_view value, Options& options) {
  constexpr double kShortest = 0.001;
  constexpr double kLongest = 1e9;
  double seconds = 0;
  if (!absl::SimpleAtod(value, &seconds) ||
      !(seconds == 0 || (seconds >= kShortest && seconds <= kLongest))) {
    return NotA("a number of seconds from 0.001, or 0", value);
  }
  options.*kMember = seconds;
  return absl::OkStatus();
}

// `kNames` are in the order of the member's enum.
template <auto kMember, const auto& kNames>
absl::Status SetChoice(std::string_view value, Options& options) {
  const auto name = std::ranges::find(kNames, value);
  if (name == std::end(kNames)) {
    return NotA(absl::StrCat("one of ", absl::StrJoin(kNames, ", "), "; the nearest is '",
                             Nearest(value, kNames), "'"),
                value);
  }
  options.*kMember =
      static_cast<std::remove_reference_t<decltype(options.*kMember)>>(name - std::begin(kNames));
  return absl::OkStatus();
}

absl::Status Disable(std::string_view value, Options& options) {
  absl::Status status;
  for (std::string_view name : absl::StrSplit(value, ',', absl::SkipWhitespace())) {
    name = absl::StripAsciiWhitespace(name);
    if (const auto* rule = std::ranges::find(kRuleNames, name); rule != std::end(kRuleNames)) {
      options.disabled.set(rule - kRuleNames);
    } else {
      status.Update(
          NotA(absl::StrCat("a rule; the nearest is '", Nearest(name, kRuleNames), "'"), name));
    }
  }
  return status;
}

constexpr OptionSpec kSpecs[] = {
    {"log_file", Kind::kPath, "PATH", "Append to this file, not stderr; expands %p, %h and %q{VAR}",
     SetText<&Options::log_file>},
    {"log_format", Kind::kValue, "FORMAT", "text (default) or json",
     SetChoice<&Options::log_format, kLogFormats>},
    {"on_error", Kind::kValue, "ACTION", "continue (default), block, abort or trap",
     SetChoice<&Options::on_error, kErrorActions>},
    {"error_exitcode", Kind::kValue, "STATUS",
     "Exit with this status if an error was found and the program would have exited with 0",
     SetNumber<&Options::error_exitcode, 255>},
    {"print_limit", Kind::kValue, "COUNT",
     "Findings to print for one rule at one call site (default 1; 0 for all)",
     SetNumber<&Options::print_limit, UINT32_MAX>},
    {"disable", Kind::kValue, "RULES", "Rules to switch off, separated by commas", Disable},
    {"suppressions", Kind::kPath, "PATH", "A file of findings to ignore",
     SetText<&Options::suppressions>},
    {"leak_check", Kind::kSwitch, "", "Report memory that is never freed; also takes full or no",
     SetLeakCheck},
    {"repair", Kind::kSwitch, "", "Carry out what a mistaken call evidently meant",
     SetSwitch<&Options::repair>},
    {"guard", Kind::kSwitch, "", "Find kernels and copies that overrun their buffers",
     SetSwitch<&Options::guard>},
    {"guard_budget", Kind::kValue, "MIB", "Extra device memory that guard may use (default 1024)",
     SetNumber<&Options::guard_budget, UINT32_MAX>},
    {"guard_pages", Kind::kSwitch, "",
     "Let guard use unmapped pages; with 0, only canaries (default 1)",
     SetSwitch<&Options::guard_pages>},
    {"stream_order", Kind::kSwitch, "", "Find streams that use the same memory in no fixed order",
     SetSwitch<&Options::stream_order>},
    {"attribution", Kind::kSwitch, "",
     "Find the launch behind a fault (default 1); marks does so by documented calls alone",
     SetAttribution},
    {"hang_timeout", Kind::kValue, "SECONDS",
     "Report a wait that lasts longer, with the launch that is running",
     SetSeconds<&Options::hang_timeout>},
    {"patch", Kind::kSwitch, "",
     "Redirect calls in memory, to see what a static runtime rejects and the driver prints "
     "(default 1)",
     SetSwitch<&Options::patch>},
    {"cupti", Kind::kSwitch, "", "Use CUPTI for a static runtime that is not patched (default 1)",
     SetSwitch<&Options::cupti>},
};

std::string Apply(const Setting& setting, Options& options) {
  const auto* spec = std::ranges::find(kSpecs, setting.key, &OptionSpec::name);
  if (spec == std::end(kSpecs)) {
    std::vector<std::string_view> names;
    for (const OptionSpec& known : kSpecs) names.push_back(known.name);
    return absl::StrCat("unknown option '", setting.key, "'; the nearest is '",
                        Nearest(setting.key, names), "'");
  }
  if (!setting.problem.empty()) return setting.problem;
  const absl::Status status = spec->set(setting.value, options);
  return status.ok() ? "" : absl::StrCat(setting.key, ": ", status.message());
}

}  // namespace

std::span<const OptionSpec> OptionSpecs() { return kSpecs; }

Options ParseOptions(std::string_view text, std::vector<std::string>& problems) {
  Options options;
  for (const Setting& setting : SplitSettings(text, ":")) {
    if (const std::string problem = Apply(setting, options); !problem.empty()) {
      problems.push_back(absl::StrCat(kOptionsVariable, ": ", problem));
    }
  }
  return options;
}

}  // namespace cuvet
