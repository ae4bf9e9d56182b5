// cuvet's own kernels, compiled for the CPU.

#include "tests/fake_cuda/driver/host_kernels.h"

#include <cstdio>

#include "core/kernels/device/copy.h"
#include "core/kernels/device/reduce_any.h"
#include "core/kernels/device/reduce_rows.h"
#include "core/kernels/device/reduce_short.h"
#include "core/kernels/device/segments.h"
#include "tests/fake_cuda/host_block.h"

namespace cuvet::kernels {
namespace {

class FakeMemory : public fake_cuda::DeviceMemory {
 public:
  explicit FakeMemory(const fake_cuda::HostLaunch& launch) : launch_(launch) {}

  // Registered memory may start within a chunk, so only the end of a read is checked.
  void Read(uint64_t address, void* to, size_t bytes) override {
    std::memcpy(to, Reach(address + bytes - 1, read_) + 1 - bytes, bytes);
  }

  void Write(uint64_t address, const void* from, size_t bytes) override {
    Reach(address + bytes - 1, written_);
    std::memcpy(Reach(address, written_), from, bytes);
  }

 private:
  std::byte* Reach(uint64_t address, fake_cuda::Window& last) const {
    if (address < last.begin || address >= last.end) last = launch_.reach(launch_.context, address);
    if (last.bytes == nullptr) throw std::out_of_range("an illegal address");
    return last.bytes + (address - last.begin);
  }

  const fake_cuda::HostLaunch& launch_;
  fake_cuda::Window read_;
  fake_cuda::Window written_;
};

template <typename Arguments, typename Kernel>
void RunBlock(fake_cuda::HostBlock& block, const void* arguments) {
  Kernel(block, *static_cast<const Arguments*>(arguments)).Run();
}

bool RunGrid(const fake_cuda::HostLaunch& launch, void (*run)(fake_cuda::HostBlock&, const void*)) {
  FakeMemory memory(launch);
  try {
    // Backwards, since blocks must not depend on their order.
    for (size_t index = launch.blocks; index-- > 0;) {
      fake_cuda::HostBlock block(index, launch.shared_bytes, memory);
      run(block, launch.arguments);
    }
    return true;
  } catch (const std::out_of_range& fault) {
    std::fprintf(stderr, "A kernel on the fake CUDA made %s.\n", fault.what());
    return false;
  }
}

constexpr fake_cuda::HostKernel kHostKernels[] = {
#define KERNEL(name, Arguments, Class, ...)                                                 \
  {#name, sizeof(Arguments), [](const fake_cuda::HostLaunch& launch) {                      \
     return RunGrid(launch, RunBlock<Arguments, Class<__VA_ARGS__, fake_cuda::HostBlock>>); \
   }},
#include "core/kernels/device/kernels.inc"
    {}};

}  // namespace
}  // namespace cuvet::kernels

const fake_cuda::HostKernel* fake_cuda::FakeCudaHostKernels() {
  return cuvet::kernels::kHostKernels;
}
