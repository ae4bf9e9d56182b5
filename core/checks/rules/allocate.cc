#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/pointer.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

MaybeFinding CheckOverlap(const Allocate& range, const Call& call, const State& state) {
  const AllocationTable& table = state.memory().table();
  std::optional<Allocation> other = table.FindOverlapping(range.address, range.bytes);
  const bool shares_bytes = other.has_value();
  if (!other && call.status == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) {
    const Address first = PageFloor(range.address);
    const Address last = (range.address + range.bytes - 1) | (kPageBytes - 1);
    other = table.FindOverlapping(first, last - first + 1);
  }
  if (!other) return std::nullopt;
  // Only a warning if already pinned: some libraries register every buffer and expect this error.
  const bool is_redundant = other->Contains(range.address) &&
                            range.bytes <= other->end() - range.address && other->device == kOnHost;
  return Finding{
      .rule = Rule::kRegisterOverlap,
      .message = absl::StrCat("was given a range that overlaps ", shares_bytes ? "" : "a page of ",
                              "what is already ", DescribeMemory(*other)),
      .detail = absl::StrCat(Bytes(range.bytes), " from ", Hex(range.address), " against ",
                             Bytes(other->size), " from ", Hex(other->base)),
      .hint = other->kind == MemoryKind::kRegistered
                  ? "register the whole buffer once, and unregister it before it is freed"
                  : "memory that CUDA allocated needs no registering",
      .subjects = {{"the range's start", range.address, *other}},
      .severity = is_redundant ? Severity::kWarning : Severity::kError};
}

}  // namespace

MaybeFinding Check(const Allocate& allocate, const Call& call, const State& state) {
  // Tests ask for SIZE_MAX or other huge sizes on purpose, so report only what fits a negative int.
  if (const auto size = static_cast<int64_t>(allocate.bytes); size < -1 && size >= INT32_MIN) {
    return CheckNotNegative("size", allocate.bytes);
  }
  if (allocate.kind != MemoryKind::kRegistered || !call.failed() || allocate.bytes == 0) {
    return std::nullopt;
  }
  if (MaybeFinding found = CheckNotNegative("size", allocate.bytes)) return found;
  if (MaybeFinding found = CheckOverlap(allocate, call, state)) return found;
  return CheckExists(Pointer("the pointer", allocate.address, state), "was given", call, state);
}

}  // namespace cuvet
