// Allocation, pools, pointer queries, prefetching and advice.

#include <bit>
#include <iterator>
#include <optional>

#include "tests/fake_cuda/runtime/driver.h"

namespace fake_cuda::runtime {
namespace {

// The runtime answers for itself where there is no out-pointer, or nothing to allocate.
template <typename DriverCall>
cudaError_t Allocate(void** pointer, bool empty, DriverCall call) {
  if (pointer == nullptr) return cudaErrorInvalidValue;
  CUdeviceptr address = 0;
  if (!empty) {
    if (CUresult error = call(&address)) return Status(error);
  }
  *pointer = reinterpret_cast<void*>(address);
  return cudaSuccess;
}

std::optional<CUarray_format> FormatOf(const cudaChannelFormatDesc& channels) {
  constexpr struct {
    cudaChannelFormatKind kind;
    int bits;
    CUarray_format format;
  } kFormats[] = {
      {cudaChannelFormatKindUnsigned, 8, CU_AD_FORMAT_UNSIGNED_INT8},
      {cudaChannelFormatKindUnsigned, 16, CU_AD_FORMAT_UNSIGNED_INT16},
      {cudaChannelFormatKindUnsigned, 32, CU_AD_FORMAT_UNSIGNED_INT32},
      {cudaChannelFormatKindSigned, 8, CU_AD_FORMAT_SIGNED_INT8},
      {cudaChannelFormatKindSigned, 16, CU_AD_FORMAT_SIGNED_INT16},
      {cudaChannelFormatKindSigned, 32, CU_AD_FORMAT_SIGNED_INT32},
      {cudaChannelFormatKindFloat, 16, CU_AD_FORMAT_HALF},
      {cudaChannelFormatKindFloat, 32, CU_AD_FORMAT_FLOAT},
  };
  for (const auto& [kind, bits, format] : kFormats) {
    if (kind == channels.f && bits == channels.x) return format;
  }
  return std::nullopt;
}

}  // namespace

cudaError_t Malloc(void** pointer, size_t size) {
  return Allocate(pointer, size == 0, [&](CUdeviceptr* out) { return Cu().MemAlloc(out, size); });
}

cudaError_t MallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  if (pitch == nullptr) return cudaErrorInvalidValue;
  *pitch = 0;
  return Allocate(pointer, width == 0 || height == 0, [&](CUdeviceptr* out) {
    return Cu().MemAllocPitch(out, pitch, width, height, 4);
  });
}

cudaError_t Malloc3D(cudaPitchedPtr* pitched, cudaExtent extent) {
  if (pitched == nullptr) return cudaErrorInvalidValue;
  pitched->xsize = extent.width;
  pitched->ysize = extent.height;
  return MallocPitch(&pitched->ptr, &pitched->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t MallocManaged(void** pointer, size_t size, unsigned flags) {
  return Allocate(pointer, size == 0,
                  [&](CUdeviceptr* out) { return Cu().MemAllocManaged(out, size, flags); });
}

cudaError_t MallocAsync(void** pointer, size_t size, cudaStream_t stream) {
  return Allocate(pointer, size == 0,
                  [&](CUdeviceptr* out) { return Cu().MemAllocAsync(out, size, stream); });
}

cudaError_t MallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool,
                                cudaStream_t stream) {
  return Allocate(pointer, size == 0, [&](CUdeviceptr* out) {
    return Cu().MemAllocFromPoolAsync(out, size, pool, stream);
  });
}

cudaError_t HostAlloc(void** pointer, size_t size, unsigned flags) {
  return Allocate(pointer, size == 0,
                  [&](CUdeviceptr* out) { return Cu().MemHostAlloc(As<void*>(out), size, flags); });
}

cudaError_t MallocHost(void** pointer, size_t size) { return HostAlloc(pointer, size, 0); }

cudaChannelFormatDesc CreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t Malloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* channels,
                          cudaExtent extent, unsigned flags) {
  if (array == nullptr || channels == nullptr) return cudaErrorInvalidValue;
  const std::optional<CUarray_format> format = FormatOf(*channels);
  const unsigned count = 1 + (channels->y != 0) + (channels->z != 0) + (channels->w != 0);
  if (!format || count == 3) return cudaErrorInvalidChannelDescriptor;
  const CUDA_ARRAY3D_DESCRIPTOR descriptor = {extent.width, extent.height, extent.depth,
                                              *format,      count,         flags};
  return Status(Cu().Array3DCreate(reinterpret_cast<CUarray*>(array), &descriptor));
}

cudaError_t MallocArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, size_t width,
                        size_t height, unsigned flags) {
  return Malloc3DArray(array, channels, {width, height, 0}, flags);
}

cudaError_t Free(void* pointer) {
  return pointer != nullptr ? Status(Cu().MemFree(Address(pointer))) : cudaSuccess;
}

cudaError_t FreeHost(void* pointer) {
  return pointer != nullptr ? Status(Cu().MemFreeHost(pointer)) : cudaSuccess;
}

cudaError_t FreeArray(cudaArray_t array) {
  return array != nullptr ? Status(Cu().ArrayDestroy(Array(array))) : cudaSuccess;
}

cudaError_t FreeAsync(void* pointer, cudaStream_t stream) {
  return Status(Cu().MemFreeAsync(Address(pointer), stream));
}

cudaError_t HostRegister(void* pointer, size_t size, unsigned flags) {
  return Status(Cu().MemHostRegister(pointer, size, flags));
}

cudaError_t HostUnregister(void* pointer) { return Status(Cu().MemHostUnregister(pointer)); }

cudaError_t HostGetDevicePointer(void** device, void* host, unsigned flags) {
  return Allocate(device, false,
                  [&](CUdeviceptr* out) { return Cu().MemHostGetDevicePointer(out, host, flags); });
}

cudaError_t HostGetFlags(unsigned* flags, void* host) {
  return Status(Cu().MemHostGetFlags(flags, host));
}

cudaError_t MemGetInfo(size_t* free, size_t* total) { return Status(Cu().MemGetInfo(free, total)); }

cudaError_t PointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  if (attributes == nullptr) return cudaErrorInvalidValue;
  unsigned type = 0;
  unsigned managed = 0;
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                 CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                 CU_POINTER_ATTRIBUTE_HOST_POINTER};
  void* values[] = {&type, &managed, &attributes->device, &attributes->devicePointer,
                    &attributes->hostPointer};
  if (CUresult error = Cu().PointerGetAttributes(std::size(names), names, values, Address(pointer)))
    return Status(error);
  attributes->type = managed != 0 ? cudaMemoryTypeManaged : static_cast<cudaMemoryType>(type);
  return cudaSuccess;
}

cudaError_t IpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  return Status(Cu().IpcGetMemHandle(As<CUipcMemHandle>(handle), Address(pointer)));
}

cudaError_t IpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned flags) {
  return Allocate(pointer, false, [&](CUdeviceptr* out) {
    return Cu().IpcOpenMemHandle(out, std::bit_cast<CUipcMemHandle>(handle), flags);
  });
}

cudaError_t IpcCloseMemHandle(void* pointer) {
  return Status(Cu().IpcCloseMemHandle(Address(pointer)));
}

cudaError_t DeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return Status(Cu().DeviceGetDefaultMemPool(pool, device));
}

cudaError_t DeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return Status(Cu().DeviceGetMemPool(pool, device));
}

cudaError_t DeviceSetMemPool(int device, cudaMemPool_t pool) {
  return Status(Cu().DeviceSetMemPool(device, pool));
}

cudaError_t MemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return Status(Cu().MemPoolCreate(pool, As<CUmemPoolProps>(properties)));
}

cudaError_t MemPoolDestroy(cudaMemPool_t pool) { return Status(Cu().MemPoolDestroy(pool)); }

cudaError_t MemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* descriptions,
                             size_t count) {
  return Status(Cu().MemPoolSetAccess(pool, As<CUmemAccessDesc>(descriptions), count));
}

cudaError_t MemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                             cudaMemLocation* location) {
  return Status(
      Cu().MemPoolGetAccess(As<CUmemAccess_flags>(flags), pool, As<CUmemLocation>(location)));
}

cudaError_t MemPrefetchAsyncV1(const void* pointer, size_t size, int device, cudaStream_t stream) {
  return Status(Cu().MemPrefetchAsyncV1(Address(pointer), size, device, stream));
}

cudaError_t MemPrefetchAsync(const void* pointer, size_t size, cudaMemLocation location,
                             unsigned flags, cudaStream_t stream) {
  return Status(Cu().MemPrefetchAsync(Address(pointer), size,
                                      std::bit_cast<CUmemLocation>(location), flags, stream));
}

cudaError_t MemPrefetchBatchAsync(void** pointers, size_t* sizes, size_t count,
                                  cudaMemLocation* locations, size_t* first_indices,
                                  size_t location_count, unsigned long long flags,
                                  cudaStream_t stream) {
  return Status(Cu().MemPrefetchBatchAsync(As<CUdeviceptr>(pointers), sizes, count,
                                           As<CUmemLocation>(locations), first_indices,
                                           location_count, flags, stream));
}

cudaError_t MemAdviseV1(const void* pointer, size_t size, cudaMemoryAdvise advice, int device) {
  return Status(
      Cu().MemAdviseV1(Address(pointer), size, static_cast<CUmem_advise>(advice), device));
}

cudaError_t MemAdvise(const void* pointer, size_t size, cudaMemoryAdvise advice,
                      cudaMemLocation location) {
  return Status(Cu().MemAdvise(Address(pointer), size, static_cast<CUmem_advise>(advice),
                               std::bit_cast<CUmemLocation>(location)));
}

}  // namespace fake_cuda::runtime
