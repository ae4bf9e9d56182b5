// Lines of source for a report. A log may name any path, so this decides what may be quoted.
#ifndef CUVET_TOOLS_REPORT_WRITERS_EXCERPT_H_
#define CUVET_TOOLS_REPORT_WRITERS_EXCERPT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/report/writers/source_tree.h"

namespace cuvet {

struct Excerpt {
  int first_line = 1;
  std::vector<std::string> lines;  // Without tabs, and cut if long.
};

// The frame's line with those around it. An error's message follows the file's name in a sentence.
absl::StatusOr<Excerpt> ReadExcerpt(SourceTree& tree, const SourceFrame& frame);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_EXCERPT_H_
