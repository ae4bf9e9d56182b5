#include "tools/cli/run_arguments.h"

#include <filesystem>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/settings.h"
#include "core/report/suppressions.h"
#include "tools/cli/sanitizer_flags.h"
#include "tools/cli/usage.h"

namespace cuvet {
namespace {

// No option, since only the launcher can act on it.
constexpr char kUncachedFlag[] = "--uncached";

using Unread = std::span<const std::string>;

std::string FlagOf(const OptionSpec& spec) {
  return absl::StrCat("--", absl::StrReplaceAll(spec.name, {{"_", "-"}}));
}

const std::string& TakeFirst(Unread& unread) {
  const std::string& first = unread.front();
  unread = unread.subspan(1);
  return first;
}

// The value of a flag that was written without "=".
std::optional<std::string> TakeValue(const OptionSpec& spec, Unread& unread) {
  if (spec.kind != OptionSpec::Kind::kSwitch) {
    if (unread.empty() || unread[0].starts_with("--")) return std::nullopt;
    return TakeFirst(unread);
  }
  // Only compute-sanitizer's two words: others, such as "true" and "yes", are programs.
  const bool is_next_a_value =
      !unread.empty() &&
      ((spec.name == "leak_check" && (unread[0] == "full" || unread[0] == "no")) ||
       (spec.name == "attribution" && unread[0] == "marks"));
  return is_next_a_value ? TakeFirst(unread) : "1";
}

// The program's children may start in other folders. A variable may hold a whole path.
std::string Anchored(const OptionSpec& spec, const std::string& path) {
  if (path.empty() || path.starts_with("%q")) return path;
  std::error_code error;
  std::string folder = std::filesystem::current_path(error);
  if (spec.name == "log_file") absl::StrReplaceAll({{"%", "%%"}}, &folder);
  return std::filesystem::path(folder) / path;
}

void AddSetting(const OptionSpec& spec, const std::optional<std::string>& value,
                RunArguments& parsed) {
  if (!value) {
    parsed.problems.push_back(
        absl::StrCat(FlagOf(spec), " needs a value: ", FlagOf(spec), " ", spec.value_name));
    return;
  }
  Options scratch;
  if (const absl::Status status = spec.set(*value, scratch); !status.ok()) {
    parsed.problems.push_back(absl::StrCat(FlagOf(spec), ": ", status.message()));
  }
  absl::StrAppend(&parsed.settings, parsed.settings.empty() ? "" : ":", spec.name, "=",
                  Quoted(spec.kind == OptionSpec::Kind::kPath ? Anchored(spec, *value) : *value));
}

void AnchorInheritedPaths(RunArguments& parsed) {
  const std::vector<Setting> inherited = SplitSettings(parsed.settings, ":");
  for (const OptionSpec& spec : OptionSpecs()) {
    if (spec.kind != OptionSpec::Kind::kPath) continue;
    std::string path;
    for (const Setting& setting : inherited) {
      if (setting.key == spec.name && setting.problem.empty()) path = setting.value;
    }
    if (Anchored(spec, path) != path) AddSetting(spec, path, parsed);
  }
}

void SetUncached(std::string_view value, RunArguments& parsed) {
  parsed.uncached = value == "on";
  if (value != "on" && value != "off" && !absl::SimpleAtob(value, &parsed.uncached)) {
    parsed.problems.push_back(absl::StrCat(kUncachedFlag, ": '", value, "' is not 0 or 1"));
  }
}

std::string WhyNoFlag(std::string_view flag) {
  if (const std::optional<std::string> advice = AdviceOnSanitizerFlag(flag)) {
    return absl::StrCat(flag, " is a flag of compute-sanitizer. ", *advice);
  }
  std::vector<std::string> flags = {kUncachedFlag, "--help", "--version"};
  for (const OptionSpec& spec : OptionSpecs()) flags.push_back(FlagOf(spec));
  return UnknownFlag(flag, flags);
}

// Returns false for an unknown flag, after which a value cannot be told from the program.
bool TakeFlag(Unread& unread, RunArguments& parsed) {
  const std::string& argument = TakeFirst(unread);
  const size_t equals = argument.find('=');
  const std::string flag = argument.substr(0, equals);
  std::optional<std::string> value;
  if (equals != std::string::npos) value = argument.substr(equals + 1);

  for (const OptionSpec& spec : OptionSpecs()) {
    if (FlagOf(spec) != flag) continue;
    AddSetting(spec, value ? value : TakeValue(spec, unread), parsed);
    return true;
  }
  if (flag == kUncachedFlag) {
    SetUncached(value.value_or("1"), parsed);
  } else if (flag == "--help" || flag == "-h") {
    parsed.wants_help = true;
  } else if (flag == "--version") {
    parsed.wants_version = true;
  } else {
    parsed.problems.push_back(WhyNoFlag(flag));
    return false;
  }
  return true;
}

}  // namespace

RunArguments ParseRunArguments(std::span<const std::string> arguments) {
  RunArguments parsed = {.settings = Environment(kOptionsVariable)};
  AnchorInheritedPaths(parsed);
  while (!arguments.empty() && arguments[0].starts_with('-') && arguments[0] != "--") {
    const std::string& flag = arguments[0];
    if (!TakeFlag(arguments, parsed)) return parsed;
    const bool took_no_value = arguments.data() == &flag + 1 && flag.find('=') == std::string::npos;
    if (took_no_value && !arguments.empty() && (arguments[0] == "0" || arguments[0] == "1")) {
      parsed.problems.push_back(
          absl::StrCat("a switch takes its value after '=': ", flag, "=", arguments[0]));
    }
  }
  if (!arguments.empty() && arguments[0] == "--") TakeFirst(arguments);
  parsed.command.assign(arguments.begin(), arguments.end());
  if (parsed.command.empty()) {
    parsed.problems.emplace_back("run needs a program: cuvet run [OPTIONS] [--] PROGRAM");
  }
  return parsed;
}

std::vector<HelpRow> RunFlagsHelp() {
  std::vector<HelpRow> rows;
  for (const OptionSpec& spec : OptionSpecs()) {
    rows.push_back({absl::StrCat(FlagOf(spec), " ", spec.value_name), std::string(spec.help)});
  }
  rows.push_back({kUncachedFlag,
                  "Switch the caching allocators of PyTorch, CuPy and JAX off, so that each tensor "
                  "is an allocation"});
  rows.push_back({"-h, --help", "Show this help"});
  return rows;
}

Options CheckSettings(std::string_view settings, std::vector<std::string>& problems) {
  Options options = ParseOptions(settings, problems);
  Suppressions::Load(options.suppressions, problems);
  return options;
}

}  // namespace cuvet
