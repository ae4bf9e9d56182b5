#ifndef CUVET_TESTS_E2E_SCENARIOS_TORCH_CACHE_H_
#define CUVET_TESTS_E2E_SCENARIOS_TORCH_CACHE_H_

// Tells cuvet of tensors as PyTorch's caching allocator does.

#include <dlfcn.h>

#include <cstdint>

namespace cuvet::scenarios {

inline void ReportToProfiler(char* tensor, int64_t bytes) {
  constexpr int16_t kCudaDevice0 = 1;
  using Report = void(void*, int64_t, size_t, size_t, int16_t);
  if (void* report = dlsym(RTLD_DEFAULT, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"))
    reinterpret_cast<Report*>(report)(tensor, bytes, 0, 0, kCudaDevice0);
}

inline char* MakeTensor(char* address, int64_t bytes) {
  ReportToProfiler(address, bytes);
  return address;
}

inline void FreeTensor(char* tensor) { ReportToProfiler(tensor, -1); }

}  // namespace cuvet::scenarios

#endif  // CUVET_TESTS_E2E_SCENARIOS_TORCH_CACHE_H_
