// Every form of memset. Even those without a stream do not wait for the device.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/graphs.h"
#include "tests/fake_cuda/driver/log.h"
#include "tests/fake_cuda/driver/region.h"
#include "tests/fake_cuda/driver/streams.h"

namespace fake_cuda::driver {
namespace {

template <typename T>
CUresult MakeFill(CUdeviceptr address, size_t pitch, T value, size_t count, size_t height,
                  Work& work) {
  if (count == 0 || height == 0) return CUDA_ERROR_INVALID_VALUE;
  if (height == 1) pitch = 0;  // Unlike a copy, a fill of one row ignores its pitch.
  if (count > SIZE_MAX / sizeof(T)) return CUDA_ERROR_INVALID_VALUE;
  if (address % sizeof(T) != 0 || pitch % sizeof(T) != 0) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "The pointer or pitch is not aligned to the element");
  }
  const Operand target = {.type = CU_MEMORYTYPE_DEVICE, .address = address, .pitch = pitch};
  const Extent extent = {count * sizeof(T), height};
  Region checked;
  if (CUresult error = Locate(target, extent, checked)) return error;
  work = [=](CUcontext) {
    Region region;
    if (Locate(target, extent, region) != CUDA_SUCCESS) return CUDA_ERROR_ILLEGAL_ADDRESS;
    for (size_t y = 0; y < height; ++y) {
      std::fill_n(reinterpret_cast<T*>(region.Row(y, 0)), count, value);
    }
    return CUDA_SUCCESS;
  };
  return CUDA_SUCCESS;
}

template <typename T>
CUresult Fill(CUdeviceptr address, size_t pitch, T value, size_t count, size_t height,
              CUstream stream) {
  if (count == 0 || height == 0) return CUDA_SUCCESS;
  Work work;
  if (CUresult error = MakeFill(address, pitch, value, count, height, work)) return error;
  return Submit(stream, CU_GRAPH_NODE_TYPE_MEMSET, std::move(work));
}

}  // namespace

CUresult FillWork(const CUDA_MEMSET_NODE_PARAMS& p, Work& work) {
  const auto of = [&](auto value) {
    return MakeFill(p.dst, p.pitch, value, p.width, p.height, work);
  };
  return p.elementSize == 1   ? of(static_cast<uint8_t>(p.value))
         : p.elementSize == 2 ? of(static_cast<uint16_t>(p.value))
         : p.elementSize == 4 ? of(p.value)
                              : CUDA_ERROR_INVALID_VALUE;
}

#define DEFINE_FILLS(bits)                                                                    \
  CUresult MemsetD##bits(CUdeviceptr dst, uint##bits##_t value, size_t count) {               \
    return Fill(dst, 0, value, count, 1, nullptr);                                            \
  }                                                                                           \
  CUresult MemsetD##bits##Async(CUdeviceptr dst, uint##bits##_t value, size_t count,          \
                                CUstream stream) {                                            \
    return Fill(dst, 0, value, count, 1, stream);                                             \
  }                                                                                           \
  CUresult MemsetD2D##bits(CUdeviceptr dst, size_t pitch, uint##bits##_t value, size_t count, \
                           size_t height) {                                                   \
    return Fill(dst, pitch, value, count, height, nullptr);                                   \
  }                                                                                           \
  CUresult MemsetD2D##bits##Async(CUdeviceptr dst, size_t pitch, uint##bits##_t value,        \
                                  size_t count, size_t height, CUstream stream) {             \
    return Fill(dst, pitch, value, count, height, stream);                                    \
  }

DEFINE_FILLS(8)
DEFINE_FILLS(16)
DEFINE_FILLS(32)

CUresult StreamWriteValue32(CUstream stream, CUdeviceptr dst, cuuint32_t value,
                            unsigned /*flags*/) {
  return Fill(dst, 0, value, 1, 1, stream);
}

}  // namespace fake_cuda::driver
