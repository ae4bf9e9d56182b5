#include "tools/rules/markdown.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace cuvet {
namespace {

constexpr std::string_view kGutter = "  ";

// The manual has no wide characters.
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

using TableRow = std::vector<std::string>;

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

std::string RenderTable(std::string_view table, const TextStyle& style) {
  std::vector<TableRow> rows;
  for (const std::string_view line : absl::StrSplit(table, '\n')) {
    if (line.starts_with("|-")) continue;
    TableRow& row = rows.emplace_back();
    for (const std::string_view cell : TableCells(line)) row.push_back(PlainText(cell));
    row.resize(rows[0].size());
  }
  const std::vector<size_t> widths = ColumnWidths(rows, style.columns);
  TableRow underline;
  for (const size_t width : widths) underline.emplace_back(width, '-');
  std::string text = absl::StrCat(style.paint(Colour::kBold, RenderRow(rows[0], widths)), "\n",
                                  style.paint(Colour::kFaint, RenderRow(underline, widths)), "\n");
  for (size_t i = 1; i < rows.size(); ++i) absl::StrAppend(&text, RenderRow(rows[i], widths), "\n");
  return text;
}

std::string RenderBlock(std::string_view block, const TextStyle& style) {
  if (block.starts_with('|')) return RenderTable(block, style);
  if (!absl::ConsumePrefix(&block, "- ")) return Wrapped(PlainText(block), style.columns);
  std::string list;
  for (const std::string_view item : absl::StrSplit(block, "\n- ")) {
    list += Wrapped(PlainText(item), style.columns, "  - ");
  }
  return list;
}

}  // namespace

std::vector<std::string_view> TableCells(std::string_view line) {
  if (!absl::ConsumePrefix(&line, "|") || !absl::ConsumeSuffix(&line, "|")) return {};
  std::vector<std::string_view> cells = absl::StrSplit(line, '|');
  for (std::string_view& cell : cells) cell = absl::StripAsciiWhitespace(cell);
  return cells;
}

std::string WithoutLinks(std::string_view markdown) {
  constexpr size_t kNone = std::string_view::npos;
  std::string text;
  while (true) {
    const size_t middle = markdown.find("](");
    const size_t start = markdown.rfind('[', middle);
    const size_t end = markdown.find(')', middle);
    if (start == kNone || end == kNone) return absl::StrCat(text, markdown);
    const std::string_view target = markdown.substr(middle + 2, end - middle - 2);
    absl::StrAppend(&text, markdown.substr(0, start),
                    markdown.substr(start + 1, middle - start - 1));
    if (const std::string_view page = target.substr(0, target.find('#')); !page.empty()) {
      absl::StrAppend(&text, " (docs/", page, ")");
    }
    markdown.remove_prefix(end + 1);
  }
}

std::string PlainText(std::string_view markdown) {
  return absl::StrReplaceAll(WithoutLinks(markdown), {{"`", ""}, {"**", ""}});
}

std::string Wrapped(std::string_view text, size_t columns, std::string_view lead) {
  const size_t indent = ColumnsOf(lead);
  const std::vector<std::string> lines = FillLines(text, columns - std::min(columns, indent));
  return absl::StrCat(lead, absl::StrJoin(lines, "\n" + std::string(indent, ' ')), "\n");
}

std::string RenderMarkdown(std::string_view markdown, const TextStyle& style) {
  std::vector<std::string> blocks;
  for (const std::string_view block : absl::StrSplit(markdown, "\n\n", absl::SkipWhitespace())) {
    blocks.push_back(RenderBlock(absl::StripAsciiWhitespace(block), style));
  }
  return absl::StrJoin(blocks, "\n");
}

}  // namespace cuvet
