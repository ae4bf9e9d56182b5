// One-dimensional, symbol, peer and batched copies.

#include <optional>

#include "tests/fake_cuda/runtime/devices.h"
#include "tests/fake_cuda/runtime/driver.h"
#include "tests/fake_cuda/runtime/registry.h"

namespace fake_cuda::runtime {
namespace {

// Empty for a synchronous copy.
using Stream = std::optional<cudaStream_t>;

cudaError_t Copy(void* dst, const void* src, size_t size, cudaMemcpyKind kind, Stream stream) {
  if (size == 0) return cudaSuccess;
  const Driver& cu = Cu();
  const auto issue = [&](auto sync, auto async, auto to, auto from) {
    return Status(stream ? async(to, from, size, *stream) : sync(to, from, size));
  };
  switch (kind) {
    case cudaMemcpyHostToDevice:
      return issue(cu.MemcpyHtoD, cu.MemcpyHtoDAsync, Address(dst), src);
    case cudaMemcpyDeviceToHost:
      return issue(cu.MemcpyDtoH, cu.MemcpyDtoHAsync, dst, Address(src));
    case cudaMemcpyDeviceToDevice:
      return issue(cu.MemcpyDtoD, cu.MemcpyDtoDAsync, Address(dst), Address(src));
    case cudaMemcpyHostToHost:
    case cudaMemcpyDefault:
      return issue(cu.Memcpy, cu.MemcpyAsync, Address(dst), Address(src));
  }
  return cudaErrorInvalidMemcpyDirection;
}

// `host_kind` is the one direction involving the host that the call allows.
cudaError_t LocateInSymbol(const void* symbol, size_t offset, size_t size, cudaMemcpyKind kind,
                           cudaMemcpyKind host_kind, void*& address) {
  if (size == 0) return cudaSuccess;
  DeviceVariable variable;
  if (cudaError_t error = FindVariable(symbol, variable)) return error;
  if (offset > variable.size || size > variable.size - offset) return cudaErrorInvalidValue;
  if (kind != host_kind && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault) {
    return cudaErrorInvalidMemcpyDirection;
  }
  address = reinterpret_cast<void*>(variable.address + offset);
  return cudaSuccess;
}

cudaError_t CopyToSymbol(const void* symbol, const void* src, size_t size, size_t offset,
                         cudaMemcpyKind kind, Stream stream) {
  void* dst = nullptr;
  const cudaError_t error = LocateInSymbol(symbol, offset, size, kind, cudaMemcpyHostToDevice, dst);
  return error != cudaSuccess ? error : Copy(dst, src, size, kind, stream);
}

cudaError_t CopyFromSymbol(void* dst, const void* symbol, size_t size, size_t offset,
                           cudaMemcpyKind kind, Stream stream) {
  void* src = nullptr;
  const cudaError_t error = LocateInSymbol(symbol, offset, size, kind, cudaMemcpyDeviceToHost, src);
  return error != cudaSuccess ? error : Copy(dst, src, size, kind, stream);
}

cudaError_t CopyPeer(void* dst, int dst_device, const void* src, int src_device, size_t size,
                     Stream stream) {
  if (size == 0) return cudaSuccess;
  CUcontext to = nullptr;
  CUcontext from = nullptr;
  if (cudaError_t error = GetPrimaryContext(dst_device, to)) return error;
  if (cudaError_t error = GetPrimaryContext(src_device, from)) return error;
  return Status(stream ? Cu().MemcpyPeerAsync(Address(dst), to, Address(src), from, size, *stream)
                       : Cu().MemcpyPeer(Address(dst), to, Address(src), from, size));
}

}  // namespace

cudaError_t Memcpy(void* dst, const void* src, size_t size, cudaMemcpyKind kind) {
  return Copy(dst, src, size, kind, std::nullopt);
}

cudaError_t MemcpyAsync(void* dst, const void* src, size_t size, cudaMemcpyKind kind,
                        cudaStream_t stream) {
  return Copy(dst, src, size, kind, stream);
}

cudaError_t MemcpyToSymbol(const void* symbol, const void* src, size_t size, size_t offset,
                           cudaMemcpyKind kind) {
  return CopyToSymbol(symbol, src, size, offset, kind, std::nullopt);
}

cudaError_t MemcpyToSymbolAsync(const void* symbol, const void* src, size_t size, size_t offset,
                                cudaMemcpyKind kind, cudaStream_t stream) {
  return CopyToSymbol(symbol, src, size, offset, kind, stream);
}

cudaError_t MemcpyFromSymbol(void* dst, const void* symbol, size_t size, size_t offset,
                             cudaMemcpyKind kind) {
  return CopyFromSymbol(dst, symbol, size, offset, kind, std::nullopt);
}

cudaError_t MemcpyFromSymbolAsync(void* dst, const void* symbol, size_t size, size_t offset,
                                  cudaMemcpyKind kind, cudaStream_t stream) {
  return CopyFromSymbol(dst, symbol, size, offset, kind, stream);
}

cudaError_t MemcpyPeer(void* dst, int dst_device, const void* src, int src_device, size_t size) {
  return CopyPeer(dst, dst_device, src, src_device, size, std::nullopt);
}

cudaError_t MemcpyPeerAsync(void* dst, int dst_device, const void* src, int src_device, size_t size,
                            cudaStream_t stream) {
  return CopyPeer(dst, dst_device, src, src_device, size, stream);
}

cudaError_t MemcpyBatchAsyncV1(void** dsts, void** srcs, size_t* sizes, size_t count,
                               cudaMemcpyAttributes* attributes, size_t* first_indices,
                               size_t attribute_count, size_t* failed_index, cudaStream_t stream) {
  return Status(Cu().MemcpyBatchAsyncV1(As<CUdeviceptr>(dsts), As<CUdeviceptr>(srcs), sizes, count,
                                        As<CUmemcpyAttributes>(attributes), first_indices,
                                        attribute_count, failed_index, stream));
}

cudaError_t MemcpyBatchAsync(void* const* dsts, const void* const* srcs, const size_t* sizes,
                             size_t count, cudaMemcpyAttributes* attributes, size_t* first_indices,
                             size_t attribute_count, cudaStream_t stream) {
  return Status(Cu().MemcpyBatchAsync(As<CUdeviceptr>(dsts), As<CUdeviceptr>(srcs),
                                      As<size_t>(sizes), count, As<CUmemcpyAttributes>(attributes),
                                      first_indices, attribute_count, stream));
}

cudaError_t Memcpy3DBatchAsyncV1(size_t count, cudaMemcpy3DBatchOp* operations,
                                 size_t* failed_index, unsigned long long flags,
                                 cudaStream_t stream) {
  return Status(Cu().Memcpy3DBatchAsyncV1(count, As<CUDA_MEMCPY3D_BATCH_OP>(operations),
                                          failed_index, flags, stream));
}

cudaError_t Memcpy3DBatchAsync(size_t count, cudaMemcpy3DBatchOp* operations,
                               unsigned long long flags, cudaStream_t stream) {
  return Status(
      Cu().Memcpy3DBatchAsync(count, As<CUDA_MEMCPY3D_BATCH_OP>(operations), flags, stream));
}

}  // namespace fake_cuda::runtime
