// The cuvet command.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/settings.h"
#include "core/base/text.h"
#include "core/options/options.h"
#include "core/report/suppressions.h"
#include "tools/cli/run.h"

namespace cuvet {
namespace {

constexpr int kUsageError = 2;
// No option, since only the launcher can act on it.
constexpr char kUncachedFlag[] = "--uncached";

int Refuse(const std::vector<std::string>& problems) {
  for (const std::string& problem : problems) std::cerr << "cuvet: " << problem << "\n";
  return kUsageError;
}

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

int Main(int argc, char** argv) {
  CLI::App app("cuvet explains the CUDA mistakes of unmodified programs.", "cuvet");
  app.require_subcommand(1);
  CLI::App* run = app.add_subcommand("run", "Run a program, and its children, under cuvet");
  run->usage("Usage: cuvet run [OPTIONS] [--] PROGRAM [ARGUMENTS...]");
  run->prefix_command();
  std::string settings = Environment(kOptionsVariable);
  std::vector<std::string> problems;
  AddOptionFlags(*run, settings, problems);
  bool uncached = false;
  run->add_flag(kUncachedFlag, uncached,
                "Switch the caching allocators of PyTorch, CuPy and JAX off, so that each tensor "
                "is an allocation");

  // What follows "--" is the program's, so the parser never sees it.
  char** const separator = std::find(argv, argv + argc, std::string_view("--"));
  try {
    app.parse(static_cast<int>(separator - argv), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  std::vector<std::string> command = run->remaining();
  if (!command.empty() && command[0].starts_with('-')) return Refuse({UnknownFlag(command[0])});
  if (separator != argv + argc) {
    command.insert(command.end(), separator + (command.empty() ? 1 : 0), argv + argc);
  }
  if (command.empty())
    problems.emplace_back("run needs a program: cuvet run [OPTIONS] [--] PROGRAM");
  if (!problems.empty()) return Refuse(problems);

  const Options options = ParseOptions(settings, problems);
  Suppressions::Load(options.suppressions, problems);
  if (!problems.empty()) return Refuse(problems);
  return Run(command, settings, options, uncached);
}

}  // namespace
}  // namespace cuvet

int main(int argc, char** argv) { return cuvet::Main(argc, argv); }
