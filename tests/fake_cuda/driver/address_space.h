// The range of addresses that the driver hands out.
//
// It is reserved without access, so the host faults on a device pointer as it does with a real
// GPU. The bytes of device memory lie at the same offset in a second range, the mirror.

#ifndef TESTS_FAKE_CUDA_DRIVER_ADDRESS_SPACE_H_
#define TESTS_FAKE_CUDA_DRIVER_ADDRESS_SPACE_H_

#include <cuda.h>

#include <cstddef>
#include <map>
#include <set>
#include <utility>

namespace fake_cuda::driver {

inline constexpr size_t kGranularity = 2 << 20;

constexpr size_t RoundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// Hands out the best-fitting free range, so an address that was just freed is soon reused.
class FreeRanges {
 public:
  // Zero if nothing fits.
  CUdeviceptr Take(size_t size);
  void Give(CUdeviceptr start, size_t size);

 private:
  void Forget(CUdeviceptr start, size_t size);

  std::map<CUdeviceptr, size_t> by_start_;
  std::set<std::pair<size_t, CUdeviceptr>> by_size_;
};

// Sizes and alignments are multiples of kGranularity. Zero if there is no room.
CUdeviceptr ReserveAddresses(size_t size, size_t alignment = kGranularity);
// Variables have a range of their own, or loading a module lazily would revive a freed address.
CUdeviceptr ReserveAddressesForVariables(size_t size);
void ReleaseAddresses(CUdeviceptr start, size_t size);

bool InAddressSpace(CUdeviceptr address);
std::byte* MirrorOf(CUdeviceptr address);

// Replaces pages of either range with zeros, which cost no RAM until touched, or with no access.
void CommitPages(std::byte* start, size_t size);
void DiscardPages(std::byte* start, size_t size);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_ADDRESS_SPACE_H_
