#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/report/record.h"
#include "core/report/stack_format.h"

namespace cuvet {
namespace {

std::string Describe(const Rank& rank) {
  if (rank.number || !rank.on_node) return absl::StrCat("rank ", rank.number.value_or(0));
  return absl::StrCat("local rank ", rank.on_node->local, " of node ", rank.on_node->node);
}

std::string Position(const Subject& subject) {
  return DescribePosition(subject.address, subject.allocation.base, subject.allocation.size);
}

void AppendMemory(std::string& out, const FindingRecord::Memory& memory) {
  const Allocation& allocation = memory.subject.allocation;
  std::string line = absl::StrCat(memory.subject.role, " is ", Position(memory.subject), " ");
  const bool is_plain = allocation.kind == MemoryKind::kDevice && allocation.device >= 0;
  absl::StrAppend(&line, is_plain ? absl::StrCat("on device ", allocation.device)
                                  : absl::StrCat("of ", DescribeMemory(allocation)));
  if (memory.allocated) absl::StrAppend(&line, ", from ", memory.allocated->api);
  if (allocation.pitch != 0) {
    absl::StrAppend(&line, "(", allocation.row_bytes, " x ", allocation.size / allocation.pitch,
                    ")");
  }
  AppendIndented(out, line);
  if (memory.allocated) AppendStack(out, *memory.allocated, kFramesOfHistory);
  if (memory.freed) {
    const bool with_context = memory.subject.release->with_context;
    AppendIndented(out, "and was freed ", with_context ? "with its context " : "", "by ",
                   memory.freed->api);
    AppendStack(out, *memory.freed, kFramesOfHistory);
  }
}

void AppendLaunch(std::string& out, const LaunchDetails& launch) {
  AppendIndented(out, DescribeShape(launch));
  for (const LaunchDetails::Argument& argument : launch.arguments) {
    std::string line = absl::StrCat("    ", argument.name, " = ", argument.value);
    if (const auto& memory = argument.memory) {
      absl::StrAppend(&line, ", ", Position(*memory), " of ", DescribeMemory(memory->allocation));
    }
    AppendLine(out, line);
  }
}

std::string Format(const FindingRecord& record, const Origin& origin, const Painter& paint) {
  const Finding& finding = record.finding;
  std::string out = TitleLine(finding.severity, Headline(record), NameOf(finding.rule), paint);
  AppendIndented(out, finding.detail);
  if (!finding.hint.empty()) AppendIndented(out, "hint: ", finding.hint);
  if (record.outcome == CallOutcome::kBlocked)
    AppendIndented(out, "the call was blocked and returns an error");
  if (record.outcome == CallOutcome::kRepaired) AppendIndented(out, "the call was repaired");
  AppendStack(out, record.site, kFramesOfTheMistake);
  if (!finding.device_stack.empty()) {
    AppendIndented(out, "the fault was on the device");
    AppendStack(out, {.stack = finding.device_stack}, kFramesOfHistory);
  }
  if (finding.launch) AppendLaunch(out, *finding.launch);
  for (const FindingRecord::Memory& memory : record.memory) AppendMemory(out, memory);
  for (const auto& [message, site] : record.related) {
    AppendIndented(out, message);
    AppendStack(out, site, kFramesOfHistory);
  }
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
  if (summary.not_printed != 0) {
    const auto count = [](std::string* text, const auto& entry) {
      absl::StrAppend(text, entry.first, " ", Grouped(entry.second));
    };
    AppendIndented(out, Counted(summary.not_printed, "repeat"),
                   " not printed; in all: ", absl::StrJoin(summary.by_rule, ", ", count));
  }
  if (summary.failed_after_fault != 0) {
    AppendIndented(out, Counted(summary.failed_after_fault, "later call"),
                   " failed with the error of a fault");
  }
  if (summary.attribution) {
    AppendIndented(out, "launches were followed by ", summary.attribution->Describe());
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

std::string AttributionMethod::Describe() const {
  if (!uses_marks) return "the driver's progress counters";
  return absl::StrCat("marks in their streams", why_marks.empty() ? "" : ", since ", why_marks);
}

std::string Headline(const FindingRecord& record) {
  return absl::StrCat(record.site.api, " ", record.finding.message);
}

std::string TitleLine(Severity severity, std::string_view headline, std::string_view rule,
                      const Painter& paint) {
  const Colour colour = severity == Severity::kError     ? Colour::kRed
                        : severity == Severity::kWarning ? Colour::kYellow
                                                         : Colour::kCyan;
  return absl::StrCat("cuvet: ", paint(colour, NameOf(severity)), ": ",
                      paint(Colour::kBold, Printable(headline)), " [", Printable(rule), "]\n");
}

std::string ToText(const Record& record, const Origin& origin, const Painter& paint) {
  return std::visit([&](const auto& alternative) { return Format(alternative, origin, paint); },
                    record);
}

}  // namespace cuvet
