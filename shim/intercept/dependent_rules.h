#ifndef CUVET_SHIM_INTERCEPT_DEPENDENT_RULES_H_
#define CUVET_SHIM_INTERCEPT_DEPENDENT_RULES_H_

#include <initializer_list>
#include <type_traits>

#include "core/operations/graph_operations.h"
#include "core/report/reporter.h"

namespace cuvet {

constexpr uint64_t BitsOf(std::initializer_list<Rule> rules) {
  uint64_t bits = 0;
  for (const Rule rule : rules) bits |= BitOf(rule);
  return bits;
}

// The rules that could report false positives if cuvet missed a call of this kind.
template <typename Op>
constexpr uint64_t RulesThatDependOn() {
  using enum Rule;
  constexpr uint64_t kOrder =
      BitsOf({kStreamRace, kHostRace, kUseBeforeAllocation, kFreeBeforeUse});
  constexpr uint64_t kGraphs = kOrder | BitsOf({kGraphUseAfterFree, kGraphMemoryNotFreed});
  // A graph's replay allocates and frees too.
  constexpr uint64_t kLifetimes =
      kGraphs | BitsOf({kUseAfterFree, kDoubleFree, kLaunchFreedArgument, kMemoryLeak});
  constexpr uint64_t kMemory =
      kLifetimes |
      BitsOf({kCopyOutOfBounds, kFillOutOfBounds, kPrefetchOutOfBounds, kPitchMismatch,
              kFreeAfterReset, kFreeWrongDeallocator, kRegisterOverlap, kLaunchUnreachableArgument,
              kGuardOverrun, kTensorMapOutOfBounds, kOperandOutOfBounds, kKernelOutOfBounds});
  constexpr uint64_t kHandles = kOrder | BitsOf({kDestroyedStream, kDestroyedEvent});
  constexpr uint64_t kArrays =
      BitsOf({kUseAfterFree, kDoubleFree, kCopyOutOfBounds, kMemoryLeak, kFreeAfterReset});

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
    return kGraphs | BitsOf({kLaunchFreedArgument, kLaunchMisalignedArgument,
                             kLaunchUnreachableArgument, kKnownDefect, kKernelOutOfBounds});
  }
  if (kIsOneOf<Op, PeerAccess>) return BitsOf({kLaunchUnreachableArgument, kGuardOverrun});
  if (kIsOneOf<Op, ReleasePhysical>) return BitOf(kMemoryLeak);
  // A pointer query can set SYNC_MEMOPS, or map pinned memory to the device.
  if (std::is_base_of_v<PointerQuery, Op>) {
    return kOrder | BitsOf({kCopyWrongDirection, kGuardOverrun});
  }
  return 0;
}

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_DEPENDENT_RULES_H_
