#include "tools/cli/command_line/help.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace cuvet {
namespace {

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

}  // namespace

TextStyle OutputStyle() {
  constexpr size_t kNarrowest = 40;
  constexpr size_t kWidest = 120;
  winsize window = {};
  const bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col != 0;
  return {is_known ? std::clamp<size_t>(window.ws_col, kNarrowest, kWidest) : kDefaultColumns,
          Painter::For(STDOUT_FILENO)};
}

std::string HelpPage(const Command& command, std::span<const Command> subcommands) {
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

}  // namespace cuvet
