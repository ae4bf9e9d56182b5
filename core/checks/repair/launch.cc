// Repairs launches that are given another device's unreachable memory, or trigger a known defect.
#include "core/checks/common/defects/known_defects.h"
#include "core/checks/common/launch_details.h"
#include "core/checks/common/pointer.h"
#include "core/checks/repair/repair_check.h"

namespace cuvet {

void RepairCheck::LoadKernels(const Batch<Launch>& batch, const Call& call) {
  for (const Launch& launch : batch.items) {
    const Call own = state_.ResolveItem(launch, call);
    if (!own.uses_destroyed_handle) LoadKernels(launch, own);
  }
}

Findings RepairCheck::FindUnreachableArguments(const Launch& launch, const Call& call) const {
  Findings findings = dry_run_(launch, call);
  std::erase_if(findings, [](const Finding& finding) {
    return finding.rule != Rule::kLaunchUnreachableArgument;
  });
  const Kernel& kernel = *call.kernel;
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    const auto [offset, size] = kernel.parameters[index];
    if (offset % sizeof(Address) != 0 || offset + size > UINT16_MAX) continue;
    for (size_t at = 0; at + sizeof(Address) <= size; at += sizeof(Address)) {
      const ArgumentWord word = {static_cast<uint16_t>(index), static_cast<uint16_t>(at),
                                 static_cast<uint16_t>(offset + at)};
      const Address address = word.ReadFrom(launch);
      const std::optional<AllocationBounds> memory = state_.memory().table().FindBounds(address);
      const auto is_about_it = [&](const Finding& f) { return f.subjects[0].address == address; };
      if (!memory || !memory->IsDeviceOnly() || memory->device == call.context.device ||
          std::ranges::any_of(findings, is_about_it)) {
        continue;
      }
      const Pointer pointer(kernel.Describe(word), address, call, state_);
      if (!pointer.IsCuda() || state_.CanReach(call.context, pointer.region.allocation, address))
        continue;
      // Only a note: the word may not be a pointer, and correct programs pass stale bytes too.
      Finding& note = findings.emplace_back(UnreachableArgument(pointer, call.context.device));
      note.severity = Severity::kNote;
      NameKernel(note, kernel);
    }
  }
  return findings;
}

void RepairCheck::PutRepairableFirst(const Launch& launch, const Call& call,
                                     Findings& findings) const {
  if (!state_.memory().HasOtherDevices(call.context.device)) return;
  Findings unreachable = FindUnreachableArguments(launch, call);
  // A mere note must not hide another finding.
  if (unreachable.empty() || !(unreachable.front().is_fatal || findings.empty())) return;
  findings.insert(findings.begin(), std::move(unreachable.front()));
}

Attempt RepairCheck::Repair(const Launch& launch, Rule rule, const Call& call) {
  if (rule == Rule::kLaunchUnreachableArgument) {
    return grants_.Grant(FindUnreachableArguments(launch, call), launch, call);
  }
  return rule == Rule::kKnownDefect ? Substitute(launch, call) : Remedy::kNone;
}

Attempt RepairCheck::Substitute(const Launch& launch, const Call& call) {
  const std::optional<kernels::ReduceRequest> request =
      DefectIn(*call.kernel)->intent(launch, *call.kernel);
  if (!request) return Remedy::kNone;
  // Whether all of a packed array lies in the allocation where it starts.
  const auto is_allocated = [&](const kernels::Array& array) {
    int64_t bytes = 0;
    if (__builtin_mul_overflow(array.shape.front(), array.strides.front(), &bytes)) return false;
    const Fill whole = {.dst = {.address = array.address}, .extent = {static_cast<size_t>(bytes)}};
    return state_.memory().FindOrAskDriver(array.address).is == Region::Is::kCuda &&
           dry_run_(whole, AsIfRefused(call)).empty();
  };
  if (!is_allocated(request->in) || !is_allocated(request->out)) {
    return absl::OutOfRangeError("the input or the output does not fit its allocation");
  }
  return CarriedOutIf(kernels_.Run(*request, call.context.id, StreamOf(launch, call)));
}

}  // namespace cuvet
