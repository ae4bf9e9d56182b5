#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/report/finding_text.h"
#include "core/report/record.h"
#include "core/report/stack_format.h"

namespace cuvet {
namespace {

std::string Describe(const Rank& rank) {
  if (rank.number || !rank.on_node) return absl::StrCat("rank ", rank.number.value_or(0));
  return absl::StrCat("local rank ", rank.on_node->local, " of node ", rank.on_node->node);
}

std::string Format(const LoggedFinding& finding, const Origin& origin, const Painter& paint) {
  std::string out = FindingAsText(finding, paint);
  if (origin.rank) {
    AppendIndented(out, "in ", Describe(*origin.rank), ", process ", origin.pid, " on ",
                   origin.host);
  }
  return out;
}

std::string Format(const Start&, const Origin&, const Painter&) { return ""; }

std::string Format(const Notice& notice, const Origin&, const Painter&) {
  std::string out;
  AppendLine(out, absl::StrCat("cuvet: ", notice.message));
  return out;
}

std::string Format(const Summary& summary, const Origin& origin, const Painter&) {
  std::string line = absl::StrCat("cuvet: ", Counted(summary.calls, "CUDA call"),
                                  " checked: ", Counted(summary.errors, "error"), ", ",
                                  Counted(summary.warnings, "warning"));
  if (summary.repaired != 0) absl::StrAppend(&line, ", ", Grouped(summary.repaired), " repaired");
  if (summary.suppressed != 0)
    absl::StrAppend(&line, ", ", Grouped(summary.suppressed), " suppressed");
  if (origin.rank) absl::StrAppend(&line, ", in ", Describe(*origin.rank));
  std::string out;
  AppendLine(out, line);
  if (summary.not_printed > 0) {
    const auto count = [](std::string* text, const auto& entry) {
      absl::StrAppend(text, entry.first, " ", Grouped(entry.second));
    };
    AppendIndented(out, Counted(*summary.not_printed, "repeat"),
                   " not printed; in all: ", absl::StrJoin(summary.by_rule, ", ", count));
  }
  if (summary.failed_after_fault != 0) {
    AppendIndented(out, Counted(summary.failed_after_fault, "later call"),
                   " failed with the error of a fault");
  }
  if (!summary.attribution.empty()) {
    AppendIndented(out, "launches were followed by ", summary.attribution);
  }
  if (const auto& guard = summary.guard) {
    AppendIndented(out, "guard: ", Counted(guard->fenced, "allocation"),
                   " between unmapped pages, ", Grouped(guard->padded),
                   " in shared pages with canaries only, ", Grouped(guard->unguarded),
                   " unguarded");
  }
  for (const std::string& check : summary.unavailable) AppendIndented(out, "not checked: ", check);
  return out;
}

}  // namespace

std::string ToText(const Record& record, const Origin& origin, const Painter& paint) {
  return std::visit([&](const auto& alternative) { return Format(alternative, origin, paint); },
                    record);
}

}  // namespace cuvet
