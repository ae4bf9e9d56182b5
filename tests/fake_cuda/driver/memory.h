// The table of live allocations, the heaps behind it, and who may reach what.

#ifndef TESTS_FAKE_CUDA_DRIVER_MEMORY_H_
#define TESTS_FAKE_CUDA_DRIVER_MEMORY_H_

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace fake_cuda::driver {

enum class Kind { kDevice, kManaged, kPinned, kRegistered, kPool, kMapping, kIpc };

// The devices that were granted access to a pool or a mapping, one bit each.
struct Grants {
  CUresult Set(const CUmemAccessDesc* descriptions, size_t count, int owner);
  CUmemAccess_flags Get(int device) const;

  uint32_t read = 0;
  uint32_t write = 0;
};

struct Allocation {
  bool OnHost() const { return kind == Kind::kPinned || kind == Kind::kRegistered; }
  bool HostCanAccess() const { return OnHost() || kind == Kind::kManaged; }
  CUdeviceptr end() const { return start + size; }

  Kind kind;
  CUdeviceptr start = 0;
  size_t size = 0;
  int device = 0;
  CUcontext context = nullptr;  // Null for memory that outlives every context.
  std::byte* bytes = nullptr;
  uint64_t id = 0;
  bool is_variable = false;  // Belongs to a module, so the program cannot free it.
  bool of_graph = false;     // Keeps its place for good, and is only marked as live or not.
  bool is_live = true;
  bool has_sync_memops = false;
  bool is_imported = false;  // From a pool. Like a pinned host pool's, it has no range.
  unsigned host_flags = 0;   // As given when the memory was pinned.
  CUmemoryPool pool = nullptr;
  std::shared_ptr<Grants> grants;  // For pools and mappings.
};

// Finds a place and bytes for a request, and adds it to the table. Null if memory is exhausted.
Allocation* Allocate(Allocation request);

// Adds memory that already has its place and bytes.
Allocation* AddAllocation(Allocation allocation);

// Removes an allocation from the table, and returns what Allocate took for it.
void Free(const Allocation& allocation);
void FreeAllocations(CUcontext context);
CUresult FreeGraphMemory(Allocation& allocation);

Allocation* FindAllocation(CUdeviceptr address);
Allocation* FindAllocationStartingAt(CUdeviceptr address);
bool OverlapsAllocation(CUdeviceptr start, size_t size);

// Whether a kernel in `context` can use this address.
bool CanReach(CUcontext context, CUdeviceptr address);

// Whether the address belongs to no allocation, yet the host has it mapped.
bool IsPageable(CUdeviceptr address, size_t size);

// Accounts for a device's memory. Charging fails if too little is left.
bool Charge(int device, size_t bytes);
void Refund(int device, size_t bytes);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_MEMORY_H_
