// Repairs a copy's kind, direction and overlap.
#include <algorithm>
#include <cstring>

#include "core/checks/repair/repair_check.h"
#include "core/operations/span.h"

namespace cuvet {
namespace {

Call AsIfRunning(Call call) {
  call.is_driver_running = true;
  return call;
}

Copy WithoutLabels(Copy copy) {
  copy.invalid_kind.reset();
  copy.dst.label = copy.src.label = Operand::Label::kEither;
  return copy;
}

bool IsOverlap(const Findings& findings) {
  return !findings.empty() && findings.front().rule == Rule::kCopyOverlap;
}

kernels::Sizes StridesOf(const Span& span) {
  const auto stride = [](size_t count, size_t bytes) {
    return static_cast<int64_t>(count > 1 ? bytes : 0);
  };
  return {stride(span.extent.slices, span.slice_pitch), stride(span.extent.rows, span.pitch), 1};
}

// Whether a host address that the copy calls device memory may stand for some: an array's handle, a
// __device__ variable's symbol, or the address of a device pointer. Then the pointer is wrong, not
// the direction, and a repair would copy the wrong bytes.
bool MayStandForDeviceMemory(const Operand& side, const State& state) {
  if (side.form != Operand::Form::kPointer || side.label != Operand::Label::kDevice ||
      state.memory().FindOrAskDriver(side.address).is != Region::Is::kPageable) {
    return false;
  }
  if (state.handles(HandleKind::kArray).Find(side.address).id != 0) return true;
  if (state.host().VariableAt(side.address)) return true;
  if (side.address % sizeof(Address) != 0) return false;
  Address held = 0;
  std::memcpy(&held, reinterpret_cast<const void*>(side.address), sizeof(held));
  return state.memory().table().Find(held).has_value();
}

// Whether the copy calls device memory host memory. If so, its kind is wrong, not its pointers.
bool IsDeviceLabelledHost(const Operand& side, const State& state) {
  const Region region = state.memory().FindOrAskDriver(side.address);
  return side.label == Operand::Label::kHost &&
         (side.form != Operand::Form::kPointer ||
          (region.is == Region::Is::kCuda && region.allocation.IsDeviceOnly()));
}

bool MayHaveWrongPointer(const Copy& copy, const State& state) {
  return !IsDeviceLabelledHost(copy.dst, state) && !IsDeviceLabelledHost(copy.src, state) &&
         (MayStandForDeviceMemory(copy.dst, state) || MayStandForDeviceMemory(copy.src, state));
}

// Whether CUDA's own copy would block the host: never within a device, always within the host.
bool BlocksHost(const Copy& copy, const Region& memory, const Call& call) {
  if (call.capturing) return false;
  if (memory.is == Region::Is::kPageable || memory.allocation.device == kOnHost) return true;
  return !copy.is_async && !memory.allocation.IsDeviceOnly();
}

}  // namespace

void RepairCheck::CheckFirstCall(const Copy& copy, const Call& call, Findings& findings) const {
  findings = dry_run_(copy, AsIfRunning(call));
}

Attempt RepairCheck::Repair(const Copy& copy, Rule rule, const Call& call) {
  const bool is_mislabelled = rule == Rule::kCopyInvalidKind || rule == Rule::kCopyWrongDirection;
  if (!is_mislabelled && rule != Rule::kCopyOverlap) return Remedy::kNone;
  if (copy.dst.is_ambiguous || copy.src.is_ambiguous) return Remedy::kNone;

  if (is_mislabelled && MayHaveWrongPointer(copy, state_)) return Remedy::kNone;

  const Copy meant = WithoutLabels(copy);
  const Findings rest = dry_run_(meant, AsIfRunning(call));
  const bool can_move = IsOverlap(rest) && copy.dst.form == Operand::Form::kPointer;
  const auto is_left_wrong = [&](const Finding& finding) {
    return finding.severity == Severity::kError &&
           !(can_move && finding.rule == Rule::kCopyOverlap);
  };
  if (std::ranges::any_of(rest, is_left_wrong)) return Remedy::kNone;
  // Repair at the driver call, which is sure to have a context and to know a symbol's address.
  if (call.level == Level::kRuntime) {
    return is_mislabelled ? Remedy::kDefaultKind : Remedy::kLeftToDriver;
  }
  if (can_move) return Move(meant, call);
  return CarriedOutIf(repair_driver_.CopyUnified(meant, StreamOf(copy, call)));
}

Attempt RepairCheck::Move(const Copy& copy, const Call& call) {
  const Region memory = state_.memory().FindOrAskDriver(copy.dst.address);
  const bool cannot_be_captured = call.capturing && !copy.is_async;
  if (cannot_be_captured || memory.is == Region::Is::kUnknown ||
      !IsOverlap(dry_run_(copy, AsIfRefused(call)))) {
    return Remedy::kNone;
  }
  const Span dst = *Span::Of(copy.dst, copy.extent);
  const Span src = *Span::Of(copy.src, copy.extent);
  const auto [width, rows, slices] = copy.extent;
  const kernels::CopyRequest request = {
      .dst = dst.begin,
      .dst_strides = StridesOf(dst),
      .src = src.begin,
      .src_strides = StridesOf(src),
      .shape = {static_cast<int64_t>(slices), static_cast<int64_t>(rows),
                static_cast<int64_t>(width)}};
  const CUstream stream = StreamOf(copy, call);
  absl::Status status = kernels_.Run(request, call.context.id, stream);
  if (status.ok() && BlocksHost(copy, memory, call)) status = repair_driver_.Synchronize(stream);
  return CarriedOutIf(status);
}

}  // namespace cuvet
