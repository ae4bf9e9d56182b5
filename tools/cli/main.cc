// The cuvet command.
#include <iostream>
#include <string>

#include "CLI/CLI.hpp"
#include "core/base/version.h"
#include "tools/cli/doctor_command.h"
#include "tools/cli/help.h"
#include "tools/cli/help_command.h"
#include "tools/cli/report_command.h"
#include "tools/cli/rules_command.h"
#include "tools/cli/run_command.h"
#include "tools/cli/usage.h"

namespace cuvet {
namespace {

constexpr char kMainExamples[] = R"(Examples:
  cuvet doctor                       # does it work on this machine?
  cuvet run python train.py          # check a program
  cuvet report logs                  # merge JSON logs, and gate CI
  cuvet rules copy-out-of-bounds     # what does this finding mean?
  cuvet help run                     # a command's options

Output is coloured only on a terminal, and not if NO_COLOR is set.)";

int Main(int argc, char** argv) {
  CLI::App app("cuvet explains the CUDA mistakes of unmodified programs.", "cuvet");
  app.usage("Usage: cuvet COMMAND [ARGUMENTS...]");
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", std::string("cuvet ") + kVersion, "Show the version");
  app.formatter_fn([](const CLI::App* command, const auto&...) { return HelpPage(*command); });
  app.require_subcommand(0, 1);
  int status = 0;
  AddRunCommand(app, status);
  AddReportCommand(app, status);
  AddRulesCommand(app, status);
  AddDoctorCommand(app, status);
  AddHelpCommand(app, status);
  // Only now, or the subcommands would inherit it.
  app.footer(kMainExamples);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Refuse(ProblemsOf(app, error));
  }
  if (!app.get_subcommands().empty()) return status;
  std::cout << HelpPage(app);
  return kUsageError;
}

}  // namespace
}  // namespace cuvet

int main(int argc, char** argv) {
  const int status = cuvet::Main(argc, argv);
  return status != 0 || std::cout.flush() ? status
                                          : cuvet::Refuse({"cannot write to standard output"});
}
