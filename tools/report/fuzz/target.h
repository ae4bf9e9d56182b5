#ifndef CUVET_TOOLS_REPORT_FUZZ_TARGET_H_
#define CUVET_TOOLS_REPORT_FUZZ_TARGET_H_

#include <string>
#include <string_view>

namespace cuvet {

// Reads `input` as options, as suppressions and as a log, and writes each format of report.
// Returns the property that this broke, if any.
std::string BrokenProperty(std::string_view input);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_FUZZ_TARGET_H_
