// A plug-in in the place of libc10_cuda.so, with the symbols of PyTorch's caching allocator.
#include <cuda_runtime_api.h>

#include <cstdint>

namespace c10 {

struct Device {
  int8_t type = 1;
  int8_t index = 0;
};

[[gnu::weak]] void reportMemoryUsageToProfiler(void*, int64_t, size_t, size_t, Device);

namespace cuda::CUDACachingAllocator::Native {

struct DataPtr {
  char* data = nullptr;
  void* rest[3] = {};
};

struct NativeCachingAllocator {
  DataPtr allocate(size_t bytes);

  char* next = nullptr;
};

DataPtr NativeCachingAllocator::allocate(size_t bytes) {
  const auto rounded = static_cast<int64_t>((bytes + 511) / 512 * 512);
  reportMemoryUsageToProfiler(next, rounded, 0, 0, {});
  next += rounded;
  return {next - rounded};
}

}  // namespace cuda::CUDACachingAllocator::Native
}  // namespace c10

int main() {
  c10::cuda::CUDACachingAllocator::Native::NativeCachingAllocator cache;
  cudaMalloc(reinterpret_cast<void**>(&cache.next), 8192);
  cudaMemset(cache.allocate(400).data, 0, 401);
  char* freed = cache.allocate(2048).data;
  cache.allocate(4096);
  c10::reportMemoryUsageToProfiler(freed, -2048, 0, 0, {});
  // As the allocator would, it tries twice.
  for (int i = 0; i < 2; ++i) cudaMalloc(reinterpret_cast<void**>(&freed), size_t{1} << 50);
}
