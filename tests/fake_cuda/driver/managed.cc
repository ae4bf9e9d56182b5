// Prefetching and advice. The bytes never move, so only the arguments are checked.

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/log.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/memory.h"
#include "tests/fake_cuda/driver/streams.h"

namespace fake_cuda::driver {
namespace {

CUmemLocation LocationOf(CUdevice device) {
  if (device == CU_DEVICE_CPU) return {CU_MEM_LOCATION_TYPE_HOST, 0};
  return {CU_MEM_LOCATION_TYPE_DEVICE, device};
}

CUresult CheckRange(CUdeviceptr address, size_t size) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  const Allocation* allocation = FindAllocation(address);
  const bool valid = allocation != nullptr
                         ? allocation->kind == Kind::kManaged && size <= allocation->end() - address
                         : GetMachine().pageable_access && IsPageable(address, size);
  return valid ? CUDA_SUCCESS : Fail(CUDA_ERROR_INVALID_VALUE, "The range is not managed memory");
}

CUresult CheckLocation(const CUmemLocation& location, CUresult for_absent_device) {
  switch (location.type) {
    case CU_MEM_LOCATION_TYPE_DEVICE:
      return IsDevice(location.id) ? CUDA_SUCCESS : for_absent_device;
    case CU_MEM_LOCATION_TYPE_HOST_NUMA:
      return location.id == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_MEM_LOCATION_TYPE_HOST:
    case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT:
      return CUDA_SUCCESS;
    default:
      return Fail(CUDA_ERROR_INVALID_VALUE, "The location type is invalid");
  }
}

}  // namespace

CUresult MemPrefetchAsync(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                          CUstream stream) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (CUresult error = CheckLocation(location, CUDA_ERROR_INVALID_DEVICE)) return error;
  if (!GetMachine().concurrent_managed) return CUDA_ERROR_INVALID_DEVICE;
  if (CUresult error = CheckRange(address, size)) return error;
  Queue queue;
  return OpenQueue(stream, queue);
}

CUresult MemPrefetchAsyncV1(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
  return MemPrefetchAsync(address, size, LocationOf(device), 0, stream);
}

CUresult MemPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                               CUmemLocation* locations, size_t* first_indices,
                               size_t location_count, unsigned long long flags, CUstream stream) {
  Queue queue;
  if (CUresult error = OpenQueue(stream, queue)) return error;
  if (addresses == nullptr || sizes == nullptr || locations == nullptr ||
      first_indices == nullptr || location_count == 0 || location_count > count ||
      first_indices[0] != 0 || flags != 0 || queue.stream == nullptr) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  for (size_t i = 0, location = 0; i < count; ++i) {
    if (location + 1 < location_count && first_indices[location + 1] == i) ++location;
    if (CUresult error = MemPrefetchAsync(addresses[i], sizes[i], locations[location], 0, stream)) {
      return error;
    }
  }
  return CUDA_SUCCESS;
}

CUresult MemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location) {
  if (CUresult error = CheckRange(address, size)) return error;
  switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY:
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
      // These ignore which device is named, but not the location's type.
      return CheckLocation(location, CUDA_SUCCESS);
    case CU_MEM_ADVISE_SET_ACCESSED_BY:
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
      if (location.type > CU_MEM_LOCATION_TYPE_HOST) return CUDA_ERROR_INVALID_VALUE;
      [[fallthrough]];
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
      if (CUresult error = CheckLocation(location, CUDA_ERROR_INVALID_VALUE)) return error;
      return location.type == CU_MEM_LOCATION_TYPE_DEVICE && !GetMachine().concurrent_managed
                 ? CUDA_ERROR_INVALID_DEVICE
                 : CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult MemAdviseV1(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device) {
  return MemAdvise(address, size, advice, LocationOf(device));
}

}  // namespace fake_cuda::driver
