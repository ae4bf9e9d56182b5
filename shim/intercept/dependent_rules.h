#ifndef CUVET_SHIM_INTERCEPT_DEPENDENT_RULES_H_
#define CUVET_SHIM_INTERCEPT_DEPENDENT_RULES_H_

#include <type_traits>

#include "core/operations/graph_operations.h"
#include "core/report/reporter.h"

namespace cuvet {

// The rules that could report false positives if cuvet missed a call of this kind.
template <typename Op>
constexpr RuleSet RulesThatDependOn() {
  using enum Rule;
  constexpr RuleSet kOrder = {kStreamRace, kHostRace, kUseBeforeAllocation, kFreeBeforeUse};
  constexpr RuleSet kGraphs = kOrder | RuleSet{kGraphUseAfterFree, kGraphMemoryNotFreed};
  // A graph's replay allocates and frees too.
  constexpr RuleSet kLifetimes =
      kGraphs | RuleSet{kUseAfterFree, kDoubleFree, kLaunchFreedArgument, kMemoryLeak};
  constexpr RuleSet kMemory = kLifetimes | RuleSet{kCopyOutOfBounds,     kFillOutOfBounds,
                                                   kPrefetchOutOfBounds, kPitchMismatch,
                                                   kFreeAfterReset,      kFreeWrongDeallocator,
                                                   kRegisterOverlap,     kLaunchUnreachableArgument,
                                                   kGuardOverrun,        kTensorMapOutOfBounds,
                                                   kOperandOutOfBounds,  kKernelOutOfBounds};
  constexpr RuleSet kHandles = kOrder | RuleSet{kDestroyedStream, kDestroyedEvent};
  constexpr RuleSet kArrays = {kUseAfterFree, kDoubleFree, kCopyOutOfBounds, kMemoryLeak,
                               kFreeAfterReset};

  if (kIsOneOf<Op, CreateContext, RetainContext, AttachContext, CreateGreenContext,
               ConvertGreenContext, EndContext>) {
    return kMemory | kHandles;
  }
  if (kIsOneOf<Op, Allocate, Free, ReserveAddresses, ChangePool>) return kMemory;
  if (kIsOneOf<Op, SetNode, LaunchGraph, InstantiateGraph, Capture>) return kLifetimes;
  if (kIsOneOf<Op, SetNodeAttribute, EnableNode, DestroyNode, CreateGraph, DestroyGraph,
               UpdateExecutable, DestroyExecutable>) {
    return kGraphs;
  }
  if (kIsOneOf<Op, CreateHandle, DestroyHandle>) return kHandles | kArrays;
  if (kIsOneOf<Op, Copy, Batch<Copy>, Fill, Prefetch, Batch<Prefetch>, Launch, Batch<Launch>, Wait,
               RecordEvent, AwaitEvent, Signal>) {
    return kOrder;
  }
  if (kIsOneOf<Op, UnloadCode>) {
    return kGraphs | RuleSet{kLaunchFreedArgument, kLaunchMisalignedArgument,
                             kLaunchUnreachableArgument, kKnownDefect, kKernelOutOfBounds};
  }
  if (kIsOneOf<Op, PeerAccess>) return {kLaunchUnreachableArgument, kGuardOverrun};
  if (kIsOneOf<Op, ReleasePhysical>) return {kMemoryLeak};
  // A pointer query can set SYNC_MEMOPS, or map pinned memory to the device.
  if (std::is_base_of_v<PointerQuery, Op>) {
    return kOrder | RuleSet{kCopyWrongDirection, kGuardOverrun};
  }
  return {};
}

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_DEPENDENT_RULES_H_
