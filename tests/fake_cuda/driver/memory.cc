#include "tests/fake_cuda/driver/memory.h"

#include <sys/mman.h>

#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include "tests/fake_cuda/driver/address_space.h"
#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/small_heap.h"

namespace fake_cuda::driver {
namespace {

constexpr size_t kLargestSmall = 1 << 20;
constexpr size_t kSmallAlignment = 512;
constexpr size_t kLargestRequest = size_t{1} << 47;
constexpr size_t kPageBytes = 4096;

struct Memory {
  std::map<CUdeviceptr, Allocation> allocations;
  std::map<std::tuple<Kind, int, bool>, SmallHeap> small_heaps;
  size_t used[kMaxDevices] = {};
  uint64_t last_id = 0;
};

bool IsSmall(const Allocation& allocation) { return allocation.size <= kLargestSmall; }

size_t Footprint(const Allocation& allocation) {
  return RoundUp(allocation.size, IsSmall(allocation) ? kSmallAlignment : kGranularity);
}

size_t DeviceCost(const Allocation& allocation) {
  return allocation.HostCanAccess() || allocation.kind == Kind::kIpc ? 0 : Footprint(allocation);
}

SmallHeap& HeapOf(const Allocation& allocation) {
  return Global<Memory>().small_heaps[{allocation.kind, allocation.device, allocation.is_variable}];
}

std::byte* BytesAt(CUdeviceptr address, const Allocation& allocation) {
  return allocation.HostCanAccess() ? reinterpret_cast<std::byte*>(address) : MirrorOf(address);
}

CUdeviceptr NewBlock(size_t size, const Allocation& request) {
  const CUdeviceptr start =
      request.is_variable ? ReserveAddressesForVariables(size) : ReserveAddresses(size);
  if (start != 0) CommitPages(BytesAt(start, request), size);
  return start;
}

CUdeviceptr Place(const Allocation& request) {
  if (!IsSmall(request)) return NewBlock(Footprint(request), request);
  SmallHeap& heap = HeapOf(request);
  if (const CUdeviceptr start = heap.Take(Footprint(request))) return start;
  if (const CUdeviceptr block = NewBlock(kGranularity, request)) heap.AddBlock(block);
  return heap.Take(Footprint(request));
}

void ReleaseBlock(CUdeviceptr start, size_t size, const Allocation& allocation) {
  // Device bytes are only zeroed, since an IPC mapping may still refer to them.
  const auto drop = allocation.HostCanAccess() ? DiscardPages : CommitPages;
  drop(BytesAt(start, allocation), size);
  ReleaseAddresses(start, size);
}

void Vacate(const Allocation& allocation) {
  const CUdeviceptr start = allocation.start;
  if (!IsSmall(allocation)) return ReleaseBlock(start, Footprint(allocation), allocation);
  SmallHeap& heap = HeapOf(allocation);
  heap.Give(start, Footprint(allocation));
  // Pinned and managed blocks go with their last allocation. The others are kept for good.
  if (!allocation.HostCanAccess() || allocation.is_variable) return;
  if (const CUdeviceptr block = heap.RemoveBlockIfEmpty(start)) {
    ReleaseBlock(block, kGranularity, allocation);
  }
}

}  // namespace

CUresult Grants::Set(const CUmemAccessDesc* descriptions, size_t count, int owner) {
  if (descriptions == nullptr || count == 0) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; ++i) {
    const auto& [location, flags] = descriptions[i];
    if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) return CUDA_ERROR_INVALID_VALUE;
    if (!IsDevice(location.id)) return CUDA_ERROR_INVALID_VALUE;
    if (location.id != owner && !GetMachine().peer_access) return CUDA_ERROR_INVALID_DEVICE;
    const uint32_t bit = 1u << location.id;
    read = flags != CU_MEM_ACCESS_FLAGS_PROT_NONE ? read | bit : read & ~bit;
    write = flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ? write | bit : write & ~bit;
  }
  return CUDA_SUCCESS;
}

CUmemAccess_flags Grants::Get(int device) const {
  if ((write >> device & 1) != 0) return CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  return (read >> device & 1) != 0 ? CU_MEM_ACCESS_FLAGS_PROT_READ : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

Allocation* Allocate(Allocation request) {
  if (request.size > kLargestRequest || !Charge(request.device, DeviceCost(request)))
    return nullptr;
  request.start = Place(request);
  if (request.start == 0) {
    Refund(request.device, DeviceCost(request));
    return nullptr;
  }
  request.bytes = BytesAt(request.start, request);
  return AddAllocation(std::move(request));
}

Allocation* AddAllocation(Allocation allocation) {
  Memory& memory = Global<Memory>();
  allocation.id = ++memory.last_id;
  const CUdeviceptr start = allocation.start;
  return &memory.allocations.emplace(start, std::move(allocation)).first->second;
}

void Free(const Allocation& allocation) {
  if (allocation.kind != Kind::kRegistered && allocation.kind != Kind::kMapping) {
    Vacate(allocation);
    Refund(allocation.device, DeviceCost(allocation));
  }
  Global<Memory>().allocations.erase(CUdeviceptr{allocation.start});
}

void FreeAllocations(CUcontext context) {
  auto& allocations = Global<Memory>().allocations;
  for (auto next = allocations.begin(); next != allocations.end();) {
    const Allocation& allocation = (next++)->second;
    if (allocation.context == context) Free(allocation);
  }
}

CUresult FreeGraphMemory(Allocation& allocation) {
  return std::exchange(allocation.is_live, false) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

Allocation* FindAllocation(CUdeviceptr address) {
  auto& allocations = Global<Memory>().allocations;
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return nullptr;
  Allocation& allocation = std::prev(next)->second;
  return address < allocation.end() ? &allocation : nullptr;
}

Allocation* FindAllocationStartingAt(CUdeviceptr address) {
  Allocation* allocation = FindAllocation(address);
  return allocation != nullptr && allocation->start == address ? allocation : nullptr;
}

bool OverlapsAllocation(CUdeviceptr start, size_t size) {
  const auto& allocations = Global<Memory>().allocations;
  const auto next = allocations.lower_bound(start + size);
  return next != allocations.begin() && std::prev(next)->second.end() > start;
}

bool CanReach(CUcontext context, CUdeviceptr address) {
  const Allocation* allocation = FindAllocation(address);
  if (allocation == nullptr) return GetMachine().pageable_access && IsPageable(address, 1);
  if (allocation->grants != nullptr) {
    return allocation->grants->Get(context->device) != CU_MEM_ACCESS_FLAGS_PROT_NONE;
  }
  return allocation->HostCanAccess() || allocation->device == context->device ||
         (allocation->kind == Kind::kIpc && allocation->context == context) ||
         (context->peers >> allocation->device & 1) != 0;
}

bool IsPageable(CUdeviceptr address, size_t size) {
  if (InAddressSpace(address) || size > kLargestRequest) return false;
  const size_t offset = address % kPageBytes;
  return msync(reinterpret_cast<void*>(address - offset), offset + size, MS_ASYNC) == 0;
}

bool Charge(int device, size_t bytes) {
  size_t& used = Global<Memory>().used[device];
  if (bytes > GetMachine().memory_bytes - used) return false;
  used += bytes;
  return true;
}

void Refund(int device, size_t bytes) { Global<Memory>().used[device] -= bytes; }

CUresult MemGetInfo(size_t* free, size_t* total) {
  const size_t capacity = GetMachine().memory_bytes;
  if (free != nullptr) *free = capacity - Global<Memory>().used[CurrentContext()->device];
  if (total != nullptr) *total = capacity;
  return CUDA_SUCCESS;
}

}  // namespace fake_cuda::driver
