// Small allocations of one kind, which share blocks of kGranularity bytes.

#ifndef TESTS_FAKE_CUDA_DRIVER_SMALL_HEAP_H_
#define TESTS_FAKE_CUDA_DRIVER_SMALL_HEAP_H_

#include <cuda.h>

#include <cstddef>
#include <map>

#include "tests/fake_cuda/driver/address_space.h"

namespace fake_cuda::driver {

class SmallHeap {
 public:
  void AddBlock(CUdeviceptr start);
  // Removes the block around `address` and returns its start. Zero if the block is still in use.
  CUdeviceptr RemoveBlockIfEmpty(CUdeviceptr address);

  // Zero if no block has room.
  CUdeviceptr Take(size_t size);
  void Give(CUdeviceptr start, size_t size);

 private:
  struct Block {
    FreeRanges unused;
    size_t used_bytes = 0;
  };

  std::map<CUdeviceptr, Block> blocks_;
};

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_SMALL_HEAP_H_
