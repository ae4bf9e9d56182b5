#include "tools/cli/run_command.h"

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/settings.h"
#include "core/base/text.h"
#include "core/options/options.h"
#include "core/report/suppressions.h"
#include "tools/cli/run.h"
#include "tools/cli/usage.h"

namespace cuvet {
namespace {

// No option, since only the launcher can act on it.
constexpr char kUncachedFlag[] = "--uncached";

struct RunFlags {
  std::string settings = Environment(kOptionsVariable);
  std::vector<std::string> problems;
  bool uncached = false;
};

std::string FlagOf(const OptionSpec& spec) {
  return absl::StrCat("--", absl::StrReplaceAll(spec.name, {{"_", "-"}}));
}

// Gives each option a flag that appends it to `settings`.
void AddOptionFlags(CLI::App& command, std::string& settings, std::vector<std::string>& problems) {
  for (const OptionSpec& spec : OptionSpecs()) {
    CLI::Option* flag =
        spec.kind == OptionSpec::Kind::kSwitch
            ? command.add_flag(FlagOf(spec))
            : command.add_option(FlagOf(spec))->type_name(std::string(spec.value_name));
    flag->description(std::string(spec.help))->take_all()->each([&](std::string value) {
      Options scratch;
      if (const absl::Status status = spec.set(value, scratch); !status.ok()) {
        problems.push_back(absl::StrCat(FlagOf(spec), ": ", status.message()));
      }
      // The program's children may start in other folders. A variable may hold a whole path.
      if (spec.kind == OptionSpec::Kind::kPath && !value.empty() && !value.starts_with("%q")) {
        value = std::filesystem::absolute(value).string();
      }
      absl::StrAppend(&settings, settings.empty() ? "" : ":", spec.name, "=", Quoted(value));
    });
  }
}

std::string UnknownFlag(std::string_view argument) {
  std::vector<std::string> flags = {kUncachedFlag};
  for (const OptionSpec& spec : OptionSpecs()) flags.push_back(FlagOf(spec));
  const std::vector<std::string_view> views(flags.begin(), flags.end());
  const std::string_view flag = argument.substr(0, argument.find('='));
  return absl::StrCat("unknown flag ", flag, "; the nearest is ", Nearest(flag, views));
}

int CheckAndRun(std::vector<std::string> command, RunFlags flags) {
  if (!command.empty() && command[0] == "--") {
    command.erase(command.begin());
  } else if (!command.empty() && command[0].starts_with('-')) {
    return Refuse({UnknownFlag(command[0])});
  }
  std::vector<std::string>& problems = flags.problems;
  if (command.empty())
    problems.emplace_back("run needs a program: cuvet run [OPTIONS] [--] PROGRAM");
  if (!problems.empty()) return Refuse(problems);

  const Options options = ParseOptions(flags.settings, problems);
  Suppressions::Load(options.suppressions, problems);
  if (!problems.empty()) return Refuse(problems);
  return Run(command, flags.settings, options, flags.uncached);
}

}  // namespace

void AddRunCommand(CLI::App& app, int& status) {
  CLI::App* run = app.add_subcommand("run", "Run a program, and its children, under cuvet");
  run->usage("Usage: cuvet run [OPTIONS] [--] PROGRAM [ARGUMENTS...]");
  run->prefix_command();
  const auto flags = std::make_shared<RunFlags>();
  AddOptionFlags(*run, flags->settings, flags->problems);
  run->add_flag(kUncachedFlag, flags->uncached,
                "Switch the caching allocators of PyTorch, CuPy and JAX off, so that each tensor "
                "is an allocation");
  run->callback([run, flags, &status] { status = CheckAndRun(run->remaining(), *flags); });
}

}  // namespace cuvet
