#include "core/report/finding_text.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/report/finding.h"
#include "core/report/stack_format.h"

namespace cuvet {
namespace {

// How much of a finding to show.
struct Allowance {
  size_t rows_of_mistake;
  size_t rows_of_history;  // For each other stack.
  size_t arguments;        // If none is suspect.
};

constexpr size_t kMostLines = 24;  // The writer may add a line about the rank.
constexpr Allowance kEverything = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
// A brief finding takes the first of these that fits.
constexpr Allowance kBriefAllowances[] = {{12, 6, 8}, {8, 3, 8}, {6, 2, 6}, {5, 1, 4}, {2, 1, 2}};

// "16 bytes into 30,720 bytes"
std::string DescribePosition(const LoggedMemory& memory) {
  const auto [pointer, base, size] = std::tie(memory.pointer, memory.address, memory.size);
  const std::string whole = absl::StrCat(memory.is_tensor  ? "a tensor of "
                                         : memory.is_block ? "a block of "
                                                           : "",
                                         memory.is_rounded ? "at most " : "", Bytes(size));
  if (pointer == base) return absl::StrCat("the start of ", whole);
  if (pointer < base) return absl::StrCat(Bytes(base - pointer), " before ", whole);
  const uint64_t offset = pointer - base;
  if (offset < size) return absl::StrCat(Bytes(offset), " into ", whole);
  return absl::StrCat(Bytes(offset - size), " past the end of ", whole);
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
  if (memory.is_block)
    return text + ", in a framework's cache; which tensor was there is not known";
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

std::string Join(const LoggedFinding& finding, Allowance allowance, const Painter& paint) {
  std::string out = absl::StrCat("cuvet: ", PaintSeverity(finding.severity, paint), ": ",
                                 paint(Colour::kBold, Printable(finding.headline)), " [",
                                 Printable(finding.rule), "]\n");
  AppendIndented(out, finding.detail);
  if (!finding.hint.empty()) AppendIndented(out, "hint: ", finding.hint);
  AppendIndented(out, DescribeOutcome(finding));
  AppendStack(out, finding.site, allowance.rows_of_mistake);
  for (const Section& section : SectionsOf(finding)) {
    AppendIndented(out, section.title);
    const size_t shown = std::min(section.details.size(), allowance.arguments);
    for (const std::string& line : std::span(section.details).first(shown))
      AppendIndented(out, "  ", line);
    if (shown < section.details.size())
      AppendIndented(out, "  and ", section.details.size() - shown, " more");
    AppendStack(out, section.site, allowance.rows_of_history);
  }
  return out;
}

// The finding without what only might matter.
LoggedFinding Essentials(LoggedFinding finding) {
  std::erase_if(finding.memory, [](const LoggedMemory& memory) { return memory.is_incidental; });
  std::erase_if(finding.device_stack,
                [](const SourceFrame& frame) { return !frame.framework.empty(); });
  if (!finding.launch) return finding;
  auto& arguments = finding.launch->arguments;
  const auto is_suspect = &LoggedLaunch::Argument::is_suspect;
  if (std::ranges::any_of(arguments, is_suspect) || finding.site.LaunchesLibraryKernel()) {
    std::erase_if(arguments, std::not_fn(is_suspect));
  }
  return finding;
}

}  // namespace

std::string PaintSeverity(Severity severity, const Painter& paint) {
  constexpr Colour kColours[] = {Colour::kRed, Colour::kYellow, Colour::kCyan};
  return paint(kColours[static_cast<int>(severity)], NameOf(severity));
}

std::string_view DescribeOutcome(const LoggedFinding& finding) {
  if (finding.outcome == CallOutcome::kRepaired) return "the call was repaired";
  return finding.outcome == CallOutcome::kBlocked ? "the call was blocked and returned an error"
                                                  : "";
}

std::vector<Section> SectionsOf(const LoggedFinding& finding) {
  std::vector<Section> sections;
  if (!finding.device_stack.empty()) {
    const bool is_access = finding.rule == NameOf(Rule::kKernelOutOfBounds);
    sections.push_back({is_access ? "the access was on the device" : "the fault was on the device",
                        {.stack = finding.device_stack}});
  }
  if (finding.launch) {
    sections.push_back({DescribeShape(*finding.launch)});
    for (const LoggedLaunch::Argument& argument : finding.launch->arguments) {
      sections.back().details.push_back(DescribeArgument(argument));
    }
  }
  for (const LoggedMemory& memory : finding.memory) {
    sections.push_back(
        {.title = DescribeSubject(memory),
         .site = memory.is_block ? CallSite() : memory.allocated.value_or(CallSite()),
         .memory = &memory});
    if (!memory.freed) continue;
    const std::string_view how = memory.was_freed_with_context ? "with its context " : "";
    sections.push_back(
        {absl::StrCat("and was freed ", how, "by ", memory.freed->api), *memory.freed});
  }
  for (const auto& [message, site] : finding.related) sections.push_back({message, site});
  return sections;
}

std::string FindingAsText(const LoggedFinding& finding, bool is_verbose, const Painter& paint) {
  if (is_verbose) return Join(finding, kEverything, paint);
  const LoggedFinding essentials = Essentials(finding);
  std::string text;
  for (const Allowance allowance : kBriefAllowances) {
    text = Join(essentials, allowance, paint);
    if (std::cmp_less_equal(std::ranges::count(text, '\n'), kMostLines)) break;
  }
  return text;
}

}  // namespace cuvet
