#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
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

constexpr size_t kFramesOfTheMistake = 16;
constexpr size_t kFramesOfHistory = 8;

std::string Position(const Subject& subject) {
  const Allocation& allocation = subject.allocation;
  if (subject.address == allocation.base) return "the start of";
  if (subject.address < allocation.base) {
    return absl::StrCat(Bytes(allocation.base - subject.address), " before");
  }
  if (allocation.Contains(subject.address)) {
    return absl::StrCat(Bytes(subject.address - allocation.base), " into");
  }
  return absl::StrCat(Bytes(subject.address - allocation.end()), " past the end of");
}

void AppendMemory(std::string& out, const FindingRecord::Memory& memory) {
  const Allocation& allocation = memory.subject.allocation;
  std::string line = absl::StrCat("  ", memory.subject.role, " is ", Position(memory.subject), " ",
                                  Bytes(allocation.size), " ");
  const bool is_plain = allocation.kind == MemoryKind::kDevice && allocation.device >= 0;
  absl::StrAppend(&line, is_plain ? absl::StrCat("on device ", allocation.device)
                                  : absl::StrCat("of ", DescribeMemory(allocation)));
  if (memory.allocated) absl::StrAppend(&line, ", from ", memory.allocated->api);
  if (allocation.pitch != 0) {
    absl::StrAppend(&line, "(", allocation.row_bytes, " x ", allocation.size / allocation.pitch,
                    ")");
  }
  AppendLine(out, line);
  if (memory.allocated) AppendStack(out, *memory.allocated, kFramesOfHistory);
  if (memory.freed) {
    const bool with_context = memory.subject.release->with_context;
    AppendLine(out, absl::StrCat("  and was freed ", with_context ? "with its context " : "", "by ",
                                 memory.freed->api));
    AppendStack(out, *memory.freed, kFramesOfHistory);
  }
}

void AppendLaunch(std::string& out, const LaunchDetails& launch) {
  const std::string shared =
      launch.shared_bytes != 0 ? absl::StrCat(", ", Bytes(launch.shared_bytes), " of shared memory")
                               : "";
  AppendLine(out,
             absl::StrCat("  the launch had grid (", absl::StrJoin(launch.grid, ", "), "), block (",
                          absl::StrJoin(launch.block, ", "), ")", shared, ", on ", launch.stream));
  for (const LaunchDetails::Argument& argument : launch.arguments) {
    std::string line = absl::StrCat("    ", argument.name, " = ", argument.value);
    if (const auto& memory = argument.memory) {
      absl::StrAppend(&line, ", ", Position(*memory), " ", Bytes(memory->allocation.size), " of ",
                      DescribeMemory(memory->allocation));
    }
    AppendLine(out, line);
  }
}

std::string Format(const FindingRecord& record, const Origin& origin, const Painter& paint) {
  const Finding& finding = record.finding;
  std::string out = TitleLine(finding.severity, Headline(record), NameOf(finding.rule), paint);
  if (!finding.detail.empty()) AppendLine(out, absl::StrCat("  ", finding.detail));
  if (!finding.hint.empty()) AppendLine(out, absl::StrCat("  hint: ", finding.hint));
  if (record.outcome == CallOutcome::kBlocked)
    AppendLine(out, "  the call was blocked and returns an error");
  if (record.outcome == CallOutcome::kRepaired) AppendLine(out, "  the call was repaired");
  AppendStack(out, record.site, kFramesOfTheMistake);
  if (!finding.device_stack.empty()) {
    AppendLine(out, "  the fault was on the device");
    AppendStack(out, {.stack = finding.device_stack}, kFramesOfHistory);
  }
  if (finding.launch) AppendLaunch(out, *finding.launch);
  for (const FindingRecord::Memory& memory : record.memory) AppendMemory(out, memory);
  for (const auto& [what, site] : record.related) {
    AppendLine(out, absl::StrCat("  ", what, " by ", site.api));
    AppendStack(out, site, kFramesOfHistory);
  }
  if (origin.rank) {
    AppendLine(out, absl::StrCat("  in ", Describe(*origin.rank), ", process ", origin.pid, " on ",
                                 origin.host));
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
    AppendLine(out,
               absl::StrCat("  ", Counted(summary.not_printed, "repeat"),
                            " not printed; in all: ", absl::StrJoin(summary.by_rule, ", ", count)));
  }
  if (summary.failed_after_fault != 0) {
    AppendLine(out, absl::StrCat("  ", Counted(summary.failed_after_fault, "later call"),
                                 " failed with the error of a fault"));
  }
  if (summary.attribution) {
    AppendLine(out, absl::StrCat("  launches were followed by ", summary.attribution->Describe()));
  }
  if (const auto& guard = summary.guard) {
    AppendLine(out, absl::StrCat("  guard: ", Counted(guard->fenced, "allocation"),
                                 " between unmapped pages, ", Grouped(guard->padded),
                                 " in shared pages with canaries only, ", Grouped(guard->unguarded),
                                 " unguarded"));
  }
  for (const std::string& check : summary.unavailable) {
    AppendLine(out, absl::StrCat("  not checked: ", check));
  }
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
