#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/base/thread_stack.h"
#include "core/checks/rules/access.h"

namespace cuvet {
namespace {

MaybeFinding CheckIsCudaMemory(const Pointer& pointer, const Call& call, const State& state) {
  if (!pointer.IsPageable()) return std::nullopt;
  if (!call.failed() && CanUsePageableMemory(call.context.device, state)) return std::nullopt;
  return Finding{
      .rule = Rule::kUnknownPointer,
      .message = absl::StrCat("writes ", pointer.Named(),
                              ", which is pageable host memory, unknown to CUDA"),
      .hint = HintForHostAddress(pointer.address,
                                 "pass the device pointer, or use memset for host memory", state)};
}

[[gnu::noinline]] void Examine(const Fill& fill, const Extent& extent, const Call& call,
                               const State& state, Findings& all) {
  if (extent.empty() || Append(CheckExtent(fill.extent, fill.has_pitch), all)) return;
  const Access dst(Access::Side::kFill, fill.dst, extent, fill.has_pitch, call, state);
  Append(dst.CheckShape(), all);
  if (!dst.has_span()) return;
  Append(dst.CheckTarget(), all);
  Append(CheckIsCudaMemory(*dst.pointer(), call, state), all);
  if (Append(dst.CheckBounds(), all) && fill.element_bytes > 1) {
    all.back().hint = absl::StrCat("this call counts elements of ", Bytes(fill.element_bytes));
  }
  Append(dst.CheckPitchMatches(), all);
}

}  // namespace

void Check(const Fill& fill, const Call& call, const State& state, Findings& all) {
  const Extent extent = fill.InBytes();
  const Address end = PlainEnd(fill.dst, extent, fill.has_pitch);
  if (!call.failed() && end != 0 && IsPlainlyValid(fill.dst, end, state)) return;
  WithLargeStack([&] { Examine(fill, extent, call, state, all); });
}

}  // namespace cuvet
