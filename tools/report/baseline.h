// Suppressions for today's findings, so that only new ones fail the gate.
#ifndef CUVET_TOOLS_REPORT_BASELINE_H_
#define CUVET_TOOLS_REPORT_BASELINE_H_

#include <cstddef>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "tools/report/model.h"

namespace cuvet {

// Adds entries for `groups` to the file at `path`, keeping all that it holds. Returns how many.
absl::StatusOr<size_t> AppendBaseline(std::span<const FindingGroup> groups,
                                      const std::string& path);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_BASELINE_H_
