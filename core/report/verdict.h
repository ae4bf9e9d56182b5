#ifndef CUVET_CORE_REPORT_VERDICT_H_
#define CUVET_CORE_REPORT_VERDICT_H_

// The last lines of a run: its totals, and then each distinct error with the user's line.

#include <span>
#include <string>
#include <string_view>

#include "core/report/record.h"

namespace cuvet {

// The totals and what was not checked, on one line. `scope` is such as "rank 3", or empty.
std::string SummaryLine(const Summary& summary, std::string_view scope, const Options& options);

struct VerdictItem {
  const LoggedFinding* finding;
  std::string where;  // Such as "ranks 0–7". May be empty.
};

// At most four lines for each error among `items`, which are distinct and earliest first. Without
// errors it gives the warnings, and the notes too if the run has failed.
std::string VerdictAsText(std::span<const VerdictItem> items, bool has_failed,
                          const Painter& paint);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_VERDICT_H_
