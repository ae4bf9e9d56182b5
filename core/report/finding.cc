#include "core/report/finding.h"

#include "absl/strings/str_cat.h"

namespace cuvet {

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

std::string_view NameOf(MemoryKind kind) {
  constexpr std::string_view kNames[] = {"device", "managed", "pinned", "registered", "pool",
                                         "vmm",    "ipc",     "graph",  "array"};
  static_assert(std::size(kNames) == static_cast<size_t>(MemoryKind::kArray) + 1);
  return kNames[static_cast<size_t>(kind)];
}

std::string DescribeMemory(const Allocation& allocation) {
  const std::string place = allocation.device >= 0 ? absl::StrCat(" on device ", allocation.device)
                            : allocation.device == kOnHost ? " on the host"
                                                           : "";
  switch (allocation.kind) {
    case MemoryKind::kDevice:
      return absl::StrCat("memory", place);
    case MemoryKind::kManaged:
      return "managed memory";
    case MemoryKind::kPinned:
      return "pinned host memory";
    case MemoryKind::kRegistered:
      return "registered host memory";
    case MemoryKind::kPool:
      return absl::StrCat("stream-ordered memory", place);
    case MemoryKind::kMapping:
      return absl::StrCat("mapped virtual memory", place);
    case MemoryKind::kIpc:
      return absl::StrCat("another process's memory", place);
    case MemoryKind::kGraph:
      return "a graph's memory";
    case MemoryKind::kArray:
      return absl::StrCat("array memory", place);
  }
  return "memory";
}

}  // namespace cuvet
