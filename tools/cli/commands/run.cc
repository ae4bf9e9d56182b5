#include <filesystem>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/settings.h"
#include "core/report/suppressions.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/launch/launch.h"
#include "tools/rules/catalogue.h"

namespace cuvet {
namespace {

constexpr char kRunNotes[] =
    R"(A value follows a space or '='. To turn a switch off, add '=0'. Flags add to
CUVET_OPTIONS, and all that follows PROGRAM is the program's.

Examples:
  cuvet run python train.py --epochs 3
  cuvet run --leak-check full --error-exitcode 1 ./app
  cuvet run --guard --uncached python train.py
  cuvet run --log-format json --log-file %h.%p.jsonl torchrun train.py

Exit status:
  The program's own, or that of --error-exitcode. Otherwise 2 (usage),
  125 (library missing), 126 (cannot execute) or 127 (program not found).)";

std::string FlagName(const OptionSpec& spec) {
  return absl::StrCat("--", absl::StrReplaceAll(spec.name, {{"_", "-"}}));
}

Flag FlagFor(const OptionSpec& spec) {
  Flag flag = {
      .name = FlagName(spec), .value_name = spec.value_name, .help = spec.help, .may_repeat = true};
  // Only these words: others, such as "true" and "yes", are programs.
  if (spec.name == "leak_check") flag.spaced_values = {"full", "no"};
  if (spec.name == "attribution") flag.spaced_values = {"marks"};
  flag.check = [&spec](std::string_view value) {
    Options scratch;
    return spec.set(value, scratch);
  };
  return flag;
}

std::optional<std::string> ExplainSanitizerFlag(std::string_view flag) {
  if (!SanitizerFlagAdvice().contains(flag)) return std::nullopt;
  return absl::StrCat(flag, " is a flag of compute-sanitizer. ", SanitizerFlagAdvice().at(flag));
}

// Makes a path absolute, since the program's children may start in other folders. Leaves other
// values alone, and a path that starts with %q{VAR}, which may expand to an absolute one.
std::string WithAbsolutePath(const OptionSpec& spec, const std::string& value) {
  if (spec.kind != OptionSpec::Kind::kPath || value.empty() || value.starts_with("%q"))
    return value;
  std::error_code error;
  std::string folder = std::filesystem::current_path(error);
  if (spec.name == "log_file") absl::StrReplaceAll({{"%", "%%"}}, &folder);
  return std::filesystem::path(folder) / value;
}

// CUVET_OPTIONS for the program: what cuvet inherited, and then the flags, which override that.
std::string SettingsFor(const Arguments& arguments) {
  std::string settings = Environment(kOptionsVariable);
  const std::vector<Setting> inherited = SplitSettings(settings, ":");
  for (const OptionSpec& spec : OptionSpecs()) {
    const auto append = [&](const std::string& value) {
      absl::StrAppend(&settings, settings.empty() ? "" : ":", spec.name, "=",
                      Quoted(WithAbsolutePath(spec, value)));
    };
    std::string last;
    for (const Setting& setting : inherited) {
      if (setting.key == spec.name && setting.problem.empty()) last = setting.value;
    }
    if (WithAbsolutePath(spec, last) != last) append(last);
    for (const std::string& value : arguments.All(FlagName(spec))) append(value);
  }
  return settings;
}

int Run(const Arguments& arguments) {
  if (arguments.operands.empty()) {
    return Refuse({"run needs a program: cuvet run [OPTIONS] [--] PROGRAM"});
  }
  const std::string settings = SettingsFor(arguments);
  Problems problems;
  const Options options = CheckSettings(settings, problems);
  if (!problems.empty()) return Refuse(problems);
  return LaunchProgram(arguments.operands, settings, options, arguments.IsOn("--uncached"));
}

}  // namespace

Options CheckSettings(std::string_view settings, Problems& problems) {
  Options options = ParseOptions(settings, problems);
  Suppressions::Load(options.suppressions, problems);
  return options;
}

Command RunCommand() {
  std::vector<Flag> flags;
  for (const OptionSpec& spec : OptionSpecs()) flags.push_back(FlagFor(spec));
  // Not in CUVET_OPTIONS, since it must take effect before the program starts.
  flags.push_back(
      {"--uncached", "",
       "Switch the caching allocators of PyTorch, CuPy and JAX off, so that each tensor "
       "is an allocation"});
  flags.push_back(HelpFlag());
  flags.push_back({"--version"});
  return {.name = "run",
          .summary = "Run a program, and its children, under cuvet",
          .usage = "cuvet run [OPTIONS] [--] PROGRAM [ARGUMENTS...]",
          .operands = Command::Operands::kCommandLine,
          .flags = std::move(flags),
          .explain_unknown_flag = ExplainSanitizerFlag,
          .notes = kRunNotes,
          .run = Run};
}

}  // namespace cuvet
