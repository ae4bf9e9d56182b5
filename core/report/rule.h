// The rules' names. Users' options and suppressions hold them, so none may change.
#ifndef CUVET_CORE_REPORT_RULE_H_
#define CUVET_CORE_REPORT_RULE_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

namespace cuvet {

#define CUVET_RULES(X)                                         \
  X(kCopyOutOfBounds, "copy-out-of-bounds")                    \
  X(kFillOutOfBounds, "fill-out-of-bounds")                    \
  X(kCopyInvalidKind, "copy-invalid-kind")                     \
  X(kCopyWrongDirection, "copy-wrong-direction")               \
  X(kCopyWrongDevice, "copy-wrong-device")                     \
  X(kCopyOverlap, "copy-overlap")                              \
  X(kPitchTooSmall, "pitch-too-small")                         \
  X(kPitchMismatch, "pitch-mismatch")                          \
  X(kSizeOverflow, "size-overflow")                            \
  X(kInvalidSymbol, "invalid-symbol")                          \
  X(kPrefetchNotManaged, "prefetch-not-managed")               \
  X(kPrefetchOutOfBounds, "prefetch-out-of-bounds")            \
  X(kPrefetchInvalidLocation, "prefetch-invalid-location")     \
  X(kPrefetchInvalidFlags, "prefetch-invalid-flags")           \
  X(kPrefetchOldSignature, "prefetch-old-signature")           \
  X(kPrefetchUnsupported, "prefetch-unsupported")              \
  X(kLaunchInvalidGrid, "launch-invalid-grid")                 \
  X(kLaunchInvalidBlock, "launch-invalid-block")               \
  X(kLaunchInvalidCluster, "launch-invalid-cluster")           \
  X(kLaunchSharedMemory, "launch-shared-memory")               \
  X(kLaunchFreedArgument, "launch-freed-argument")             \
  X(kLaunchMisalignedArgument, "launch-misaligned-argument")   \
  X(kLaunchUnreachableArgument, "launch-unreachable-argument") \
  X(kKnownDefect, "known-defect")                              \
  X(kKernelFault, "kernel-fault")                              \
  X(kHardwareError, "hardware-error")                          \
  X(kHangTimeout, "hang-timeout")                              \
  X(kGraphUseAfterFree, "graph-use-after-free")                \
  X(kGraphMemoryNotFreed, "graph-memory-not-freed")            \
  X(kCaptureInvalidated, "capture-invalidated")                \
  X(kCaptureNotPossible, "capture-not-possible")               \
  X(kGuardOverrun, "guard-overrun")                            \
  X(kStreamRace, "stream-race")                                \
  X(kUseBeforeAllocation, "use-before-allocation")             \
  X(kFreeBeforeUse, "free-before-use")                         \
  X(kDoubleFree, "double-free")                                \
  X(kFreeInterior, "free-interior")                            \
  X(kFreeWrongDeallocator, "free-wrong-deallocator")           \
  X(kFreeHostPointer, "free-host-pointer")                     \
  X(kFreeAfterReset, "free-after-reset")                       \
  X(kRegisterOverlap, "register-overlap")                      \
  X(kMemoryLeak, "memory-leak")                                \
  X(kOutOfMemory, "out-of-memory")                             \
  X(kUseAfterFree, "use-after-free")                           \
  X(kUnknownPointer, "unknown-pointer")                        \
  X(kTruncatedPointer, "truncated-pointer")                    \
  X(kNullPointer, "null-pointer")                              \
  X(kInvalidDevice, "invalid-device")                          \
  X(kDestroyedStream, "destroyed-stream")                      \
  X(kDestroyedEvent, "destroyed-event")                        \
  X(kApiError, "api-error")

#define CUVET_RULE_ENUMERATOR(enumerator, name) enumerator,
#define CUVET_RULE_NAME(enumerator, name) name,

enum class Rule : uint8_t { CUVET_RULES(CUVET_RULE_ENUMERATOR) };

inline constexpr std::string_view kRuleNames[] = {CUVET_RULES(CUVET_RULE_NAME)};
inline constexpr size_t kRuleCount = std::size(kRuleNames);

#undef CUVET_RULE_NAME
#undef CUVET_RULE_ENUMERATOR
#undef CUVET_RULES

constexpr std::string_view NameOf(Rule rule) { return kRuleNames[static_cast<size_t>(rule)]; }

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_RULE_H_
