// The cuvet command: chooses the subcommand, or shows a help page.
#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "tools/cli/command_line/parser.h"
#include "tools/cli/commands/commands.h"
#include "tools/rules/layout.h"

namespace cuvet {
namespace {

constexpr char kMainExamples[] = R"(Examples:
  cuvet doctor                       # does it work on this machine?
  cuvet run python train.py          # check a program
  cuvet report logs                  # merge JSON logs, and gate CI
  cuvet rules copy-out-of-bounds     # what does this finding mean?
  cuvet help run                     # a command's options

Output is coloured only on a terminal, and not if NO_COLOR is set.)";
constexpr char kHowToRun[] = "to check a program: cuvet run [OPTIONS] PROGRAM [ARGUMENTS...]";

int ShowHelp(const Arguments& arguments);

const Command kCuvet = {.summary = "cuvet explains the CUDA mistakes of unmodified programs.",
                        .usage = "cuvet COMMAND [ARGUMENTS...]",
                        .operands = Command::Operands::kCommandLine,
                        .flags = {HelpFlag(), {"--version", "", "Show the version"}},
                        .notes = kMainExamples};

std::span<const Command> Subcommands() {
  static const Command commands[] = {RunCommand(),
                                     ReportCommand(),
                                     RulesCommand(),
                                     DoctorCommand(),
                                     {.name = "help",
                                      .summary = "Show a command's options, with examples",
                                      .usage = "cuvet help [COMMAND]",
                                      .operands = Command::Operands::kAtMostOne,
                                      .operand_name = "COMMAND",
                                      .operand_help = "The command; without one, list them",
                                      .flags = {HelpFlag()},
                                      .notes = "Examples:\n  cuvet help run",
                                      .run = ShowHelp}};
  return commands;
}

// Refuses an unknown name, and returns null for it.
const Command* FindSubcommand(std::string_view name) {
  std::vector<std::string_view> names = {"--help", "--version"};
  for (const Command& command : Subcommands()) {
    if (command.name == name) return &command;
    names.push_back(command.name);
  }
  Refuse({absl::StrCat("unknown command '", name, "'", SuggestNearest(name, names)), kHowToRun});
  return nullptr;
}

struct HelpRow {
  std::string term;
  std::string_view meaning;
};

// A title above two indented columns.
std::string HelpSection(std::string_view title, const std::vector<HelpRow>& rows) {
  if (rows.empty()) return "";
  size_t width = 0;
  for (const HelpRow& row : rows) width = std::max(width, row.term.size());
  std::string section = absl::StrCat("\n", title, ":\n");
  for (const auto& [term, meaning] : rows) {
    section += Wrapped(meaning, OutputStyle().columns, absl::StrFormat("  %-*s  ", width, term));
  }
  return section;
}

// In the command's notes, a line that is not indented and ends in a colon is a heading.
std::string HelpPage(const Command& command, std::span<const Command> subcommands = {}) {
  std::vector<HelpRow> commands;
  commands.reserve(subcommands.size());
  for (const Command& subcommand : subcommands) {
    commands.push_back({std::string(subcommand.name), subcommand.summary});
  }
  std::vector<HelpRow> operands;
  if (!command.operand_name.empty()) {
    operands.push_back({std::string(command.operand_name), command.operand_help});
  }
  std::vector<HelpRow> flags;
  for (const Flag& flag : command.flags) {
    if (flag.help.empty()) continue;
    flags.push_back({absl::StrCat(flag.short_name, flag.short_name.empty() ? "" : ", ", flag.name,
                                  flag.value_name.empty() ? "" : " ", flag.value_name),
                     flag.help});
  }
  const TextStyle style = OutputStyle();
  const std::string body =
      absl::StrCat(HelpSection("Commands", commands), HelpSection("Arguments", operands),
                   HelpSection("Options", flags), "\n", command.notes);
  std::string page =
      absl::StrCat(Wrapped(command.summary, style.columns), "\nUsage: ", command.usage, "\n");
  for (const std::string_view line : absl::StrSplit(body, '\n')) {
    const bool is_heading = line.ends_with(':') && !line.starts_with(' ');
    absl::StrAppend(&page, is_heading ? style.paint(Colour::kBold, line) : line, "\n");
  }
  return page;
}

int Print(std::string_view text) {
  std::cout << text;
  return 0;
}

int ShowVersion() { return Print(absl::StrCat("cuvet ", kVersion, "\n")); }

int ShowHelp(const Arguments& arguments) {
  if (arguments.operands.empty()) return Print(HelpPage(kCuvet, Subcommands()));
  const Command* command = FindSubcommand(arguments.operands[0]);
  return command != nullptr ? Print(HelpPage(*command)) : kUsageError;
}

int RunSubcommand(const Command& command, std::span<const std::string> words) {
  Arguments arguments = ParseArguments(command, words);
  if (arguments.IsOn("--help")) return Print(HelpPage(command));
  if (arguments.IsOn("--version")) return ShowVersion();
  if (arguments.problems.empty()) return command.run(arguments);
  arguments.problems.push_back(absl::StrCat("see 'cuvet help ", command.name, "'"));
  return Refuse(arguments.problems);
}

int Main(const std::vector<std::string>& words) {
  const Arguments arguments = ParseArguments(kCuvet, words);
  if (arguments.IsOn("--version")) return ShowVersion();
  if (arguments.IsOn("--help")) return ShowHelp(arguments);
  if (!arguments.problems.empty()) return Refuse({arguments.problems[0], kHowToRun});
  if (arguments.operands.empty()) {
    ShowHelp(arguments);
    return kUsageError;
  }
  const Command* command = FindSubcommand(arguments.operands[0]);
  if (command == nullptr) return kUsageError;
  return RunSubcommand(*command, std::span(arguments.operands).subspan(1));
}

}  // namespace
}  // namespace cuvet

int main(int argc, char** argv) {
  const int status = cuvet::Main({argv + std::min(argc, 1), argv + argc});
  return status != 0 || std::cout.flush() ? status
                                          : cuvet::Refuse({"cannot write to standard output"});
}
