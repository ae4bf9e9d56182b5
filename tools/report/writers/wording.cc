#include "tools/report/writers/wording.h"

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/report/stack_format.h"
#include "tools/rules/catalogue.h"

namespace cuvet {
namespace {

std::string DescribeKind(const LoggedMemory& memory) {
  for (int kind = 0; kind <= static_cast<int>(MemoryKind::kArray); ++kind) {
    Allocation allocation;
    allocation.kind = static_cast<MemoryKind>(kind);
    if (NameOf(allocation.kind) != memory.kind) continue;
    allocation.device = static_cast<int16_t>(memory.device.value_or(kUnknownDevice));
    return DescribeMemory(allocation);
  }
  return memory.kind.empty() ? "memory" : absl::StrCat(memory.kind, " memory");
}

std::string DescribeSubject(const LoggedMemory& memory) {
  std::string text = absl::StrCat(memory.role.empty() ? "the pointer" : memory.role, " is ",
                                  DescribePosition(memory.pointer, memory.address, memory.size));
  const bool is_plain = memory.kind == NameOf(MemoryKind::kDevice) && memory.device;
  absl::StrAppend(&text, is_plain ? absl::StrCat(" on device ", *memory.device)
                                  : absl::StrCat(" of ", DescribeKind(memory)));
  if (memory.pitch != 0) {
    absl::StrAppend(&text, ", in ", Counted(memory.size / memory.pitch, "row"), " at pitch ",
                    Grouped(memory.pitch));
  }
  if (memory.allocated && !memory.allocated->api.empty()) {
    absl::StrAppend(&text, ", from ", memory.allocated->api);
  }
  return text;
}

std::string DescribeArgument(const LoggedLaunch::Argument& argument) {
  std::string text = absl::StrCat(argument.name, " = ", argument.value);
  if (const auto& memory = argument.memory) {
    absl::StrAppend(&text, ", ", DescribePosition(memory->pointer, memory->address, memory->size),
                    " of ", DescribeKind(*memory));
  }
  return text;
}

}  // namespace

std::string DescribeOccurrences(const FindingGroup& group) {
  return absl::StrCat(group.count == 1 ? "once" : Counted(group.count, "time"),
                      group.where.empty() ? "" : " in ", group.where);
}

std::string_view DescribeFate(const LoggedFinding& finding) {
  if (finding.repaired) return "the call was repaired";
  return finding.blocked ? "the call was blocked and returned an error" : "";
}

std::string_view DescribeRule(std::string_view rule) {
  if (rule == kProblemRule) return "A log is damaged or missing, so findings may have been lost.";
  const RuleDescription* description = FindRuleDescription(rule);
  if (description == nullptr) return "A rule of another release of cuvet.";
  return description->summary;
}

std::vector<Section> SectionsOf(const LoggedFinding& finding) {
  std::vector<Section> sections;
  if (!finding.device_stack.empty()) {
    sections.push_back({"the fault was on the device", {.stack = finding.device_stack}});
  }
  if (finding.launch) {
    sections.push_back({DescribeShape(*finding.launch)});
    for (const LoggedLaunch::Argument& argument : finding.launch->arguments) {
      sections.back().details.push_back(DescribeArgument(argument));
    }
  }
  for (const LoggedMemory& memory : finding.memory) {
    sections.push_back({.title = DescribeSubject(memory),
                        .site = memory.allocated.value_or(CallSite()),
                        .memory = &memory});
    if (memory.freed) sections.push_back({"and was freed by " + memory.freed->api, *memory.freed});
  }
  for (const auto& [message, site] : finding.related) sections.push_back({message, site});
  return sections;
}

}  // namespace cuvet
