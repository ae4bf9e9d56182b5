#include "tools/rules/layout.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace cuvet {
namespace {

constexpr std::string_view kGutter = "  ";

// Counts UTF-8 characters. The manual has none of double width.
size_t ColumnsOf(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

std::vector<std::string_view> WordsOf(std::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty());
}

// At least one line. A word that is too long has a line to itself.
std::vector<std::string> FillLines(std::string_view text, size_t columns) {
  std::vector<std::string> lines(1);
  for (const std::string_view word : WordsOf(text)) {
    if (lines.back().empty()) {
      lines.back() = word;
    } else if (ColumnsOf(lines.back()) + 1 + ColumnsOf(word) <= columns) {
      absl::StrAppend(&lines.back(), " ", word);
    } else {
      lines.emplace_back(word);
    }
  }
  return lines;
}

// Narrows the widest column until the table fits, but breaks no word.
std::vector<size_t> ColumnWidths(const std::vector<TableRow>& rows, size_t columns) {
  std::vector<size_t> widths(rows[0].size());
  std::vector<size_t> least(widths.size());
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], ColumnsOf(row[i]));
      for (const std::string_view word : WordsOf(row[i])) {
        least[i] = std::max(least[i], ColumnsOf(word));
      }
    }
  }
  while (std::accumulate(widths.begin(), widths.end(), widths.size() * kGutter.size()) > columns) {
    size_t* widest = nullptr;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] > least[i] && (widest == nullptr || widths[i] > *widest)) widest = &widths[i];
    }
    if (widest == nullptr) break;
    --*widest;
  }
  return widths;
}

std::string RenderRow(const TableRow& row, const std::vector<size_t>& widths) {
  std::vector<std::string> lines;
  size_t start = 0;
  for (size_t i = 0; i < row.size(); start += kGutter.size() + widths[i++]) {
    const std::vector<std::string> cell = FillLines(row[i], widths[i]);
    lines.resize(std::max(lines.size(), cell.size()));
    for (size_t at = 0; at < cell.size(); ++at) {
      absl::StrAppend(&lines[at], std::string(start - ColumnsOf(lines[at]), ' '), kGutter,
                      cell[at]);
    }
  }
  return absl::StrJoin(lines, "\n");
}

std::string RenderTable(const std::vector<TableRow>& rows, const TextStyle& style) {
  const std::vector<size_t> widths = ColumnWidths(rows, style.columns);
  TableRow underline;
  for (const size_t width : widths) underline.emplace_back(width, '-');
  std::string text = absl::StrCat(style.paint(Colour::kBold, RenderRow(rows[0], widths)), "\n",
                                  style.paint(Colour::kFaint, RenderRow(underline, widths)), "\n");
  for (size_t i = 1; i < rows.size(); ++i) absl::StrAppend(&text, RenderRow(rows[i], widths), "\n");
  return text;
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

std::string Wrapped(std::string_view text, size_t columns, std::string_view lead) {
  const size_t indent = ColumnsOf(lead);
  const std::vector<std::string> lines = FillLines(text, columns - std::min(columns, indent));
  return absl::StrCat(lead, absl::StrJoin(lines, "\n" + std::string(indent, ' ')), "\n");
}

std::string LayOut(std::span<const TextBlock> blocks, const TextStyle& style) {
  using enum TextBlock::Kind;
  std::string out;
  for (const auto& [kind, text, colour, rows] : blocks) {
    if (kind == kParagraph) out += Wrapped(text, style.columns);
    if (kind == kListItem) out += Wrapped(text, style.columns, "  - ");
    if (kind == kVerbatim) absl::StrAppend(&out, colour ? style.paint(*colour, text) : text, "\n");
    if (kind == kTable) out += RenderTable(rows, style);
  }
  return out;
}

}  // namespace cuvet
