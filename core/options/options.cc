#include "core/options/options.h"

#include <algorithm>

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

absl::Status ParseText(std::string_view value, std::string& text) {
  text = value;
  return absl::OkStatus();
}

absl::Status ParseAttribution(std::string_view value, Attribution& attribution) {
  bool is_on = false;
  if (value != "marks" && !ParseSwitch(value, is_on).ok()) return NotA("0, 1 or marks", value);
  attribution = value == "marks" ? Attribution::kMarks
                : is_on          ? Attribution::kOn
                                 : Attribution::kOff;
  return absl::OkStatus();
}

// compute-sanitizer's words are "full" and "no".
absl::Status ParseLeakCheck(std::string_view value, bool& is_on) {
  return ParseSwitch(value == "full" ? "1" : value, is_on).ok()
             ? absl::OkStatus()
             : NotA("0 or 1, or full or no", value);
}

template <uint32_t kLargest, typename Number>
absl::Status ParseNumber(std::string_view value, Number& result) {
  uint32_t number = 0;
  if (!absl::SimpleAtoi(value, &number) || number > kLargest) {
    return NotA(absl::StrCat("a number from 0 to ", kLargest), value);
  }
  result = static_cast<Number>(number);
  return absl::OkStatus();
}

absl::Status ParseSeconds(std::string_view value, double& result) {
  constexpr double kShortest = 0.001;
  constexpr double kLongest = 1e9;
  double seconds = 0;
  if (!absl::SimpleAtod(value, &seconds) ||
      !(seconds == 0 || (seconds >= kShortest && seconds <= kLongest))) {
    return NotA("a number of seconds from 0.001, or 0", value);
  }
  result = seconds;
  return absl::OkStatus();
}

// `kNames` are in the order of the enum.
template <const auto& kNames, typename Enum>
absl::Status ParseChoice(std::string_view value, Enum& choice) {
  const auto name = std::ranges::find(kNames, value);
  if (name == std::end(kNames)) {
    return NotA(absl::StrCat("one of ", absl::StrJoin(kNames, ", "), SuggestNearest(value, kNames)),
                value);
  }
  choice = static_cast<Enum>(name - std::begin(kNames));
  return absl::OkStatus();
}

absl::Status ParseRules(std::string_view value, RuleSet& rules) {
  absl::Status status;
  for (std::string_view name : absl::StrSplit(value, ',', absl::SkipWhitespace())) {
    name = absl::StripAsciiWhitespace(name);
    if (const auto* rule = std::ranges::find(kRuleNames, name); rule != std::end(kRuleNames)) {
      rules.Add(static_cast<Rule>(rule - kRuleNames));
    } else {
      status.Update(NotA(absl::StrCat("a rule", SuggestNearest(name, kRuleNames)), name));
    }
  }
  return status;
}

constexpr OptionSpec kSpecs[] = {
#define CUVET_OPTION(Type, name, initial, parser, kind, value_name, help) \
  {#name, Kind::kind, value_name, help,                                   \
   [](std::string_view value, Options& options) { return parser(value, options.name); }},
#include "core/options/option_list.inc"
#undef CUVET_OPTION
};

std::string Apply(const Setting& setting, Options& options) {
  const auto* spec = std::ranges::find(kSpecs, setting.key, &OptionSpec::name);
  if (spec == std::end(kSpecs)) {
    std::vector<std::string_view> names;
    for (const OptionSpec& known : kSpecs) names.push_back(known.name);
    return absl::StrCat("unknown option '", setting.key, "'", SuggestNearest(setting.key, names));
  }
  if (!setting.problem.empty()) return setting.problem;
  const absl::Status status = spec->set(setting.value, options);
  return status.ok() ? "" : absl::StrCat(setting.key, ": ", status.message());
}

}  // namespace

std::span<const OptionSpec> OptionSpecs() { return kSpecs; }

absl::Status ParseSwitch(std::string_view value, bool& is_on) {
  if (value == "on" || value == "off") value = value == "on" ? "1" : "0";
  return absl::SimpleAtob(value, &is_on) ? absl::OkStatus() : NotA("0 or 1", value);
}

Options ParseOptions(std::string_view text, std::vector<std::string>& problems) {
  Options options;
  const std::vector<Setting> settings = SplitSettings(text, ":");
  for (const Setting& setting : settings) {
    if (const std::string problem = Apply(setting, options); !problem.empty()) {
      problems.push_back(absl::StrCat(kOptionsVariable, ": ", problem));
    }
  }
  const auto is_set = [&](std::string_view key) {
    return std::ranges::count(settings, key, &Setting::key) != 0;
  };
  if (options.log_file.ends_with(".jsonl") && !is_set("log_format")) {
    options.log_format = LogFormat::kJson;
  }
  if (!is_set("bounds")) options.bounds = options.strict;
  if (!is_set("stream_order")) options.stream_order = options.strict;
  return options;
}

}  // namespace cuvet
