// The kernels' entry points, and the Block that runs them on a GPU.
#include "core/kernels/device/copy.h"
#include "core/kernels/device/reduce.h"
#include "core/kernels/device/segments.h"

namespace cuvet::kernels {

extern __shared__ Chunk image_chunks[];

class CudaBlock {
 public:
  template <typename T>
  struct Private {
    CUVET_DEVICE T& operator[](uint32_t) { return value; }
    T value;
  };

  CUVET_DEVICE uint32_t index() const { return blockIdx.x; }

  template <typename Work>
  CUVET_DEVICE void Each(Work work) {
    work(threadIdx.x);
  }
  CUVET_DEVICE void Sync() { __syncthreads(); }

  // Starts to copy the first `bytes` of an aligned chunk, and may clobber the rest of its image.
  CUVET_DEVICE void Fetch(uint32_t offset, uint64_t address, uint32_t bytes) {
#if __CUDA_ARCH__ >= 800
    const auto to = static_cast<uint32_t>(__cvta_generic_to_shared(image_chunks)) + offset;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(address), "r"(bytes)
                 : "memory");
#else
    if (bytes == kChunkBytes) return SetImage(offset, Load<Chunk>(address));
    CUVET_KEEP_ROLLED
    for (uint32_t i = 0; i < bytes; ++i) SetImage(offset + i, Load<uint8_t>(address + i));
#endif
  }

  CUVET_DEVICE void AwaitFetches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    Sync();
  }

  template <typename T>
  CUVET_DEVICE T Image(uint32_t offset) const {
    return *InImage<T>(offset);
  }
  template <typename T>
  CUVET_DEVICE void SetImage(uint32_t offset, T value) {
    *InImage<T>(offset) = value;
  }

  template <typename T>
  CUVET_DEVICE T Load(uint64_t address) const {
    return *InMemory<T>(address);
  }
  template <typename T>
  CUVET_DEVICE void Store(uint64_t address, T value) {
    *InMemory<T>(address) = value;
  }

 private:
  template <typename T>
  static CUVET_DEVICE T* InImage(uint32_t offset) {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(image_chunks) + offset);
  }
  template <typename T>
  static CUVET_DEVICE T* InMemory(uint64_t address) {
    return static_cast<T*>(__cvta_global_to_generic(address));
  }
};

#define KERNEL(name, Arguments, Class, ...)                               \
  extern "C" __global__ void __launch_bounds__(kThreads, kResidentBlocks) \
      name(const __grid_constant__ Arguments args) {                      \
    CudaBlock block;                                                      \
    Class<__VA_ARGS__, CudaBlock>(block, args).Run();                     \
  }
#include "core/kernels/device/kernels.inc"

}  // namespace cuvet::kernels
