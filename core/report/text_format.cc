#include "absl/strings/str_cat.h"
#include "core/report/finding_text.h"
#include "core/report/record.h"
#include "core/report/stack_format.h"
#include "core/report/verdict.h"

namespace cuvet {
namespace {

std::string Describe(const Rank& rank) {
  if (rank.number || !rank.on_node) return absl::StrCat("rank ", rank.number.value_or(0));
  return absl::StrCat("local rank ", rank.on_node->local, " of node ", rank.on_node->node);
}

}  // namespace

std::string ToText(const Record& record, const Origin& origin, const Options& options,
                   const Painter& paint) {
  const std::string rank = origin.rank ? Describe(*origin.rank) : "";
  std::string out;
  if (const auto* finding = std::get_if<LoggedFinding>(&record)) {
    out = FindingAsText(*finding, options.verbose, paint);
    if (origin.rank)
      AppendIndented(out, "in ", rank, ", process ", origin.pid, " on ", origin.host);
  } else if (const auto* notice = std::get_if<Notice>(&record)) {
    AppendLine(out, absl::StrCat("cuvet: ", notice->message));
  } else if (const auto* summary = std::get_if<Summary>(&record)) {
    out = SummaryLine(*summary, rank, options);
  }
  return out;
}

}  // namespace cuvet
