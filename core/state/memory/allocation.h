#ifndef CUVET_CORE_STATE_MEMORY_ALLOCATION_H_
#define CUVET_CORE_STATE_MEMORY_ALLOCATION_H_

#include <cuda.h>

#include <cstddef>
#include <cstdint>

#include "core/base/processor.h"
#include "core/operations/ids.h"
#include "core/stack/trace.h"

namespace cuvet {

// Whether memory of this kind and device is inaccessible to the host.
inline bool IsDeviceOnly(MemoryKind kind, int device) {
  return device >= 0 && kind != MemoryKind::kManaged;
}

// The driver carves small allocations from blocks of this size and alignment.
inline constexpr size_t kBlockBytes = 2 << 20;
// Allocations start at multiples of this, so the padding after one belongs to no other.
inline constexpr size_t kAllocationAlignment = 512;

// A range of memory that CUDA has allocated, registered or mapped.
struct Allocation {
  uint64_t id = 0;  // Zero if only the driver knows of this memory.
  Address base = 0;
  size_t size = 0;
  size_t pitch = 0;       // Zero unless pitched.
  size_t row_bytes = 0;   // As asked for, if pitched.
  size_t slice_rows = 0;  // Zero unless cudaMalloc3D made it, with several slices.
  CUmemoryPool pool = nullptr;
  ContextId context = ContextId::kNone;  // kNone if the memory outlives contexts.
  TraceId allocated_at = TraceId::kNone;
  uint32_t opens = 1;  // The reference count of IPC memory, which can be opened again.
  int16_t device = kUnknownDevice;
  MemoryKind kind = MemoryKind::kDevice;
  bool is_device_mapped = false;
  bool has_sync_memops = false;
  // The driver gave no range. `base` and `size` then cover only one byte of the memory.
  bool has_unknown_extent = false;
  // Whether this is a Tensor inside an allocation, and whether `size` is more than was asked for.
  bool is_tensor = false;
  bool is_rounded = false;

  Address end() const { return base + size; }
  bool Contains(Address address) const { return address - base < size; }
  bool IsDeviceOnly() const { return cuvet::IsDeviceOnly(kind, device); }
};

// The few fields of an Allocation that the fast path needs to accept a correct call.
struct AllocationBounds {
  static AllocationBounds Of(const Allocation& allocation) {
    return {allocation.end(), static_cast<uint32_t>(allocation.pitch), allocation.device,
            allocation.kind};
  }

  bool IsDeviceOnly() const { return cuvet::IsDeviceOnly(kind, device); }

  Address end = 0;
  uint32_t pitch = 0;
  int16_t device = kUnknownDevice;
  MemoryKind kind = MemoryKind::kDevice;
};

// When and by which call an allocation was freed or a handle destroyed.
struct Release {
  Ticks time = 0;
  StreamId stream = StreamId::kNone;  // Set for a stream-ordered free.
  TraceId at = TraceId::kNone;
  bool with_context = false;
};

struct FreedAllocation {
  Allocation allocation;
  Release release;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_ALLOCATION_H_
