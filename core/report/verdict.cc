#include "core/report/verdict.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/report/finding_text.h"
#include "core/report/stack_format.h"

namespace cuvet {
namespace {

constexpr size_t kMostItems = 20;
constexpr size_t kLongestReason = 260;

std::vector<std::string> DescribeGaps(const Summary& summary, const Options& options) {
  std::vector<std::string> gaps = {
      absl::StrCat("accesses in kernels that ", options.bounds ? "have no PTX and " : "",
                   options.guard ? "meet no guard" : "do not fault (--guard)")};
  if (!options.bounds) gaps.emplace_back("tensors' exact bounds (--bounds)");
  if (!options.stream_order) gaps.emplace_back("races between streams (--stream-order)");
  if (!options.leak_check) gaps.emplace_back("leaks (--leak-check)");
  gaps.insert(gaps.end(), summary.unavailable.begin(), summary.unavailable.end());
  return gaps;
}

// The detail's first clauses, and the hint if there is room. Both put what matters most first.
std::string ReasonOf(const LoggedFinding& finding) {
  const std::string_view separator = finding.detail.empty() || finding.hint.empty() ? "" : "; ";
  std::string all = absl::StrCat(finding.detail, separator, finding.hint);
  if (all.size() <= kLongestReason) return all;
  const size_t clause_end = all.rfind("; ", kLongestReason);
  return clause_end != std::string::npos ? all.substr(0, clause_end)
                                         : all.substr(0, kLongestReason) + "...";
}

// "train.py:41: loss = model(batch)"
std::string Quote(const SourceFrame& frame) {
  if (frame.file.empty()) return PlaceOf(frame);
  // A library's folder is of no interest.
  const std::string place =
      frame.framework.empty() ? absl::StrCat(frame.file, ":", frame.line) : LocationOf(frame);
  return frame.source.empty() ? absl::StrCat(place, ", in ", frame.function)
                              : absl::StrCat(place, ": ", frame.source);
}

void AppendItem(std::string& out, const VerdictItem& item, std::string_view number,
                const Painter& paint) {
  const LoggedFinding& finding = *item.finding;
  absl::StrAppend(&out, "cuvet: ", PaintSeverity(finding.severity, paint), " ", number,
                  item.where.empty() ? "" : ", in ", Printable(item.where), ": ",
                  paint(Colour::kBold, Printable(finding.headline)), " (", Printable(finding.rule),
                  finding.outcome == CallOutcome::kRepaired ? ", repaired)\n" : ")\n");
  AppendIndented(out, ReasonOf(finding));
  const std::vector<const SourceFrame*> frames = finding.site.KeyFrames();
  if (!finding.device_stack.empty() && finding.device_stack[0].framework.empty()) {
    AppendIndented(out, "on the device at ", Quote(finding.device_stack[0]));
  } else if (frames.size() > 1) {
    AppendIndented(out, "through ", Quote(*frames.front()));
  }
  if (!frames.empty()) AppendIndented(out, "at ", Quote(*frames.back()));
}

}  // namespace

std::string SummaryLine(const Summary& summary, std::string_view scope, const Options& options) {
  // A process that was killed leaves its findings, but no count of its calls.
  const bool has_count = summary.calls != 0;
  std::string line =
      absl::StrCat("cuvet: ", has_count ? Counted(summary.calls, "CUDA call") + " checked: " : "",
                   Counted(summary.errors, "error"), ", ", Counted(summary.warnings, "warning"));
  if (summary.repaired != 0) absl::StrAppend(&line, ", ", Grouped(summary.repaired), " repaired");
  if (summary.suppressed != 0)
    absl::StrAppend(&line, ", ", Grouped(summary.suppressed), " suppressed");
  if (!scope.empty()) absl::StrAppend(&line, ", in ", scope);
  if (summary.not_printed > 0) {
    absl::StrAppend(&line, "; ", Counted(*summary.not_printed, "repeat"), " not printed");
    const auto count = [](std::string* text, const auto& entry) {
      absl::StrAppend(text, entry.first, " ", Grouped(entry.second));
    };
    if (!summary.by_rule.empty())
      absl::StrAppend(&line, "; in all: ", absl::StrJoin(summary.by_rule, ", ", count));
  }
  if (summary.failed_after_fault != 0) {
    absl::StrAppend(&line, "; ", Counted(summary.failed_after_fault, "later call"),
                    " failed with the error of a fault");
  }
  if (!summary.attribution.empty())
    absl::StrAppend(&line, "; launches were followed by ", summary.attribution);
  if (const auto& bounds = summary.bounds; bounds && bounds->launches != 0) {
    absl::StrAppend(&line, "; bounds: ", Grouped(bounds->checked), " of ",
                    Grouped(bounds->launches), " launches checked (",
                    bounds->checked * 100 / bounds->launches, "%)");
    if (bounds->in_part != 0)
      absl::StrAppend(&line, ", ", Grouped(bounds->in_part), " of them in part");
  }
  if (const auto& guard = summary.guard) {
    absl::StrAppend(&line, "; guard: ", Counted(guard->fenced, "allocation"),
                    " between unmapped pages, ", Grouped(guard->padded),
                    " in shared pages with canaries only, ", Grouped(guard->unguarded),
                    " unguarded");
  }
  absl::StrAppend(&line, "; not checked: ", absl::StrJoin(DescribeGaps(summary, options), ", "));
  return Printable(line) + "\n";
}

std::string VerdictAsText(std::span<const VerdictItem> items, bool has_failed,
                          const Painter& paint) {
  const bool has_error = std::ranges::any_of(
      items, [](const VerdictItem& item) { return item.finding->severity == Severity::kError; });
  const auto is_listed = [&](const VerdictItem& item) {
    const LoggedFinding& finding = *item.finding;
    if (has_error) return finding.severity == Severity::kError;
    // A library's failed call may well have nothing to do with the run's failure.
    const bool is_library_failure =
        finding.rule == NameOf(Rule::kApiError) && finding.site.IsMadeByLibrary();
    return finding.severity == Severity::kWarning || (has_failed && !is_library_failure);
  };
  const size_t count = std::ranges::count_if(items, is_listed);
  std::string out;
  size_t number = 0;
  for (const VerdictItem& item : items) {
    if (is_listed(item) && ++number <= kMostItems)
      AppendItem(out, item, absl::StrCat(number, " of ", count), paint);
  }
  if (count > kMostItems)
    AppendLine(out, absl::StrCat("cuvet: the other ", count - kMostItems, " are in the log"));
  return out;
}

}  // namespace cuvet
