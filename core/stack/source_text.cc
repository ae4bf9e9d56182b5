#include "core/stack/source_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/mapped_file.h"
#include "core/stack/frameworks.h"

namespace cuvet {
namespace {

constexpr size_t kLongestSourceText = 120;
// Inductor's comment may be followed by a few lines that prepare the call, such as its stream.
constexpr int kMostLinesFromComment = 4;

}  // namespace

void AddSourceText(SourceFrame& frame) {
  const MappedFile file(frame.file.c_str());
  const bool is_generated = IsInductorFile(frame.file);
  std::string operations;
  int number = 0;
  for (std::string_view line : absl::StrSplit(absl::StripPrefix(file.bytes(), "\ufeff"), '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (++number == frame.line) {
      frame.source = operations.empty()
                         ? absl::StrCat(line.substr(0, kLongestSourceText),
                                        line.size() > kLongestSourceText ? "..." : "")
                         : operations;
      return;
    }
    if (!is_generated || number + kMostLinesFromComment < frame.line) continue;
    if (absl::ConsumePrefix(&line, "# Topologically Sorted Source Nodes: [")) {
      operations = absl::StrCat(
          "compiled from ", absl::StrReplaceAll(line, {{"], Original ATen: [", " ("}, {"]", ")"}}));
    } else if (absl::StrContains(line, ".run(") || line.starts_with("extern_kernels.")) {
      operations.clear();  // The comment was about this earlier call.
    }
  }
}

}  // namespace cuvet
