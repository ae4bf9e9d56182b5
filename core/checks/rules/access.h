// What copies and fills have in common: one side's shape, and whether it fits its memory.
#ifndef CUVET_CORE_CHECKS_RULES_ACCESS_H_
#define CUVET_CORE_CHECKS_RULES_ACCESS_H_

#include <optional>
#include <string_view>

#include "core/checks/common/pointer.h"
#include "core/checks/rules/rules.h"
#include "core/operations/span.h"

namespace cuvet {

// Fast path: whether the bytes from the operand's address up to `end` lie in memory that suits the
// operand. False does not mean invalid, only that the full checks in Access must decide.
[[gnu::always_inline]] inline bool IsPlainlyValid(const Operand& operand, Address end,
                                                  const State& state) {
  const CachedRegion first = state.memory().FindCached(operand.address);
  if (first.is == Region::Is::kCuda) {
    const bool suits_label =
        operand.label == Operand::Label::kHost
            ? !first.IsDeviceOnly()
            : operand.label == Operand::Label::kEither || first.device != kOnHost;
    const bool suits_layout =
        first.pitch == 0 || (first.pitch == operand.pitch && operand.slice_rows == 0);
    return suits_label && suits_layout && end <= first.end &&
           state.memory().tensors().Allows(operand.address, end);
  }
  const Address last = end - 1;
  return first.is == Region::Is::kPageable && operand.label != Operand::Label::kDevice &&
         (last / kPageBytes == operand.address / kPageBytes ||
          state.memory().FindCached(last).is == Region::Is::kPageable) &&
         !state.host().HeapBlockAt(operand.address, end).EndsBefore(end);
}

// The end address of an access through a plain pointer, or zero if it needs the full checks.
[[gnu::always_inline]] inline Address PlainEnd(const Operand& operand, const Extent& extent,
                                               bool has_pitch) {
  if (operand.form != Operand::Form::kPointer || operand.device || operand.context != nullptr)
    return 0;
  if (!has_pitch)
    return operand.address + extent.width > operand.address ? operand.address + extent.width : 0;
  const std::optional<Span> span = extent.empty() ? std::nullopt : Span::Of(operand, extent);
  return span && span->IsOrdered() ? span->end : 0;
}

// The tensor or allocation that an access is sure to run out of, and where that memory ends.
struct Overreach {
  Allocation allocation;
  Address end = 0;
};
// `pointer` is in CUDA's memory, and has its `access`.
std::optional<Overreach> FindOverreach(const Pointer& pointer, const Call& call,
                                       const State& state);

// Reports a negative width, height or depth.
MaybeFinding CheckExtent(const Extent& extent, bool has_pitch);

// One side of a copy, or the target of a fill, with the checks of its shape, memory and bounds.
class Access {
 public:
  enum class Side : uint8_t { kCopyFrom, kCopyTo, kFill };

  // `operand` and `extent` are in bytes, and `extent` is not empty.
  Access(Side side, const Operand& operand, const Extent& extent, bool has_pitch, const Call& call,
         const State& state);

  // The checks for errors. Call them in this order.
  MaybeFinding CheckShape() const;
  MaybeFinding CheckTarget() const;
  MaybeFinding CheckBounds() const;

  // Warns if the call's pitch or slice height differs from that of a pitched allocation.
  MaybeFinding CheckPitchMatches() const;

  std::string_view role() const { return side_ == Side::kCopyFrom ? "src" : "dst"; }
  const Operand& operand() const { return operand_; }
  // Empty if the operand is an array or a symbol.
  const std::optional<Pointer>& pointer() const { return pointer_; }
  // False if the access's sizes overflow, which CheckShape reports.
  bool has_span() const { return !pointer_ || span_; }
  const Span& span() const { return *span_; }

 private:
  std::string_view verb() const { return side_ == Side::kCopyFrom ? "reads" : "writes"; }
  const Handle& array() const { return state_.handles(HandleKind::kArray).Find(operand_.address); }

  Finding Overrun(size_t excess, std::string detail) const;
  Finding OverrunOfRange(Address from, Address end) const;
  std::string DescribeNeed() const;
  MaybeFinding CheckAllocationBounds() const;
  MaybeFinding CheckHeapBounds() const;
  MaybeFinding CheckPageableBounds() const;
  MaybeFinding CheckArrayBounds() const;
  MaybeFinding CheckSymbolBounds() const;
  MaybeFinding CheckSliceHeightMatches() const;

  Side side_;
  Operand operand_;
  Extent extent_;
  bool has_pitch_;
  const Call& call_;
  const State& state_;
  std::optional<Pointer> pointer_;
  std::optional<Span> span_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_RULES_ACCESS_H_
