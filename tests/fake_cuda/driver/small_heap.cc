#include "tests/fake_cuda/driver/small_heap.h"

namespace fake_cuda::driver {
namespace {

CUdeviceptr BlockStart(CUdeviceptr address) { return address - address % kGranularity; }

}  // namespace

void SmallHeap::AddBlock(CUdeviceptr start) { blocks_[start].unused.Give(start, kGranularity); }

CUdeviceptr SmallHeap::RemoveBlockIfEmpty(CUdeviceptr address) {
  const CUdeviceptr start = BlockStart(address);
  if (blocks_.at(start).used_bytes != 0) return 0;
  blocks_.erase(start);
  return start;
}

CUdeviceptr SmallHeap::Take(size_t size) {
  for (auto& [block_start, block] : blocks_) {
    if (const CUdeviceptr start = block.unused.Take(size)) {
      block.used_bytes += size;
      return start;
    }
  }
  return 0;
}

void SmallHeap::Give(CUdeviceptr start, size_t size) {
  Block& block = blocks_.at(BlockStart(start));
  block.unused.Give(start, size);
  block.used_bytes -= size;
}

}  // namespace fake_cuda::driver
