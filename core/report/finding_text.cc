#include "core/report/finding_text.h"

#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/report/finding.h"
#include "core/report/stack_format.h"

namespace cuvet {
namespace {

constexpr size_t kFramesOfTheMistake = 16;
constexpr size_t kFramesOfHistory = 8;

// "16 bytes into 30,720 bytes"
std::string DescribePosition(const LoggedMemory& memory) {
  const auto [pointer, base, size] = std::tie(memory.pointer, memory.address, memory.size);
  if (pointer == base) return absl::StrCat("the start of ", Bytes(size));
  if (pointer < base) return absl::StrCat(Bytes(base - pointer), " before ", Bytes(size));
  const uint64_t offset = pointer - base;
  if (offset < size) return absl::StrCat(Bytes(offset), " into ", Bytes(size));
  return absl::StrCat(Bytes(offset - size), " past the end of ", Bytes(size));
}

std::string DescribeKind(const LoggedMemory& memory) {
  for (int kind = 0; kind <= static_cast<int>(MemoryKind::kArray); ++kind) {
    const Allocation allocation{
        .device = static_cast<int16_t>(memory.device.value_or(kUnknownDevice)),
        .kind = static_cast<MemoryKind>(kind)};
    if (NameOf(allocation.kind) == memory.kind) return DescribeMemory(allocation);
  }
  return memory.kind.empty() ? "memory" : absl::StrCat(memory.kind, " memory");
}

std::string DescribeSubject(const LoggedMemory& memory) {
  std::string text = absl::StrCat(memory.role.empty() ? "the pointer" : memory.role, " is ",
                                  DescribePosition(memory));
  const bool is_plain = memory.kind == NameOf(MemoryKind::kDevice) && memory.device;
  absl::StrAppend(&text, is_plain ? absl::StrCat(" on device ", *memory.device)
                                  : absl::StrCat(" of ", DescribeKind(memory)));
  if (memory.allocated && !memory.allocated->api.empty()) {
    absl::StrAppend(&text, ", from ", memory.allocated->api);
  }
  if (memory.pitch != 0) {
    const uint64_t rows = memory.size / memory.pitch;
    text += memory.row_bytes != 0 ? absl::StrCat("(", memory.row_bytes, " x ", rows, ")")
                                  : absl::StrCat(", at pitch ", Grouped(memory.pitch));
  }
  return text;
}

std::string DescribeArgument(const LoggedLaunch::Argument& argument) {
  std::string text = absl::StrCat(argument.name, " = ", argument.value);
  if (const auto& memory = argument.memory) {
    absl::StrAppend(&text, ", ", DescribePosition(*memory), " of ", DescribeKind(*memory));
  }
  return text;
}

std::string DescribeShape(const LoggedLaunch& launch) {
  std::string text = absl::StrCat("the launch had grid (", absl::StrJoin(launch.grid, ", "),
                                  "), block (", absl::StrJoin(launch.block, ", "), ")");
  if (launch.shared_bytes != 0) {
    absl::StrAppend(&text, ", ", Bytes(launch.shared_bytes), " of shared memory");
  }
  if (!launch.stream.empty()) absl::StrAppend(&text, ", on ", launch.stream);
  return text;
}

}  // namespace

std::string_view DescribeFate(const LoggedFinding& finding) {
  if (finding.outcome == CallOutcome::kRepaired) return "the call was repaired";
  return finding.outcome == CallOutcome::kBlocked ? "the call was blocked and returned an error"
                                                  : "";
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
    if (!memory.freed) continue;
    const std::string_view how = memory.was_freed_with_context ? "with its context " : "";
    sections.push_back(
        {absl::StrCat("and was freed ", how, "by ", memory.freed->api), *memory.freed});
  }
  for (const auto& [message, site] : finding.related) sections.push_back({message, site});
  return sections;
}

std::string FindingAsText(const LoggedFinding& finding, const Painter& paint) {
  constexpr Colour kColourOfSeverity[] = {Colour::kRed, Colour::kYellow, Colour::kCyan};
  const Colour colour = kColourOfSeverity[static_cast<int>(finding.severity)];
  std::string out = absl::StrCat("cuvet: ", paint(colour, NameOf(finding.severity)), ": ",
                                 paint(Colour::kBold, Printable(finding.headline)), " [",
                                 Printable(finding.rule), "]\n");
  AppendIndented(out, finding.detail);
  if (!finding.hint.empty()) AppendIndented(out, "hint: ", finding.hint);
  AppendIndented(out, DescribeFate(finding));
  AppendStack(out, finding.site, kFramesOfTheMistake);
  for (const Section& section : SectionsOf(finding)) {
    AppendIndented(out, section.title);
    for (const std::string& line : section.details) AppendIndented(out, "  ", line);
    AppendStack(out, section.site, kFramesOfHistory);
  }
  return out;
}

}  // namespace cuvet
