// What the driver says about an address.

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/memory.h"
#include "tests/fake_cuda/driver/virtual_memory.h"

namespace fake_cuda::driver {
namespace {

// The defaults are what cuPointerGetAttributes gives for a null pointer.
struct PointerFacts {
  CUcontext context = nullptr;
  unsigned memory_type = 0;
  CUdeviceptr device_pointer = 0;
  CUdeviceptr host_pointer = 0;
  unsigned long long buffer_id = 0;
  unsigned is_managed = 0;
  int device = CU_DEVICE_INVALID;
  unsigned ipc_capable = 0;
  AddressRange range;
  AddressRange mapping;
  unsigned mapped = 0;
  unsigned access = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
  CUmemoryPool pool = nullptr;
  unsigned sync_memops = 0;
};

PointerFacts Describe(CUdeviceptr address) {
  const Allocation* allocation = FindAllocation(address);
  if (allocation == nullptr) return {.host_pointer = address, .range = FindReservation(address)};
  const AddressRange own_range =
      allocation->is_imported ? AddressRange{} : AddressRange{allocation->start, allocation->size};
  const bool reachable = CurrentContext() == nullptr || CanReach(CurrentContext(), address);
  return {
      .context = allocation->context,
      .memory_type = allocation->OnHost() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
      .device_pointer = reachable ? address : 0,
      .host_pointer = allocation->HostCanAccess() ? address : 0,
      .buffer_id = allocation->id,
      .is_managed = allocation->kind == Kind::kManaged,
      .device = allocation->device,
      .ipc_capable = allocation->kind == Kind::kDevice,
      .range = allocation->kind == Kind::kMapping ? FindReservation(address) : own_range,
      .mapping = own_range,
      .mapped = 1,
      .access = reachable ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE
                          : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE,
      .pool = allocation->pool,
      .sync_memops = allocation->has_sync_memops,
  };
}

CUresult Store(const PointerFacts& facts, CUpointer_attribute attribute, void* out) {
  const auto store = [out]<typename T>(T value) { return Return(static_cast<T*>(out), value); };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return store(facts.context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return store(facts.memory_type);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return store(facts.device_pointer);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return store(facts.host_pointer);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return store(facts.buffer_id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return store(facts.is_managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return store(facts.device);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return store(facts.ipc_capable);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return store(facts.range.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return store(facts.range.size);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
      return store(facts.mapping.start);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
      return store(facts.mapping.size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return store(facts.mapped);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return store(facts.access);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return store(facts.pool);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
      return store(facts.sync_memops);
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

}  // namespace

CUresult PointerGetAttribute(void* out, CUpointer_attribute attribute, CUdeviceptr address) {
  const PointerFacts facts = Describe(address);
  if (facts.mapped == 0 ||
      (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && facts.host_pointer == 0) ||
      (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && facts.device_pointer == 0)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return Store(facts, attribute, out);
}

CUresult PointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** outs,
                              CUdeviceptr address) {
  if (count == 0 || attributes == nullptr || outs == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const PointerFacts facts = Describe(address);
  for (unsigned i = 0; i < count; ++i) {
    if (CUresult error = Store(facts, attributes[i], outs[i])) return error;
  }
  return CUDA_SUCCESS;
}

CUresult PointerSetAttribute(const void* value, CUpointer_attribute attribute,
                             CUdeviceptr address) {
  Allocation* allocation = FindAllocation(address);
  if (value == nullptr || allocation == nullptr || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (allocation->kind == Kind::kMapping) return CUDA_ERROR_NOT_SUPPORTED;
  allocation->has_sync_memops = *static_cast<const unsigned*>(value) != 0;
  return CUDA_SUCCESS;
}

CUresult MemGetAddressRange(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
  const Allocation* allocation = FindAllocation(address);
  if (allocation == nullptr) return CUDA_ERROR_NOT_FOUND;
  if (start != nullptr) *start = allocation->start;
  if (size != nullptr) *size = allocation->size;
  return CUDA_SUCCESS;
}

CUresult MemHostGetDevicePointer(CUdeviceptr* out, void* pointer, unsigned flags) {
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  const Allocation* allocation = FindAllocation(address);
  if (flags != 0 || allocation == nullptr || !allocation->OnHost()) return CUDA_ERROR_INVALID_VALUE;
  return Return(out, address);
}

// With unified addressing all pinned memory is mapped, whether or not that was asked for.
CUresult MemHostGetFlags(unsigned* flags, void* pointer) {
  const Allocation* allocation = FindAllocation(reinterpret_cast<CUdeviceptr>(pointer));
  if (allocation == nullptr || !allocation->OnHost()) return CUDA_ERROR_INVALID_VALUE;
  return Return(flags, allocation->host_flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

}  // namespace fake_cuda::driver
