// The Markdown of the manual, laid out for a terminal: paragraphs, lists, tables, links and code
// spans.
#ifndef CUVET_TOOLS_RULES_MARKDOWN_H_
#define CUVET_TOOLS_RULES_MARKDOWN_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/terminal.h"

namespace cuvet {

inline constexpr size_t kDefaultColumns = 80;

struct TextStyle {
  size_t columns = kDefaultColumns;
  Painter paint;
};

// Empty if the line is no row of a table.
std::vector<std::string_view> TableCells(std::string_view line);

// Without backquotes. A link to another page becomes "text (docs/page.md)".
std::string PlainText(std::string_view markdown);

// Each link, which only works from within docs/, written out as in PlainText.
std::string WithoutLinks(std::string_view markdown);

// Plain text, broken between words. The first line starts with `lead`, and the others with as many
// spaces. Each ends in a newline.
std::string Wrapped(std::string_view text, size_t columns, std::string_view lead = "");

std::string RenderMarkdown(std::string_view markdown, const TextStyle& style);

}  // namespace cuvet

#endif  // CUVET_TOOLS_RULES_MARKDOWN_H_
