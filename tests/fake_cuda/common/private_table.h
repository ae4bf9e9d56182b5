// What the fake runtimes and CUPTI share with the fake driver behind the public API. As in the
// real libraries it comes from cuGetExportTable, so an interposer sees none of this traffic.

#ifndef TESTS_FAKE_CUDA_COMMON_PRIVATE_TABLE_H_
#define TESTS_FAKE_CUDA_COMMON_PRIVATE_TABLE_H_

#include <cuda.h>

#include <atomic>
#include <cstdint>

namespace fake_cuda {

// One runtime call, from its enter callback to its exit callback.
struct TracedCall {
  uint32_t callback_id = 0;
  const char* name = nullptr;
  const void* parameters = nullptr;
  void* result = nullptr;  // Null on entry.
  uint32_t correlation_id = 0;
  uint64_t correlation_data = 0;
};

struct PrivateTable {
  CUcontext (*current_context)();
  // Zero without a usable current context. A context that is reset gets a new id.
  uint64_t (*current_context_id)();
  // Set while CUPTI has a subscriber.
  std::atomic<void (*)(TracedCall&)> tracer;
};

inline constexpr CUuuid kPrivateTableId = {"fake cuda table"};

}  // namespace fake_cuda

#endif  // TESTS_FAKE_CUDA_COMMON_PRIVATE_TABLE_H_
