#include "tools/cli/help.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace cuvet {
namespace {

std::string TermOf(const CLI::Option& option) {
  if (!option.nonpositional()) return option.get_name();
  std::string term;
  for (const std::string& letter : option.get_snames()) absl::StrAppend(&term, "-", letter, ", ");
  absl::StrAppend(&term, option.get_name());
  if (option.get_expected_min() == 0) return term;
  // What follows a colon describes the validators.
  const std::string type = option.get_type_name();
  return absl::StrCat(term, " ", type.substr(0, type.find(':')));
}

std::string HelpSection(std::string_view title, const std::vector<HelpRow>& rows) {
  return rows.empty() ? "" : absl::StrCat("\n", title, ":\n", HelpTable(rows));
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

std::string HelpTable(const std::vector<HelpRow>& rows) {
  size_t width = 0;
  for (const HelpRow& row : rows) width = std::max(width, row.term.size());
  const size_t columns = OutputStyle().columns;
  std::string table;
  for (const HelpRow& row : rows) {
    const std::string padding(width - row.term.size(), ' ');
    table += Wrapped(row.meaning, columns, absl::StrCat("  ", row.term, padding, "  "));
  }
  return table;
}

std::string HelpPage(const CLI::App& command) {
  std::vector<HelpRow> subcommands;
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    subcommands.push_back({subcommand->get_name(), subcommand->get_description()});
  }
  std::vector<HelpRow> arguments;
  std::vector<HelpRow> options;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;  // Hidden.
    (option->nonpositional() ? options : arguments)
        .push_back({TermOf(*option), option->get_description()});
  }
  const TextStyle style = OutputStyle();
  const std::string body =
      absl::StrCat(HelpSection("Commands", subcommands), HelpSection("Arguments", arguments),
                   HelpSection("Options", options), "\n", command.get_footer());
  std::string page = absl::StrCat(Wrapped(command.get_description(), style.columns), "\n",
                                  command.get_usage(), "\n");
  for (const std::string_view line :
       absl::StrSplit(absl::StripTrailingAsciiWhitespace(body), '\n')) {
    const bool is_heading = line.ends_with(':') && !line.starts_with(' ');
    absl::StrAppend(&page, is_heading ? style.paint(Colour::kBold, line) : line, "\n");
  }
  return page;
}

}  // namespace cuvet
