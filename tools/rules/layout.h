// Fits paragraphs, lists and tables to the width of a terminal.
#ifndef CUVET_TOOLS_RULES_LAYOUT_H_
#define CUVET_TOOLS_RULES_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <span>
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

// The width and colours that suit standard output.
TextStyle OutputStyle();

using TableRow = std::vector<std::string>;

struct TextBlock {
  enum class Kind : uint8_t { kParagraph, kListItem, kVerbatim, kTable };

  Kind kind;
  std::string_view text;
  std::optional<Colour> colour;  // Only for kVerbatim.
  std::vector<TableRow> rows;    // Only for kTable. The first is the heading.
};

// Breaks `text` between words. The first line starts with `lead`, and the others with as many
// spaces. Each ends in a newline.
std::string Wrapped(std::string_view text, size_t columns, std::string_view lead = "");

std::string LayOut(std::span<const TextBlock> blocks, const TextStyle& style);

}  // namespace cuvet

#endif  // CUVET_TOOLS_RULES_LAYOUT_H_
