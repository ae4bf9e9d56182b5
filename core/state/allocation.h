#ifndef CUVET_CORE_STATE_ALLOCATION_H_
#define CUVET_CORE_STATE_ALLOCATION_H_

#include <cuda.h>

#include <cstddef>
#include <cstdint>

#include "core/base/processor.h"
#include "core/stack/trace.h"

namespace cuvet {

// CUDA reuses handles and addresses. These ids it cannot.
enum class ContextId : uint32_t { kNone };
enum class StreamId : uint64_t { kNone };

// A green context runs its own work, but has the memory and the fate of its primary context.
enum class GreenId : uint16_t { kNone };

// Streams that cuvet did not see being made take ids above those of all that it did.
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

// In place of a device ordinal.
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

// Whether the host cannot touch such memory.
inline bool IsDeviceOnly(MemoryKind kind, int device) {
  return device >= 0 && kind != MemoryKind::kManaged;
}

// The driver carves small allocations from blocks of this size and alignment.
inline constexpr size_t kBlockBytes = 2 << 20;
// Each allocation starts at a multiple of this, so no other has the bytes from its end to the next.
inline constexpr size_t kAllocationAlignment = 512;

constexpr size_t RoundUpTo(size_t unit, size_t bytes) { return (bytes + unit - 1) / unit * unit; }

struct Allocation {
  uint64_t id = 0;  // Zero if only the driver knows of this memory.
  Address base = 0;
  size_t size = 0;
  size_t pitch = 0;       // Zero unless pitched.
  size_t row_bytes = 0;   // As asked for, if pitched.
  size_t slice_rows = 0;  // Zero unless cudaMalloc3D made it, with several slices.
  CUmemoryPool pool = nullptr;
  ContextId context = ContextId::kNone;  // None if it outlives contexts.
  TraceId allocated_at = TraceId::kNone;
  uint32_t opens = 1;  // IPC handles are counted.
  int16_t device = kUnknownDevice;
  MemoryKind kind = MemoryKind::kDevice;
  bool is_device_mapped = false;
  bool has_sync_memops = false;
  // The driver gave no range. `base` and `size` then cover only one byte of the memory.
  bool has_unknown_extent = false;

  Address end() const { return base + size; }
  bool Contains(Address address) const { return address - base < size; }
  bool IsDeviceOnly() const { return cuvet::IsDeviceOnly(kind, device); }
};

// The little that a correct call needs to know of an allocation.
struct Outline {
  static Outline Of(const Allocation& allocation) {
    return {allocation.end(), static_cast<uint32_t>(allocation.pitch), allocation.device,
            allocation.kind};
  }

  bool IsDeviceOnly() const { return cuvet::IsDeviceOnly(kind, device); }

  Address end = 0;
  uint32_t pitch = 0;
  int16_t device = kUnknownDevice;
  MemoryKind kind = MemoryKind::kDevice;
};

// How an allocation or handle ended.
struct Release {
  Ticks time = 0;
  StreamId stream = StreamId::kNone;  // Of a stream-ordered free.
  TraceId at = TraceId::kNone;
  bool with_context = false;
};

struct FreedAllocation {
  Allocation allocation;
  Release release;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_ALLOCATION_H_
