// XML and HTML in which the program's names stay text.
#ifndef CUVET_TOOLS_REPORT_WRITERS_MARKUP_H_
#define CUVET_TOOLS_REPORT_WRITERS_MARKUP_H_

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "core/base/terminal.h"

namespace cuvet {

// Printable, and safe in an element or in a quoted attribute.
inline std::string EscapeMarkup(std::string_view text) {
  return absl::StrReplaceAll(
      Printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

// The same, but keeps the breaks between lines.
inline std::string EscapeMarkupLines(std::string_view text) {
  return absl::StrJoin(absl::StrSplit(text, '\n'), "\n",
                       [](std::string* out, std::string_view line) { *out += EscapeMarkup(line); });
}

// Appends `markup` with its $0, $1... replaced by the values, escaped.
template <typename... Values>
void AppendMarkup(std::string& out, std::string_view markup, const Values&... values) {
  absl::SubstituteAndAppend(&out, markup, EscapeMarkup(absl::StrCat(values))...);
}

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_MARKUP_H_
