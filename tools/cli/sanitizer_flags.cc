#include "tools/cli/sanitizer_flags.h"

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/rules/embedded_page.h"
#include "tools/rules/markdown.h"

CUVET_EMBED_PAGE(cuvet_sanitizer_page, "docs/compute-sanitizer.md");

namespace cuvet {

std::optional<std::string> AdviceOnSanitizerFlag(std::string_view flag) {
  for (const std::string_view line : absl::StrSplit(cuvet_sanitizer_page, '\n')) {
    // The page's other tables have more columns.
    const std::vector<std::string_view> cells = TableCells(line);
    if (cells.size() == 2 && absl::StrContains(cells[0], absl::StrCat("`", flag, "`"))) {
      return PlainText(cells[1]);
    }
  }
  return std::nullopt;
}

}  // namespace cuvet
