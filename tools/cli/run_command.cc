#include "tools/cli/run_command.h"

#include <iostream>

#include "absl/strings/str_cat.h"
#include "tools/cli/help.h"
#include "tools/cli/run.h"
#include "tools/cli/run_arguments.h"
#include "tools/cli/usage.h"

namespace cuvet {
namespace {

constexpr char kRunNotes[] = R"(
A value follows a space or '='. To turn a switch off, add '=0'. Flags add to
CUVET_OPTIONS, and all that follows PROGRAM is the program's.

Examples:
  cuvet run python train.py --epochs 3
  cuvet run --leak-check full --error-exitcode 1 ./app
  cuvet run --guard --uncached python train.py
  cuvet run --log-format json --log-file %h.%p.jsonl torchrun train.py

Exit status:
  The program's own, or that of --error-exitcode. Otherwise 2 (usage),
  125 (library missing), 126 (cannot execute) or 127 (program not found).)";

int CheckAndRun(const CLI::App& run) {
  RunArguments arguments = ParseRunArguments(run.remaining());
  if (arguments.wants_help || arguments.wants_version) {
    std::cout << (arguments.wants_help ? HelpPage(run) : run.get_parent()->version() + "\n");
    return 0;
  }
  if (!arguments.problems.empty()) return Refuse(arguments.problems);
  const Options options = CheckSettings(arguments.settings, arguments.problems);
  if (!arguments.problems.empty()) return Refuse(arguments.problems);
  return Run(arguments.command, arguments.settings, options, arguments.uncached);
}

}  // namespace

void AddRunCommand(CLI::App& app, int& status) {
  CLI::App* run = app.add_subcommand("run", "Run a program, and its children, under cuvet");
  run->usage("Usage: cuvet run [OPTIONS] [--] PROGRAM [ARGUMENTS...]");
  run->footer(absl::StrCat("Options:\n", HelpTable(RunFlagsHelp()), kRunNotes));
  // With no options of its own, it leaves every argument in remaining().
  run->set_help_flag();
  run->prefix_command();
  run->callback([run, &status] { status = CheckAndRun(*run); });
}

}  // namespace cuvet
