// CUDA arrays, stored as packed rows.

#ifndef TESTS_FAKE_CUDA_DRIVER_ARRAYS_H_
#define TESTS_FAKE_CUDA_DRIVER_ARRAYS_H_

#include <cuda.h>

#include <cstddef>
#include <cstdlib>
#include <memory>

struct CUarray_st {
  struct FreeBytes {
    void operator()(std::byte* bytes) const { std::free(bytes); }
  };

  size_t size() const { return row_bytes * rows * layers; }

  CUDA_ARRAY3D_DESCRIPTOR descriptor;
  CUcontext context;
  size_t row_bytes;
  size_t rows;
  size_t layers;
  std::unique_ptr<std::byte, FreeBytes> bytes;
};

namespace fake_cuda::driver {

bool IsArray(CUarray array);
void DestroyArrays(CUcontext context);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_ARRAYS_H_
