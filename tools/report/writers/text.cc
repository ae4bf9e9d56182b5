#include "tools/report/writers/text.h"

#include <ostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/report/stack_format.h"
#include "tools/report/writers/verdict.h"
#include "tools/report/writers/wording.h"
#include "tools/report/writers/writers.h"

namespace cuvet {
namespace {

constexpr size_t kFramesOfTheMistake = 16;
constexpr size_t kFramesOfHistory = 8;

Colour ColourOf(Severity severity) {
  constexpr Colour kColours[] = {Colour::kRed, Colour::kYellow, Colour::kCyan};
  return kColours[static_cast<size_t>(severity)];
}

void AppendIndented(std::string& out, std::string_view line) {
  if (!line.empty()) absl::StrAppend(&out, "  ", Printable(line), "\n");
}

void AppendFrames(std::string& out, const CallSite& site, size_t limit = kFramesOfHistory) {
  std::string lines;
  AppendStack(lines, site, limit);
  for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    absl::StrAppend(&out, Printable(line), "\n");
  }
}

void AppendContext(std::string& out, const LoggedFinding& finding) {
  if (!finding.device_stack.empty()) {
    AppendIndented(out, "the fault was on the device");
    AppendFrames(out, {.stack = finding.device_stack});
  }
  if (finding.launch) {
    AppendIndented(out, DescribeLaunch(*finding.launch));
    for (const LoggedLaunch::Argument& argument : finding.launch->arguments) {
      AppendIndented(out, absl::StrCat("  ", DescribeArgument(argument)));
    }
  }
  for (const LoggedMemory& memory : finding.memory) {
    AppendIndented(out, DescribeSubject(memory));
    if (memory.allocated) AppendFrames(out, *memory.allocated);
    if (memory.freed) {
      AppendIndented(out, absl::StrCat("and was freed by ", memory.freed->api));
      AppendFrames(out, *memory.freed);
    }
  }
  for (const auto& [message, site] : finding.related) {
    AppendIndented(out, message);
    AppendFrames(out, site);
  }
}

}  // namespace

std::string GroupAsText(const FindingGroup& group, const Painter& paint) {
  const LoggedFinding& finding = group.first;
  const auto [headline, detail] = SplitMessage(finding.message);
  std::string out = absl::StrCat(
      "cuvet: ", paint(ColourOf(finding.severity), absl::StrCat(NameOf(finding.severity), ":")),
      " ", paint(Colour::kBold, Printable(headline)), " [", Printable(finding.rule), "]\n");
  AppendIndented(out, detail);
  if (!finding.hint.empty()) AppendIndented(out, absl::StrCat("hint: ", finding.hint));
  AppendIndented(out, DescribeFate(finding));
  AppendFrames(out, finding.site, kFramesOfTheMistake);
  AppendContext(out, finding);
  std::string seen = absl::StrCat("seen ", DescribeOccurrences(group));
  if (!finding.time.empty()) {
    absl::StrAppend(&seen, group.count == 1 ? ", at " : ", first at ", finding.time);
  }
  absl::StrAppend(&out, "  ", paint(Colour::kCyan, Printable(seen)), "\n");
  return out;
}

void WriteText(const MergedLogs& logs, const WriterOptions& options, std::ostream& out) {
  const Painter& paint = options.painter;
  for (const FindingGroup& group : logs.groups) out << GroupAsText(group, paint) << '\n';
  for (const std::string& remark : logs.remarks) out << "cuvet: " << Printable(remark) << '\n';
  for (const std::string& problem : logs.problems) {
    out << "cuvet: " << paint(Colour::kRed, "problem:") << ' ' << Printable(problem) << '\n';
  }
  const Verdict verdict = Verdict::Of(logs);
  out << "cuvet: " << paint(verdict.passed ? Colour::kGreen : Colour::kRed, verdict.Word()) << ": "
      << verdict.Counts() << '\n';
}

}  // namespace cuvet
