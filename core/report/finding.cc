#include "core/report/finding.h"

#include "absl/strings/str_cat.h"

namespace cuvet {
namespace {

// In the order of MemoryKind.
constexpr struct {
  std::string_view name;
  std::string_view description;
  bool names_place = false;  // Whether the description goes on to say where the memory is.
} kMemoryKinds[] = {{"device", "memory", true},
                    {"managed", "managed memory"},
                    {"pinned", "pinned host memory"},
                    {"registered", "registered host memory"},
                    {"pool", "stream-ordered memory", true},
                    {"vmm", "mapped virtual memory", true},
                    {"ipc", "another process's memory", true},
                    {"graph", "a graph's memory"},
                    {"array", "array memory", true}};
static_assert(std::size(kMemoryKinds) == static_cast<size_t>(MemoryKind::kArray) + 1);

}  // namespace

std::string RepeatKey(std::string_view rule, Severity severity, std::string_view kernel,
                      const CallSite& site) {
  return absl::StrCat(rule, "\n", NameOf(severity), "\n", site.api, "\n", kernel, "\n",
                      site.Identity(), "\n");
}

std::string_view NameOf(Severity severity) {
  constexpr std::string_view kNames[] = {"error", "warning", "note"};
  return kNames[static_cast<size_t>(severity)];
}

LoggedMemory ToLogged(const Subject& subject) {
  const Allocation& allocation = subject.allocation;
  LoggedMemory memory{.role = subject.role,
                      .kind = std::string(NameOf(allocation.kind)),
                      .pointer = subject.address,
                      .address = allocation.base,
                      .size = allocation.size,
                      .pitch = allocation.pitch,
                      .row_bytes = allocation.row_bytes,
                      .was_freed_with_context = subject.release && subject.release->with_context,
                      .is_tensor = allocation.is_tensor,
                      .is_rounded = allocation.is_rounded,
                      .is_incidental = subject.is_incidental};
  if (allocation.device >= 0) memory.device = allocation.device;
  if (const std::optional<Span>& span = subject.access) {
    const uint64_t rows = span->has_rows() ? span->extent.rows * span->extent.slices : 0;
    memory.access = {span->end - subject.address, span->extent.width, span->pitch, rows};
  }
  return memory;
}

std::string_view NameOf(MemoryKind kind) { return kMemoryKinds[static_cast<size_t>(kind)].name; }

std::string DescribeMemory(const Allocation& allocation) {
  const auto& [name, description, names_place] = kMemoryKinds[static_cast<size_t>(allocation.kind)];
  if (names_place && allocation.device >= 0)
    return absl::StrCat(description, " on device ", allocation.device);
  return absl::StrCat(description,
                      names_place && allocation.device == kOnHost ? " on the host" : "");
}

}  // namespace cuvet
