// Lines of text, and stacks as such lines.
#ifndef CUVET_CORE_REPORT_STACK_FORMAT_H_
#define CUVET_CORE_REPORT_STACK_FORMAT_H_

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/stack/call_site.h"

namespace cuvet {

// Appends one line. Control characters are replaced, since names come from the program.
void AppendLine(std::string& out, std::string_view line);

// Appends the parts as one indented line, unless they are empty.
void AppendIndented(std::string& out, const auto&... parts) {
  if (const std::string line = absl::StrCat(parts...); !line.empty()) AppendLine(out, "  " + line);
}

// Shows `limit` rows, which always include the key frames. Consecutive frames of frameworks are
// folded into one row.
void AppendStack(std::string& out, const CallSite& site, size_t limit);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_STACK_FORMAT_H_
