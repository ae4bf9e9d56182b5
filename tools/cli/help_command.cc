#include "tools/cli/help_command.h"

#include <iostream>
#include <string>

#include "tools/cli/help.h"
#include "tools/cli/usage.h"

namespace cuvet {
namespace {

int ShowHelp(const CLI::App& app, const std::string& name) {
  const CLI::App* command = name.empty() ? &app : app.get_subcommand_no_throw(name);
  if (command == nullptr) return Refuse({UnknownCommand(app, name)});
  std::cout << HelpPage(*command);
  return 0;
}

}  // namespace

void AddHelpCommand(CLI::App& app, int& status) {
  CLI::App* help = app.add_subcommand("help", "Show a command's options, with examples");
  help->usage("Usage: cuvet help [COMMAND]");
  help->footer("Examples:\n  cuvet help run");
  const CLI::Option* name = help->add_option("COMMAND", "The command; without one, list them");
  help->callback([&app, name, &status] { status = ShowHelp(app, name->as<std::string>()); });
}

}  // namespace cuvet
