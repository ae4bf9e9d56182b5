// Allocating and freeing device, managed, pinned and registered memory.

#include "tests/fake_cuda/driver/address_space.h"
#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/capture.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/log.h"
#include "tests/fake_cuda/driver/memory.h"

namespace fake_cuda::driver {
namespace {

constexpr size_t kPitchAlignment = 512;
constexpr unsigned kHostAllocFlags =
    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
constexpr unsigned kHostRegisterFlags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                                        CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY;

CUresult AllocateInContext(CUdeviceptr* address, Kind kind, size_t size) {
  if (address == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (CUresult error = CheckUnsafeCall()) return error;
  CUcontext context = CurrentContext();
  const Allocation* allocation =
      Allocate({.kind = kind, .size = size, .device = context->device, .context = context});
  return allocation != nullptr ? Return(address, allocation->start) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult WaitAndFree(const Allocation& allocation) {
  if (CUresult error = CheckUnsafeCall()) return error;
  if (CUresult error = WaitFor(CurrentContext())) return error;
  Free(allocation);
  return CUDA_SUCCESS;
}

CUresult NotAnAllocation() {
  return Fail(CUDA_ERROR_INVALID_VALUE, "The pointer does not start an allocation of this kind");
}

}  // namespace

CUresult MemAlloc(CUdeviceptr* address, size_t size) {
  return AllocateInContext(address, Kind::kDevice, size);
}

CUresult MemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                       unsigned element_bytes) {
  if (pitch == nullptr || (element_bytes != 4 && element_bytes != 8 && element_bytes != 16)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const size_t padded = RoundUp(width, kPitchAlignment);
  size_t size = 0;
  if (padded < width || __builtin_mul_overflow(padded, height, &size)) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  if (CUresult error = MemAlloc(address, size)) return error;
  return Return(pitch, padded);
}

CUresult MemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST) return CUDA_ERROR_INVALID_VALUE;
  return AllocateInContext(address, Kind::kManaged, size);
}

CUresult MemFree(CUdeviceptr address) {
  if (address == 0) return CUDA_SUCCESS;
  Allocation* allocation = FindAllocationStartingAt(address);
  if (allocation == nullptr || allocation->is_variable) return NotAnAllocation();
  if (allocation->of_graph) return FreeGraphMemory(*allocation);
  const Kind kind = allocation->kind;
  if (kind != Kind::kDevice && kind != Kind::kManaged && kind != Kind::kPool) {
    return NotAnAllocation();
  }
  return WaitAndFree(*allocation);
}

CUresult MemHostAlloc(void** pointer, size_t size, unsigned flags) {
  if (pointer == nullptr || (flags & ~kHostAllocFlags) != 0) return CUDA_ERROR_INVALID_VALUE;
  if (size == 0) return Return(pointer, nullptr);
  CUdeviceptr address = 0;
  if (CUresult error = AllocateInContext(&address, Kind::kPinned, size)) return error;
  FindAllocation(address)->host_flags = flags;
  return Return(pointer, reinterpret_cast<void*>(address));
}

CUresult MemAllocHost(void** pointer, size_t size) { return MemHostAlloc(pointer, size, 0); }

CUresult MemFreeHost(void* pointer) {
  if (pointer == nullptr) return CUDA_SUCCESS;
  const Allocation* allocation = FindAllocationStartingAt(reinterpret_cast<CUdeviceptr>(pointer));
  if (allocation == nullptr || allocation->kind != Kind::kPinned) return NotAnAllocation();
  return WaitAndFree(*allocation);
}

CUresult MemHostRegister(void* pointer, size_t size, unsigned flags) {
  const auto start = reinterpret_cast<CUdeviceptr>(pointer);
  if (size == 0 || (flags & ~kHostRegisterFlags) != 0 || !IsPageable(start, size)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (OverlapsAllocation(start, size)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  if (CUresult error = CheckUnsafeCall()) return error;
  AddAllocation(
      {.kind = Kind::kRegistered,
       .start = start,
       .size = size,
       .device = CurrentContext()->device,
       .context = CurrentContext(),
       .bytes = static_cast<std::byte*>(pointer),
       .host_flags = flags & (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)});
  return CUDA_SUCCESS;
}

CUresult MemHostUnregister(void* pointer) {
  if (pointer == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  const Allocation* allocation = FindAllocation(address);
  if (allocation == nullptr) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
  if (allocation->kind != Kind::kRegistered || allocation->start != address) {
    return NotAnAllocation();
  }
  return WaitAndFree(*allocation);
}

}  // namespace fake_cuda::driver
