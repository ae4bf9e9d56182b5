#include "tests/fake_cuda/driver/virtual_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <vector>

#include "tests/fake_cuda/driver/address_space.h"
#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/memory.h"

namespace fake_cuda::driver {
namespace {

// Shared pages, so that every mapping of them in the mirror shows the same bytes.
struct Physical {
  CUmemAllocationProp properties;
  size_t size;
  void* pages;
  int handles = 1;
  int mappings = 0;
};

struct VirtualMemory {
  std::map<CUdeviceptr, size_t> reservations;
  std::map<CUdeviceptr, Physical*> mapped;
};

bool IsGranular(size_t value) { return value % kGranularity == 0; }

// Null unless the program still holds the handle.
Physical* FindPhysical(CUmemGenericAllocationHandle handle) {
  auto* physical = reinterpret_cast<Physical*>(handle);
  return Handles<Physical>::Has(physical) && physical->handles > 0 ? physical : nullptr;
}

void DestroyIfUnused(Physical* physical) {
  if (physical->handles > 0 || physical->mappings > 0) return;
  munmap(physical->pages, physical->size);
  Refund(physical->properties.location.id, physical->size);
  Handles<Physical>::Remove(physical);
}

Allocation* FindMapping(CUdeviceptr address) {
  Allocation* allocation = FindAllocation(address);
  return allocation != nullptr && allocation->kind == Kind::kMapping ? allocation : nullptr;
}

// The mappings that exactly tile a range, or none.
std::vector<Allocation*> FindMappings(CUdeviceptr start, size_t size) {
  std::vector<Allocation*> mappings;
  for (CUdeviceptr next = start; next != start + size; next = mappings.back()->end()) {
    Allocation* mapping = FindMapping(next);
    if (mapping == nullptr || mapping->start != next) return {};
    mappings.push_back(mapping);
  }
  return mappings;
}

}  // namespace

AddressRange FindReservation(CUdeviceptr address) {
  const auto& reservations = Global<VirtualMemory>().reservations;
  const auto next = reservations.upper_bound(address);
  if (next == reservations.begin()) return {};
  const auto [start, size] = *std::prev(next);
  return address - start < size ? AddressRange{start, size} : AddressRange{};
}

CUresult MemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* properties,
                                     CUmemAllocationGranularity_flags) {
  return properties != nullptr ? Return(granularity, kGranularity) : CUDA_ERROR_INVALID_VALUE;
}

CUresult MemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment,
                           CUdeviceptr /*hint*/, unsigned long long flags) {
  if (address == nullptr || size == 0 || !IsGranular(size) || (alignment & (alignment - 1)) != 0 ||
      flags != 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const CUdeviceptr start = ReserveAddresses(size, std::max(alignment, kGranularity));
  if (start == 0) return CUDA_ERROR_OUT_OF_MEMORY;
  Global<VirtualMemory>().reservations.emplace(start, size);
  return Return(address, start);
}

CUresult MemAddressFree(CUdeviceptr start, size_t size) {
  const AddressRange reservation = FindReservation(start);
  if (size == 0 || reservation.start != start || reservation.size != size ||
      OverlapsAllocation(start, size)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  Global<VirtualMemory>().reservations.erase(start);
  ReleaseAddresses(start, size);
  return CUDA_SUCCESS;
}

CUresult MemCreate(CUmemGenericAllocationHandle* handle, size_t size,
                   const CUmemAllocationProp* properties, unsigned long long flags) {
  if (handle == nullptr || size == 0 || !IsGranular(size) || properties == nullptr || flags != 0 ||
      properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
      properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const int device = properties->location.id;
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (!Charge(device, size)) return CUDA_ERROR_OUT_OF_MEMORY;
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) {
    Refund(device, size);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  const Physical* physical = Handles<Physical>::Add({*properties, size, pages});
  return Return(handle, reinterpret_cast<CUmemGenericAllocationHandle>(physical));
}

CUresult MemRelease(CUmemGenericAllocationHandle handle) {
  Physical* physical = FindPhysical(handle);
  if (physical == nullptr) return CUDA_ERROR_INVALID_VALUE;
  --physical->handles;
  DestroyIfUnused(physical);
  return CUDA_SUCCESS;
}

CUresult MemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* pointer) {
  const Allocation* mapping = FindMapping(reinterpret_cast<CUdeviceptr>(pointer));
  if (handle == nullptr || mapping == nullptr) return CUDA_ERROR_INVALID_VALUE;
  Physical* physical = Global<VirtualMemory>().mapped[mapping->start];
  ++physical->handles;
  return Return(handle, reinterpret_cast<CUmemGenericAllocationHandle>(physical));
}

CUresult MemGetAllocationProperties(CUmemAllocationProp* properties,
                                    CUmemGenericAllocationHandle handle) {
  const Physical* physical = FindPhysical(handle);
  return physical != nullptr ? Return(properties, physical->properties) : CUDA_ERROR_INVALID_VALUE;
}

CUresult MemMap(CUdeviceptr start, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                unsigned long long flags) {
  Physical* physical = FindPhysical(handle);
  const AddressRange reservation = FindReservation(start);
  if (physical == nullptr || flags != 0 || size == 0 || !IsGranular(start) || !IsGranular(size) ||
      reservation.size == 0 || size > reservation.start + reservation.size - start ||
      OverlapsAllocation(start, size)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (offset != 0 || size != physical->size) return CUDA_ERROR_NOT_SUPPORTED;
  // With an old size of zero, mremap makes a second view of shared pages.
  if (mremap(physical->pages, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, MirrorOf(start)) ==
      MAP_FAILED) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  ++physical->mappings;
  Global<VirtualMemory>().mapped.emplace(start, physical);
  AddAllocation({.kind = Kind::kMapping,
                 .start = start,
                 .size = size,
                 .device = physical->properties.location.id,
                 .bytes = MirrorOf(start),
                 .grants = std::make_shared<Grants>()});
  return CUDA_SUCCESS;
}

CUresult MemUnmap(CUdeviceptr start, size_t size) {
  const std::vector<Allocation*> mappings = FindMappings(start, size);
  if (mappings.empty()) return CUDA_ERROR_INVALID_VALUE;
  DiscardPages(MirrorOf(start), size);
  for (const Allocation* mapping : mappings) {
    Physical* physical = Global<VirtualMemory>().mapped.extract(mapping->start).mapped();
    --physical->mappings;
    DestroyIfUnused(physical);
    Free(*mapping);
  }
  return CUDA_SUCCESS;
}

CUresult MemSetAccess(CUdeviceptr start, size_t size, const CUmemAccessDesc* descriptions,
                      size_t count) {
  const std::vector<Allocation*> mappings = FindMappings(start, size);
  if (mappings.empty()) return CUDA_ERROR_INVALID_VALUE;
  for (const Allocation* mapping : mappings) {
    if (CUresult error = mapping->grants->Set(descriptions, count, mapping->device)) return error;
  }
  return CUDA_SUCCESS;
}

CUresult MemGetAccess(unsigned long long* flags, const CUmemLocation* location,
                      CUdeviceptr address) {
  const Allocation* mapping = FindMapping(address);
  if (mapping == nullptr || location == nullptr || !IsDevice(location->id)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return Return(flags, mapping->grants->Get(location->id));
}

}  // namespace fake_cuda::driver
