// Whether a report passes, and the counts of its last line.
#ifndef CUVET_TOOLS_REPORT_WRITERS_TOTALS_H_
#define CUVET_TOOLS_REPORT_WRITERS_TOTALS_H_

#include <cstdint>
#include <string>

#include "tools/report/model.h"

namespace cuvet {

struct ReportTotals {
  static ReportTotals Of(const MergedLogs& logs);

  // "passed" or "failed"
  const char* Word() const { return passed ? "passed" : "failed"; }
  // "2 errors, 0 warnings; 1,024 CUDA calls checked in 8 processes"
  std::string Counts() const;

  bool passed = true;
  uint64_t errors = 0;  // These three count groups.
  uint64_t warnings = 0;
  uint64_t notes = 0;
  uint64_t suppressed = 0;
  uint64_t problems = 0;
  uint64_t processes = 0;
  uint64_t calls = 0;
};

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_TOTALS_H_
