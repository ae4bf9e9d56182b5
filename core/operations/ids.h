// The ids by which operations and the state refer to contexts, streams and kinds of memory.
#ifndef CUVET_CORE_OPERATIONS_IDS_H_
#define CUVET_CORE_OPERATIONS_IDS_H_

#include <cstdint>

namespace cuvet {

// CUDA reuses handles and addresses, so cuvet gives contexts and streams ids that are never reused.
enum class ContextId : uint32_t { kNone };
enum class StreamId : uint64_t { kNone };

// A green context runs its own work, but shares its primary context's memory and faults.
enum class GreenId : uint16_t { kNone };

// Default streams, and streams whose creation cuvet missed, have ids above those of all others.
inline constexpr StreamId kLegacyStream{uint64_t{1} << 61};
inline constexpr uint64_t kPerThreadStreams = uint64_t{1} << 62;  // Plus the thread's serial.
inline constexpr uint64_t kUnseenStreams = uint64_t{1} << 63;     // Plus the handle.

// Each green context has default streams of its own. Their ids hold its GreenId from this bit on.
inline constexpr int kGreenShift = 44;

inline bool IsDefaultStream(StreamId stream) {
  return stream >= kLegacyStream && stream < StreamId{kUnseenStreams};
}

inline GreenId GreenOfDefaultStream(StreamId stream) {
  return static_cast<GreenId>(static_cast<uint64_t>(stream) >> kGreenShift);
}

// The same default stream in another green context, or with kNone in the primary context.
inline StreamId DefaultStreamIn(GreenId green, StreamId stream) {
  const uint64_t others = static_cast<uint64_t>(stream) & ~(uint64_t{UINT16_MAX} << kGreenShift);
  return StreamId{others | static_cast<uint64_t>(green) << kGreenShift};
}

inline bool IsLegacyStream(StreamId stream) {
  return DefaultStreamIn(GreenId::kNone, stream) == kLegacyStream;
}

// A hash key for a stream in a context. A default stream has the same id in every context.
inline uint64_t KeyOf(ContextId context, StreamId stream) {
  return static_cast<uint64_t>(stream) ^ (static_cast<uint64_t>(context) << 32);
}

// Special values for a device ordinal.
inline constexpr int kOnHost = -1;
inline constexpr int kUnknownDevice = -2;

struct Context {
  ContextId id = ContextId::kNone;  // For a green context, that of its primary one.
  int device = kUnknownDevice;
  GreenId green = GreenId::kNone;
};

enum class MemoryKind : uint8_t {
  kDevice,
  kManaged,
  kPinned,
  kRegistered,
  kPool,     // Stream-ordered.
  kMapping,  // Of the virtual memory management API.
  kIpc,
  kGraph,  // Of a graph's allocation node.
  kArray,
};

inline bool IsHostMemory(MemoryKind kind) {
  return kind == MemoryKind::kPinned || kind == MemoryKind::kRegistered;
}

}  // namespace cuvet

#endif  // CUVET_CORE_OPERATIONS_IDS_H_
