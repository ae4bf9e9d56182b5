// Two- and three-dimensional copies, and copies that involve arrays.

#include <algorithm>
#include <optional>
#include <type_traits>

#include "tests/fake_cuda/common/array_format.h"
#include "tests/fake_cuda/runtime/devices.h"
#include "tests/fake_cuda/runtime/driver.h"

namespace fake_cuda::runtime {
namespace {

// Empty for a synchronous copy.
using Stream = std::optional<cudaStream_t>;

// One end of a copy: an array if there is one, otherwise linear memory.
struct Side {
  cudaArray_const_t array = nullptr;
  const void* pointer = nullptr;
  size_t pitch = 0;
  size_t rows_per_layer = 0;
  cudaPos position = {};  // x is in bytes.
};

Side Linear(const void* pointer, size_t pitch) { return {.pointer = pointer, .pitch = pitch}; }

Side InArray(cudaArray_const_t array, size_t x, size_t y) {
  return {.array = array, .position = {x, y, 0}};
}

// Empty if the kind is unknown, or puts an array on the host.
std::optional<CUmemorytype> MemoryType(const Side& side, cudaMemcpyKind kind,
                                       cudaMemcpyKind kind_with_side_on_host) {
  if (static_cast<unsigned>(kind) > cudaMemcpyDefault) return std::nullopt;
  const bool on_host = kind == cudaMemcpyHostToHost || kind == kind_with_side_on_host;
  if (side.array != nullptr) return on_host ? std::nullopt : std::optional(CU_MEMORYTYPE_ARRAY);
  if (on_host) return CU_MEMORYTYPE_HOST;
  return kind == cudaMemcpyDefault ? CU_MEMORYTYPE_UNIFIED : CU_MEMORYTYPE_DEVICE;
}

// Fills in the fields that the driver's 2-D, 3-D and peer descriptions share.
template <typename Description>
cudaError_t Describe(const Side& dst, const Side& src, const cudaExtent& extent,
                     cudaMemcpyKind kind, Description& copy) {
  for (const Side* side : {&dst, &src}) {
    if (side->array != nullptr) continue;
    // The pitch of a single row is left to the driver.
    if (((extent.height > 1 || extent.depth > 1) && extent.width > side->pitch) ||
        (extent.depth > 1 && extent.height > side->rows_per_layer)) {
      return cudaErrorInvalidPitchValue;
    }
  }
  const auto dst_type = MemoryType(dst, kind, cudaMemcpyDeviceToHost);
  const auto src_type = MemoryType(src, kind, cudaMemcpyHostToDevice);
  if (!dst_type || !src_type) return cudaErrorInvalidMemcpyDirection;
  copy = {
      .srcXInBytes = src.position.x,
      .srcY = src.position.y,
      .srcMemoryType = *src_type,
      .srcHost = src_type == CU_MEMORYTYPE_HOST ? src.pointer : nullptr,
      .srcDevice = src_type == CU_MEMORYTYPE_HOST ? 0 : Address(src.pointer),
      .srcArray = Array(src.array),
      .srcPitch = src.pitch,
      .dstXInBytes = dst.position.x,
      .dstY = dst.position.y,
      .dstMemoryType = *dst_type,
      .dstHost = dst_type == CU_MEMORYTYPE_HOST ? const_cast<void*>(dst.pointer) : nullptr,
      .dstDevice = dst_type == CU_MEMORYTYPE_HOST ? 0 : Address(dst.pointer),
      .dstArray = Array(dst.array),
      .dstPitch = dst.pitch,
      .WidthInBytes = extent.width,
      .Height = extent.height,
  };
  if constexpr (!std::is_same_v<Description, CUDA_MEMCPY2D>) {
    copy.srcZ = src.position.z;
    copy.srcHeight = src.rows_per_layer;
    copy.dstZ = dst.position.z;
    copy.dstHeight = dst.rows_per_layer;
    copy.Depth = extent.depth;
  }
  return cudaSuccess;
}

cudaError_t Copy2D(const Side& dst, const Side& src, size_t width, size_t height,
                   cudaMemcpyKind kind, Stream stream) {
  if (width == 0 || height == 0) return cudaSuccess;
  CUDA_MEMCPY2D copy;
  if (cudaError_t error = Describe(dst, src, {width, height, 1}, kind, copy)) return error;
  return Status(stream ? Cu().Memcpy2DAsync(&copy, *stream) : Cu().Memcpy2DUnaligned(&copy));
}

struct ArrayShape {
  size_t element_bytes = 1;
  size_t row_bytes = SIZE_MAX;
};

// Linear memory counts as one endless row of bytes.
cudaError_t GetShape(cudaArray_const_t array, ArrayShape& shape) {
  if (array == nullptr) return cudaSuccess;
  CUDA_ARRAY3D_DESCRIPTOR descriptor;
  if (CUresult error = Cu().Array3DGetDescriptor(&descriptor, Array(array))) return Status(error);
  shape = {ElementBytes(descriptor), ElementBytes(descriptor) * descriptor.Width};
  return cudaSuccess;
}

void Advance(Side& side, const ArrayShape& shape, size_t bytes) {
  side.position.x += bytes;
  if (side.position.x == shape.row_bytes) side.position = {0, side.position.y + 1, 0};
}

// Copies a run of bytes that wraps from one row of an array to the next.
cudaError_t CopyRun(Side dst, Side src, size_t size, cudaMemcpyKind kind, Stream stream) {
  ArrayShape to, from;
  if (cudaError_t error = GetShape(dst.array, to)) return error;
  if (cudaError_t error = GetShape(src.array, from)) return error;
  if (dst.position.x >= to.row_bytes || src.position.x >= from.row_bytes)
    return cudaErrorInvalidValue;
  while (size > 0) {
    const size_t piece =
        std::min({size, to.row_bytes - dst.position.x, from.row_bytes - src.position.x});
    if (cudaError_t error = Copy2D(dst, src, piece, 1, kind, stream)) return error;
    Advance(dst, to, piece);
    Advance(src, from, piece);
    size -= piece;
  }
  return cudaSuccess;
}

// Positions count each side's own elements; the width counts those of whichever is an array.
template <typename Parameters, typename Description>
cudaError_t Describe3D(const Parameters& p, cudaMemcpyKind kind, Description& copy) {
  if ((p.dstArray == nullptr) == (p.dstPtr.ptr == nullptr) ||
      (p.srcArray == nullptr) == (p.srcPtr.ptr == nullptr)) {
    return cudaErrorInvalidValue;
  }
  ArrayShape to, from;
  if (cudaError_t error = GetShape(p.dstArray, to)) return error;
  if (cudaError_t error = GetShape(p.srcArray, from)) return error;
  Side dst = {p.dstArray, p.dstPtr.ptr, p.dstPtr.pitch, p.dstPtr.ysize, p.dstPos};
  Side src = {p.srcArray, p.srcPtr.ptr, p.srcPtr.pitch, p.srcPtr.ysize, p.srcPos};
  dst.position.x *= to.element_bytes;
  src.position.x *= from.element_bytes;
  cudaExtent extent = p.extent;
  extent.width *= std::max(to.element_bytes, from.element_bytes);
  return Describe(dst, src, extent, kind, copy);
}

bool IsEmpty(const cudaExtent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

cudaError_t Copy3D(const cudaMemcpy3DParms* p, Stream stream) {
  if (p == nullptr) return cudaErrorInvalidValue;
  if (IsEmpty(p->extent)) return cudaSuccess;
  CUDA_MEMCPY3D copy;
  if (cudaError_t error = Describe3D(*p, p->kind, copy)) return error;
  return Status(stream ? Cu().Memcpy3DAsync(&copy, *stream) : Cu().Memcpy3D(&copy));
}

cudaError_t Copy3DPeer(const cudaMemcpy3DPeerParms* p, Stream stream) {
  if (p == nullptr) return cudaErrorInvalidValue;
  if (IsEmpty(p->extent)) return cudaSuccess;
  CUDA_MEMCPY3D_PEER copy;
  if (cudaError_t error = Describe3D(*p, cudaMemcpyDeviceToDevice, copy)) return error;
  if (cudaError_t error = GetPrimaryContext(p->dstDevice, copy.dstContext)) return error;
  if (cudaError_t error = GetPrimaryContext(p->srcDevice, copy.srcContext)) return error;
  return Status(stream ? Cu().Memcpy3DPeerAsync(&copy, *stream) : Cu().Memcpy3DPeer(&copy));
}

}  // namespace

cudaError_t Memcpy2D(void* dst, size_t dst_pitch, const void* src, size_t src_pitch, size_t width,
                     size_t height, cudaMemcpyKind kind) {
  return Copy2D(Linear(dst, dst_pitch), Linear(src, src_pitch), width, height, kind, std::nullopt);
}

cudaError_t Memcpy2DAsync(void* dst, size_t dst_pitch, const void* src, size_t src_pitch,
                          size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return Copy2D(Linear(dst, dst_pitch), Linear(src, src_pitch), width, height, kind, stream);
}

cudaError_t Memcpy2DToArray(cudaArray_t dst, size_t x, size_t y, const void* src, size_t pitch,
                            size_t width, size_t height, cudaMemcpyKind kind) {
  return Copy2D(InArray(dst, x, y), Linear(src, pitch), width, height, kind, std::nullopt);
}

cudaError_t Memcpy2DToArrayAsync(cudaArray_t dst, size_t x, size_t y, const void* src, size_t pitch,
                                 size_t width, size_t height, cudaMemcpyKind kind,
                                 cudaStream_t stream) {
  return Copy2D(InArray(dst, x, y), Linear(src, pitch), width, height, kind, stream);
}

cudaError_t Memcpy2DFromArray(void* dst, size_t pitch, cudaArray_const_t src, size_t x, size_t y,
                              size_t width, size_t height, cudaMemcpyKind kind) {
  return Copy2D(Linear(dst, pitch), InArray(src, x, y), width, height, kind, std::nullopt);
}

cudaError_t Memcpy2DFromArrayAsync(void* dst, size_t pitch, cudaArray_const_t src, size_t x,
                                   size_t y, size_t width, size_t height, cudaMemcpyKind kind,
                                   cudaStream_t stream) {
  return Copy2D(Linear(dst, pitch), InArray(src, x, y), width, height, kind, stream);
}

cudaError_t Memcpy2DArrayToArray(cudaArray_t dst, size_t dst_x, size_t dst_y, cudaArray_const_t src,
                                 size_t src_x, size_t src_y, size_t width, size_t height,
                                 cudaMemcpyKind kind) {
  return Copy2D(InArray(dst, dst_x, dst_y), InArray(src, src_x, src_y), width, height, kind,
                std::nullopt);
}

cudaError_t MemcpyToArray(cudaArray_t dst, size_t x, size_t y, const void* src, size_t size,
                          cudaMemcpyKind kind) {
  return CopyRun(InArray(dst, x, y), Linear(src, size), size, kind, std::nullopt);
}

cudaError_t MemcpyToArrayAsync(cudaArray_t dst, size_t x, size_t y, const void* src, size_t size,
                               cudaMemcpyKind kind, cudaStream_t stream) {
  return CopyRun(InArray(dst, x, y), Linear(src, size), size, kind, stream);
}

cudaError_t MemcpyFromArray(void* dst, cudaArray_const_t src, size_t x, size_t y, size_t size,
                            cudaMemcpyKind kind) {
  return CopyRun(Linear(dst, size), InArray(src, x, y), size, kind, std::nullopt);
}

cudaError_t MemcpyFromArrayAsync(void* dst, cudaArray_const_t src, size_t x, size_t y, size_t size,
                                 cudaMemcpyKind kind, cudaStream_t stream) {
  return CopyRun(Linear(dst, size), InArray(src, x, y), size, kind, stream);
}

cudaError_t MemcpyArrayToArray(cudaArray_t dst, size_t dst_x, size_t dst_y, cudaArray_const_t src,
                               size_t src_x, size_t src_y, size_t size, cudaMemcpyKind kind) {
  return CopyRun(InArray(dst, dst_x, dst_y), InArray(src, src_x, src_y), size, kind, std::nullopt);
}

cudaError_t Memcpy3D(const cudaMemcpy3DParms* copy) { return Copy3D(copy, std::nullopt); }

cudaError_t Memcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return Copy3D(copy, stream);
}

cudaError_t Memcpy3DPeer(const cudaMemcpy3DPeerParms* copy) {
  return Copy3DPeer(copy, std::nullopt);
}

cudaError_t Memcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, cudaStream_t stream) {
  return Copy3DPeer(copy, stream);
}

}  // namespace fake_cuda::runtime
