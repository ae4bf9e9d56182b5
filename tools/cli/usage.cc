#include "tools/cli/usage.h"

#include <unistd.h>

#include <iostream>

#include "absl/strings/str_cat.h"
#include "core/base/terminal.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

std::string NearestOf(std::string_view word, const std::vector<std::string>& candidates) {
  const std::vector<std::string_view> views(candidates.begin(), candidates.end());
  return std::string(Nearest(word, views));
}

std::vector<std::string> FlagsOf(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional() && !option->get_group().empty())
      flags.push_back(option->get_name());
  }
  return flags;
}

}  // namespace

int Refuse(const std::vector<std::string>& problems) {
  const std::string prefix = Painter::For(STDERR_FILENO)(Colour::kRed, "cuvet:");
  for (const std::string& problem : problems) {
    std::cerr << prefix << " " << Printable(problem) << "\n";
  }
  return kUsageError;
}

std::string UnknownCommand(const CLI::App& app, std::string_view name) {
  std::vector<std::string> names = FlagsOf(app);
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return absl::StrCat("unknown command '", name, "'; the nearest is '", NearestOf(name, names),
                      "'");
}

std::string UnknownFlag(std::string_view argument, const std::vector<std::string>& flags) {
  const std::string_view flag = argument.substr(0, argument.find('='));
  return absl::StrCat("unknown flag ", flag, "; the nearest is ", NearestOf(flag, flags));
}

std::vector<std::string> ProblemsOf(const CLI::App& app, const CLI::ParseError& error) {
  if (const std::vector<std::string> extra = app.remaining(); !extra.empty()) {
    return {extra[0].starts_with('-') ? UnknownFlag(extra[0], FlagsOf(app))
                                      : UnknownCommand(app, extra[0]),
            "to check a program: cuvet run [OPTIONS] PROGRAM [ARGUMENTS...]"};
  }
  if (app.get_subcommands().empty()) return {error.what()};
  const CLI::App& command = *app.get_subcommands().front();
  const std::string pointer = absl::StrCat("see 'cuvet help ", command.get_name(), "'");
  for (const std::string& extra : command.remaining()) {
    if (extra.starts_with('-') && extra != "--") {
      return {UnknownFlag(extra, FlagsOf(command)), pointer};
    }
  }
  return {error.what(), pointer};
}

}  // namespace cuvet
