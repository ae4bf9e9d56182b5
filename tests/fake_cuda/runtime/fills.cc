// Every form of cudaMemset.

#include "tests/fake_cuda/runtime/driver.h"

namespace fake_cuda::runtime {
namespace {

// Layers that follow each other without a gap are filled in one call.
template <typename FillRows>
cudaError_t FillLayers(const cudaPitchedPtr& target, const cudaExtent& extent, FillRows fill) {
  if (extent.width == 0 || extent.height == 0 || extent.depth == 0) return cudaSuccess;
  if (extent.depth > 1 && extent.height > target.ysize) return cudaErrorInvalidValue;
  if (extent.height == target.ysize) return fill(target.ptr, extent.height * extent.depth);
  for (size_t z = 0; z < extent.depth; ++z) {
    void* layer = static_cast<char*>(target.ptr) + z * target.ysize * target.pitch;
    if (cudaError_t error = fill(layer, extent.height)) return error;
  }
  return cudaSuccess;
}

}  // namespace

cudaError_t Memset(void* dst, int value, size_t size) {
  return Status(Cu().MemsetD8(Address(dst), value, size));
}

cudaError_t MemsetAsync(void* dst, int value, size_t size, cudaStream_t stream) {
  return Status(Cu().MemsetD8Async(Address(dst), value, size, stream));
}

cudaError_t Memset2D(void* dst, size_t pitch, int value, size_t width, size_t height) {
  return Status(Cu().MemsetD2D8(Address(dst), pitch, value, width, height));
}

cudaError_t Memset2DAsync(void* dst, size_t pitch, int value, size_t width, size_t height,
                          cudaStream_t stream) {
  return Status(Cu().MemsetD2D8Async(Address(dst), pitch, value, width, height, stream));
}

cudaError_t Memset3D(cudaPitchedPtr dst, int value, cudaExtent extent) {
  return FillLayers(dst, extent, [&](void* start, size_t rows) {
    return Memset2D(start, dst.pitch, value, extent.width, rows);
  });
}

cudaError_t Memset3DAsync(cudaPitchedPtr dst, int value, cudaExtent extent, cudaStream_t stream) {
  return FillLayers(dst, extent, [&](void* start, size_t rows) {
    return Memset2DAsync(start, dst.pitch, value, extent.width, rows, stream);
  });
}

}  // namespace fake_cuda::runtime
