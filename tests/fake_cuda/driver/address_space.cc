#include "tests/fake_cuda/driver/address_space.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <iterator>

#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"

namespace fake_cuda::driver {
namespace {

constexpr size_t k4GiB = size_t{1} << 32;

// The first address has bit 31 set, so that cutting it to 32 bits and sign-extending it differ.
constexpr size_t kFirstLowBits = 0xa2800000;

CUdeviceptr Map(CUdeviceptr address, size_t size, int protection, int flags) {
  void* pages = mmap(reinterpret_cast<void*>(address), size, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
  if (pages == MAP_FAILED) {
    std::perror("fake CUDA: mmap");
    std::abort();
  }
  return reinterpret_cast<CUdeviceptr>(pages);
}

// Libraries are loaded at a random place in this part of memory, and may block one of the hints.
CUdeviceptr ReserveHighRange(size_t size) {
  for (CUdeviceptr hint : {0x7f2e'0000'0000, 0x7f9e'0000'0000}) {
    const CUdeviceptr start = Map(hint, size, PROT_NONE, 0);
    if (start == hint) return start;
    munmap(reinterpret_cast<void*>(start), size);
  }
  return Map(0, size, PROT_NONE, 0);
}

struct AddressSpace {
  AddressSpace() {
    unused_for_variables.Give(first - kFirstLowBits, kFirstLowBits - kGranularity);
    unused.Give(first, (start + size - first) / kGranularity * kGranularity);
  }

  // Beyond the devices' memory there is room for managed memory and for bare reservations.
  size_t size = 32 * k4GiB + GetMachine().devices * GetMachine().memory_bytes;
  CUdeviceptr start = ReserveHighRange(size);
  CUdeviceptr mirror = Map(0, size, PROT_NONE, 0);
  CUdeviceptr first = RoundUp(start, k4GiB) + kFirstLowBits;
  FreeRanges unused;
  FreeRanges unused_for_variables;  // Below `first`.
};

}  // namespace

CUdeviceptr FreeRanges::Take(size_t size) {
  const auto best = by_size_.lower_bound({size, 0});
  if (best == by_size_.end()) return 0;
  const auto [available, start] = *best;
  Forget(start, available);
  Give(start + size, available - size);
  return start;
}

void FreeRanges::Give(CUdeviceptr start, size_t size) {
  if (size == 0) return;
  if (const auto next = by_start_.find(start + size); next != by_start_.end()) {
    size += next->second;
    Forget(next->first, next->second);
  }
  if (const auto next = by_start_.lower_bound(start); next != by_start_.begin()) {
    const auto [previous, previous_size] = *std::prev(next);
    if (previous + previous_size == start) {
      Forget(previous, previous_size);
      start = previous;
      size += previous_size;
    }
  }
  by_start_.emplace(start, size);
  by_size_.emplace(size, start);
}

void FreeRanges::Forget(CUdeviceptr start, size_t size) {
  by_start_.erase(start);
  by_size_.erase({size, start});
}

CUdeviceptr ReserveAddresses(size_t size, size_t alignment) {
  AddressSpace& space = Global<AddressSpace>();
  if (size > space.size || alignment > space.size) return 0;
  const size_t slack = alignment - kGranularity;
  const CUdeviceptr start = space.unused.Take(size + slack);
  if (start == 0) return 0;
  const CUdeviceptr aligned = RoundUp(start, alignment);
  space.unused.Give(start, aligned - start);
  space.unused.Give(aligned + size, slack - (aligned - start));
  return aligned;
}

CUdeviceptr ReserveAddressesForVariables(size_t size) {
  return Global<AddressSpace>().unused_for_variables.Take(size);
}

void ReleaseAddresses(CUdeviceptr start, size_t size) {
  AddressSpace& space = Global<AddressSpace>();
  (start < space.first ? space.unused_for_variables : space.unused).Give(start, size);
}

bool InAddressSpace(CUdeviceptr address) {
  const AddressSpace& space = Global<AddressSpace>();
  return address - space.start < space.size;
}

std::byte* MirrorOf(CUdeviceptr address) {
  const AddressSpace& space = Global<AddressSpace>();
  return reinterpret_cast<std::byte*>(space.mirror + (address - space.start));
}

void CommitPages(std::byte* start, size_t size) {
  Map(reinterpret_cast<CUdeviceptr>(start), size, PROT_READ | PROT_WRITE, MAP_FIXED);
}

void DiscardPages(std::byte* start, size_t size) {
  Map(reinterpret_cast<CUdeviceptr>(start), size, PROT_NONE, MAP_FIXED);
}

}  // namespace fake_cuda::driver
