// Finds and bounds-checks the bytes behind one side of a copy or a fill.

#ifndef TESTS_FAKE_CUDA_DRIVER_REGION_H_
#define TESTS_FAKE_CUDA_DRIVER_REGION_H_

#include <cuda.h>

#include <cstddef>

namespace fake_cuda::driver {

struct Extent {
  bool empty() const { return width == 0 || height == 0 || depth == 0; }

  size_t width;  // In bytes.
  size_t height = 1;
  size_t depth = 1;
};

// One side as the caller describes it.
struct Operand {
  CUmemorytype type;
  CUdeviceptr address = 0;
  CUarray array = nullptr;
  size_t x = 0;  // In bytes.
  size_t y = 0;
  size_t z = 0;
  size_t pitch = 0;
  size_t rows_per_layer = 0;
};

struct Region {
  std::byte* Row(size_t y, size_t z) const { return start + (z * rows_per_layer + y) * pitch; }

  std::byte* start = nullptr;
  size_t pitch = 0;
  size_t rows_per_layer = 0;
};

// The extent must not be empty. Like the real driver, this trusts a pageable host address.
CUresult Locate(const Operand& operand, const Extent& extent, Region& region);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_REGION_H_
