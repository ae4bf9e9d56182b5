#include "core/checks/bounds/launcher.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "core/base/thread_stack.h"
#include "core/checks/bounds/explain.h"

namespace cuvet {
namespace {

// Whether the launch supplies each argument, and nothing else. What CUDA makes of any other launch
// is left to CUDA.
bool HasPlainArguments(const Launch& launch, const Kernel& kernel) {
  const size_t count = kernel.parameters.size();
  if (launch.packed_arguments == nullptr) {
    return count == 0 || (launch.arguments != nullptr &&
                          std::count(launch.arguments, launch.arguments + count, nullptr) == 0);
  }
  if (launch.arguments != nullptr || count == 0) return false;
  const size_t end = kernel.parameters.back().offset + kernel.parameters.back().size;
  return launch.packed_bytes >= end && launch.packed_bytes <= RoundUpTo(sizeof(Address), end);
}

}  // namespace

bool CopyLauncher::CanUseContextOf(const Call& call) const {
  const Context current =
      state_.contexts().Find(state_.driver().CurrentContext().value_or(nullptr));
  return !call.uses_destroyed_handle && current.id != ContextId::kNone &&
         current.id == call.context.id && current.green == GreenId::kNone &&
         call.context.green == GreenId::kNone && !state_.contexts().HasFaulted(current.id);
}

std::shared_ptr<const BoundedLaunch> CopyLauncher::Prepare(const Launch& launch,
                                                           const Kernel& kernel, const Call& call,
                                                           bool is_in_graph) {
  if (kernel.symbol.empty() || !HasPlainArguments(launch, kernel)) return nullptr;
  if (!CanUseContextOf(call)) {
    if (!call.uses_destroyed_handle && !state_.contexts().HasFaulted(call.context.id))
      tally_.AddUnchecked(kernel, "its context is a green one, or is not current");
    return nullptr;
  }
  std::shared_ptr<const KernelCopy> copy;
  WithLargeStack([&] { copy = copies_.Find(launch, kernel, call.context); });
  if (copy == nullptr) return nullptr;

  const TraceId trace = state_.QuickTraceOf(call, &kernel);
  BoundedLaunch bounded = {.copy = copy,
                           .launch = KernelLaunch::Of(launch, kernel, trace),
                           .time = Now(),
                           .is_in_graph = is_in_graph,
                           .skips_bad_accesses = skips_bad_accesses_,
                           .is_checked_in_part = copy->checked.global.unchecked != 0,
                           .bounds = copy->bounds};
  FindBounds(launch, state_.memory(), bounded);
  return std::make_shared<BoundedLaunch>(std::move(bounded));
}

std::shared_ptr<RecordWatch> CopyLauncher::Start(
    const std::shared_ptr<const BoundedLaunch>& bounded, const Launch& launch, ContextId context,
    Submit submit) {
  const Kernel& kernel = *bounded->launch.kernel;
  const auto watch = std::make_shared<RecordWatch>(
      records_.Take(context),
      [bounded, &state = state_](const volatile ptx::Record& record, StreamId stream) {
        return ExplainBadAccess(*bounded, record, stream, state);
      });
  if (watch->slot == nullptr) {
    tally_.AddUnchecked(kernel, "cuvet could not pin memory for its record");
    return nullptr;
  }
  const ptx::CheckedKernel& checked = bounded->copy->checked;
  absl::InlinedVector<uint64_t, 32> words(checked.added_words.size());
  ptx::FillAddedWords(checked, bounded->bounds, watch->slot->on_device,
                      {words.data(), words.size()});
  absl::InlinedVector<void*, 32> arguments;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    arguments.push_back(
        launch.arguments != nullptr
            ? launch.arguments[i]
            : const_cast<char*>(launch.packed_arguments + kernel.parameters[i].offset));
  }
  arguments.push_back(words.data());
  return submit(bounded->copy->function, arguments.data()) ? watch : nullptr;
}

}  // namespace cuvet
