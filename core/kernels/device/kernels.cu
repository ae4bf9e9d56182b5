// The kernels' entry points, and the Block that runs them on a GPU.
#include "core/kernels/device/copy.h"
#include "core/kernels/device/reduce_any.h"
#include "core/kernels/device/reduce_rows.h"
#include "core/kernels/device/reduce_short.h"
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

  CUVET_DEVICE CudaBlock() : image_(__cvta_generic_to_shared(image_chunks)) {
    // Or else the address is worked out again, slowly, within each loop.
    image_ = __shfl_sync(~0u, image_, 0);
  }

  CUVET_DEVICE uint32_t index() const { return blockIdx.x; }

  template <typename Work>
  CUVET_DEVICE void Each(Work work) {
    work(threadIdx.x);
  }
  CUVET_DEVICE void Sync() { __syncthreads(); }

  // Combines each thread's value with that of the thread whose number differs in `bit`.
  template <typename T, typename Combine>
  CUVET_DEVICE void Exchange(Private<T>& values, uint32_t bit, Combine combine) {
    values.value = combine(values.value, Shuffled(values.value, bit));
  }

  // Starts to copy an aligned chunk into the image.
  CUVET_DEVICE void Fetch(uint32_t offset, uint64_t address) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(image_ + offset), "l"(address)
                 : "memory");
#else
    SetImage(offset, Load<Chunk>(address));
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

  // Makes a word of the image no greater than `value`, whichever other threads do so too.
  CUVET_DEVICE void LowerInImage(uint32_t offset, uint32_t value) {
    atomicMin(InImage<uint32_t>(offset), value);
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
  static CUVET_DEVICE T Shuffled(T value, uint32_t bit) {
    if constexpr (std::is_class_v<T>) {
      const auto [first, second] = value;
      return {Shuffled(first, bit), Shuffled(second, bit)};
    } else {
      return __shfl_xor_sync(~0u, value, bit);
    }
  }

  template <typename T>
  CUVET_DEVICE T* InImage(uint32_t offset) const {
    return static_cast<T*>(__cvta_shared_to_generic(image_ + offset));
  }
  template <typename T>
  static CUVET_DEVICE T* InMemory(uint64_t address) {
    return static_cast<T*>(__cvta_global_to_generic(address));
  }

  uint32_t image_;
};

// A copy's image is smaller, so one more block fits if the registers allow.
template <typename Arguments>
constexpr int kBlocksOf = kResidentBlocks + (std::is_same_v<Arguments, CopyArguments> ? 1 : 0);

#define KERNEL(name, Arguments, Class, ...)                                    \
  extern "C" __global__ void __launch_bounds__(kThreads, kBlocksOf<Arguments>) \
      name(const __grid_constant__ Arguments args) {                           \
    CudaBlock block;                                                           \
    Class<__VA_ARGS__, CudaBlock>(block, args).Run();                          \
  }
#include "core/kernels/device/kernels.inc"

}  // namespace cuvet::kernels
