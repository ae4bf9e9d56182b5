// Memory pools and stream-ordered allocation.

#include <cstring>
#include <memory>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/capture.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/memory.h"
#include "tests/fake_cuda/driver/streams.h"

struct CUmemPoolHandle_st {
  int device;
  std::shared_ptr<fake_cuda::driver::Grants> grants;  // Its allocations may outlive the pool.
};

namespace fake_cuda::driver {
namespace {

using Pools = Handles<CUmemPoolHandle_st>;

CUmemoryPool default_pools[kMaxDevices];
CUmemoryPool chosen_pools[kMaxDevices];

CUmemoryPool NewPool(int device) {
  return Pools::Add({device, std::make_shared<Grants>(Grants{1u << device, 1u << device})});
}

CUmemoryPool DefaultPool(int device) {
  if (default_pools[device] == nullptr) default_pools[device] = NewPool(device);
  return default_pools[device];
}

CUmemoryPool CurrentPool(int device) {
  return chosen_pools[device] != nullptr ? chosen_pools[device] : DefaultPool(device);
}

bool IsDeviceLocation(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE && IsDevice(location.id);
}

}  // namespace

CUresult DeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return IsDevice(device) ? Return(pool, DefaultPool(device)) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult DeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return IsDevice(device) ? Return(pool, CurrentPool(device)) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult DeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  if (!Pools::Has(pool) || pool->device != device) return CUDA_ERROR_INVALID_VALUE;
  chosen_pools[device] = pool;
  return CUDA_SUCCESS;
}

CUresult MemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  if (pool == nullptr || properties == nullptr || !IsDeviceLocation(properties->location) ||
      properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return Return(pool, NewPool(properties->location.id));
}

CUresult MemPoolDestroy(CUmemoryPool pool) {
  if (!Pools::Has(pool) || pool == default_pools[pool->device]) return CUDA_ERROR_INVALID_VALUE;
  if (pool == chosen_pools[pool->device]) chosen_pools[pool->device] = nullptr;
  Pools::Remove(pool);
  return CUDA_SUCCESS;
}

// The attributes only tune how memory is reused.
CUresult MemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute, void* value) {
  return Pools::Has(pool) && value != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult MemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* descriptions, size_t count) {
  if (!Pools::Has(pool)) return CUDA_ERROR_INVALID_VALUE;
  return pool->grants->Set(descriptions, count, pool->device);
}

CUresult MemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  if (!Pools::Has(pool) || location == nullptr || !IsDeviceLocation(*location)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return Return(flags, pool->grants->Get(location->id));
}

CUresult MemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool,
                               CUstream stream) {
  if (address == nullptr || !Pools::Has(pool)) return CUDA_ERROR_INVALID_VALUE;
  Queue queue;
  if (CUresult error = OpenQueue(stream, queue)) return error;
  if (size == 0) return Return(address, 0);
  if (queue.capturing()) {
    Task task;
    if (CUresult error = MakeAllocationTask(size, pool->device, task)) return error;
    AddToGraph(*queue.stream, task);
    return Return(address, task.address);
  }
  const Allocation* allocation = Allocate({.kind = Kind::kPool,
                                           .size = size,
                                           .device = pool->device,
                                           .pool = pool,
                                           .grants = pool->grants});
  return allocation != nullptr ? Return(address, allocation->start) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult MemPoolExportPointer(CUmemPoolPtrExportData* data, CUdeviceptr address) {
  const Allocation* allocation = FindAllocationStartingAt(address);
  if (data == nullptr || allocation == nullptr || allocation->kind != Kind::kPool) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  std::memcpy(data, &allocation->size, sizeof(size_t));
  return CUDA_SUCCESS;
}

// The memory has the exported size, but not its bytes.
CUresult MemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool,
                              CUmemPoolPtrExportData* data) {
  if (data == nullptr || !Pools::Has(pool)) return CUDA_ERROR_INVALID_VALUE;
  size_t size = 0;
  std::memcpy(&size, data, sizeof(size));
  const Allocation* allocation = Allocate({.kind = Kind::kPool,
                                           .size = size,
                                           .device = pool->device,
                                           .is_imported = true,
                                           .pool = pool,
                                           .grants = pool->grants});
  return allocation != nullptr ? Return(address, allocation->start) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult MemAllocAsync(CUdeviceptr* address, size_t size, CUstream stream) {
  Queue queue;
  if (CUresult error = FindQueue(stream, queue)) return error;
  return MemAllocFromPoolAsync(address, size, CurrentPool(queue.device()), stream);
}

CUresult MemFreeAsync(CUdeviceptr address, CUstream stream) {
  Queue queue;
  if (CUresult error = OpenQueue(stream, queue)) return error;
  if (address == 0) return CUDA_SUCCESS;
  Allocation* allocation = FindAllocationStartingAt(address);
  if (allocation == nullptr || allocation->is_variable) return CUDA_ERROR_INVALID_VALUE;
  if (allocation->kind == Kind::kManaged) return CUDA_ERROR_NOT_SUPPORTED;
  if (allocation->of_graph) {
    if (!queue.capturing()) return FreeGraphMemory(*allocation);
    AddToGraph(*queue.stream, {.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .address = address});
    return CUDA_SUCCESS;
  }
  if (queue.capturing() || (allocation->kind != Kind::kPool && allocation->kind != Kind::kDevice)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  Free(*allocation);
  return CUDA_SUCCESS;
}

}  // namespace fake_cuda::driver
