#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/base/thread_stack.h"
#include "core/rules/access.h"

namespace cuvet {
namespace {

Verdict CheckIsCudaMemory(const Pointer& pointer, const Call& call, const State& state) {
  if (!pointer.IsPageable()) return std::nullopt;
  if (!call.failed() && CanUsePageableMemory(call.context.device, state)) return std::nullopt;
  return Finding{
      .rule = Rule::kUnknownPointer,
      .message = absl::StrCat("writes ", pointer.Named(),
                              ", which is pageable host memory, unknown to CUDA"),
      .hint = HintForHostAddress(pointer.address,
                                 "pass the device pointer, or use memset for host memory", state)};
}

[[gnu::noinline]] Verdict Examine(const Fill& fill, const Extent& extent, const Call& call,
                                  const State& state) {
  if (extent.empty()) return std::nullopt;
  if (Verdict verdict = CheckExtent(fill.extent, fill.has_pitch)) return verdict;
  const Access dst(Access::Side::kFill, fill.dst, extent, fill.has_pitch, call, state);
  if (Verdict verdict = dst.CheckShape()) return verdict;
  if (Verdict verdict = dst.CheckTarget()) return verdict;
  if (Verdict verdict = CheckIsCudaMemory(*dst.pointer(), call, state)) return verdict;
  if (Verdict verdict = dst.CheckBounds()) {
    if (fill.element_bytes > 1) {
      verdict->hint = absl::StrCat("this call counts elements of ", Bytes(fill.element_bytes));
    }
    return verdict;
  }
  return dst.CheckPitchMatches();
}

}  // namespace

Verdict Check(const Fill& fill, const Call& call, const State& state) {
  Extent extent = fill.extent;
  if (__builtin_mul_overflow(extent.width, fill.element_bytes, &extent.width)) {
    extent.width = SIZE_MAX;
  }
  const Address end = PlainEnd(fill.dst, extent, fill.has_pitch);
  if (!call.failed() && end != 0 && IsPlainlyValid(fill.dst, end, state)) return std::nullopt;
  return ResultWithLargeStack([&] { return Examine(fill, extent, call, state); });
}

}  // namespace cuvet
