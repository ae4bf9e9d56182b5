// Repairs launches that would miss another device's memory, or set off a known defect.
#include "core/defects/known_defects.h"
#include "core/repair/repairer.h"

namespace cuvet {
namespace {

// Whether all of a packed array lies in the allocation where it starts.
bool IsAllocated(const kernels::Array& array, const Call& call, const State& state) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(array.shape.front(), array.strides.front(), &bytes)) return false;
  const Fill whole = {.dst = {.address = array.address}, .extent = {static_cast<size_t>(bytes)}};
  return state.memory().Locate(array.address).is == Region::Is::kCuda &&
         !Check(whole, AsIfRefused(call), state);
}

}  // namespace

void Repairer::Prepare(const Batch<Launch>& batch, const Call& call) {
  for (const Launch& launch : batch.items) {
    const Call own = state_.ResolveItem(launch, call);
    if (!own.has_destroyed_handle) Prepare(launch, own);
  }
}

Verdict Repairer::Foresee(const Launch& launch, const Call& call) const {
  if (!state_.memory().HasOtherDevices(call.context.device)) return std::nullopt;
  Findings unreachable = FindUnreachableArguments(launch, call, state_);
  if (unreachable.empty()) return std::nullopt;
  // A mere note must not hide another finding.
  const bool yields = !unreachable.front().is_fatal && Check(launch, call, state_).has_value();
  return yields ? Verdict() : std::move(unreachable.front());
}

Attempt Repairer::Repair(const Launch& launch, Rule rule, const Call& call) {
  if (rule == Rule::kLaunchUnreachableArgument) return grants_.Grant(launch, call);
  return rule == Rule::kKnownDefect ? Substitute(launch, call) : Remedy::kNone;
}

Attempt Repairer::Substitute(const Launch& launch, const Call& call) {
  const std::optional<kernels::ReduceRequest> request =
      DefectIn(*call.kernel)->intent(launch, *call.kernel);
  if (!request) return Remedy::kNone;
  if (!IsAllocated(request->in, call, state_) || !IsAllocated(request->out, call, state_)) {
    return absl::OutOfRangeError("the input or the output does not fit its allocation");
  }
  return CarriedOutIf(kernels_.Run(*request, call.context.id, StreamOf(launch, call)));
}

}  // namespace cuvet
