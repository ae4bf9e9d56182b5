// Mistakes that CUDA answers with a bare error code, or with a crash.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <string>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {
namespace {

std::string Ptx(const std::string& version, const std::string& target) {
  return ".version " + version + "\n.target " + target +
         "\n.address_size 64\n.visible .entry Idle() { ret; }\n";
}

// A matrix of 512 rows of 1,024 two-byte elements.
struct Tiles {
  CUtensorMap map;
  char* address = Device(1 << 20);
  cuuint64_t dimensions[2] = {1024, 512};
  cuuint64_t stride = 2048;
  cuuint32_t box[2] = {64, 64};
  cuuint32_t steps[2] = {1, 1};
};

// Runs `work` in a forked child.
template <typename Work>
void InChild(Work work) {
  std::fflush(nullptr);
  if (fork() == 0) {
    work();
    std::fflush(nullptr);
    _exit(0);
  }
  wait(nullptr);
}

}  // namespace

MISTAKE(PtxTooNew, .warning = "no-kernel-image",
        .says = {"PTX 99.0 for compute_75", "reads PTX up to 9", "update the driver"}) {
  Device(1);
  CUmodule module = nullptr;
  BUG(cuModuleLoadData(&module, Ptx(fixed ? "8.0" : "99.0", "sm_75").c_str()));
}

MISTAKE(PtxForALaterGpu, .warning = "no-kernel-image",
        .says = {"no machine code and PTX 9.0 for compute_120", "arch=compute_90,code=sm_90"}) {
  SkipUnless(Attribute(cudaDevAttrComputeCapabilityMajor) == 9);
  Device(1);
  CUmodule module = nullptr;
  BUG(cuModuleLoadData(&module, Ptx("9.0", fixed ? "sm_75" : "sm_120").c_str()));
}

#define ENCODE(t)                                                                                 \
  SkipUnless(Attribute(cudaDevAttrComputeCapabilityMajor) >= 9);                                  \
  BUG(cuTensorMapEncodeTiled(&t.map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, t.address, t.dimensions, \
                             &t.stride, t.box, t.steps, CU_TENSOR_MAP_INTERLEAVE_NONE,            \
                             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,         \
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))

MISTAKE(TensorMapOddStride, .error = "tensor-map-invalid",
        .says = {"globalStrides.0. = 2,002", "multiple of 16", "2,016"}) {
  Tiles tiles{.dimensions = {1001, 512}, .stride = fixed ? 2016U : 2002U};
  ENCODE(tiles);
}

MISTAKE(TensorMapBoxWiderThanSwizzle, .error = "tensor-map-invalid",
        .says = {"boxDim.0. = 128, or 256 bytes", "128 bytes"}) {
  Tiles tiles{.box = {fixed ? 64U : 128U, 64}};
  ENCODE(tiles);
}

MISTAKE(TensorMapBoxTooTall, .error = "tensor-map-invalid",
        .says = {"boxDim.1. = 257", "1 to 256"}) {
  Tiles tiles{.box = {64, fixed ? 256U : 257U}};
  ENCODE(tiles);
}

MISTAKE(TensorMapMisaligned, .error = "tensor-map-invalid", .says = {"globalAddress", "16 bytes"}) {
  Tiles tiles{.dimensions = {1024, 511}};
  tiles.address += fixed ? 16 : 8;
  ENCODE(tiles);
}

MISTAKE(TensorMapOneRowTooMany, .warning = "tensor-map-out-of-bounds",
        .says = {"2,048 bytes past"}) {
  Tiles tiles{.dimensions = {1024, fixed ? 512U : 513U}};
  ENCODE(tiles);
}

MISTAKE(HostReadsDeviceMemory, .error = "host-access-to-device", .says = {"reads|uses"},
        .fatal = true) {
  const volatile char* memory = fixed ? Managed(64) : Device(64);
  MarkBug(__FILE__, __LINE__, "host code"), static_cast<void>(memory[8] + 0);
}

MISTAKE(MemcpyToDeviceMemory, .error = "host-access-to-device", .says = {"writes|uses"},
        .fatal = true) {
  char* memory = fixed ? Pinned(kPage) : Device(kPage);
  const char* source = Pageable(kPage);
  const volatile size_t bytes = kPage;
  MarkBug(__FILE__, __LINE__, "host code"), std::memcpy(memory, source, bytes);
  VERIFY(memory[0] == source[0]);
}

MISTAKE(AllocateAfterFork, .error = "cuda-after-fork", .says = {"forked", "spawn"}, .fatal = true) {
  Device(1);
  const auto allocate = [fixed] {
    CUdeviceptr memory = 0;
    BUG(cuMemAlloc(&memory, 64));
    TRY(cuMemAlloc(&memory, 64));
  };
  fixed ? allocate() : InChild(allocate);
}

CORRECT(ForkedChildOnlyFrees) {
  char* memory = Device(1);
  InChild([=] { cuMemFree(Ptr(memory)); });
}

MISTAKE(SetMissingDevice, .note = "api-error", .says = {"INVALID_DEVICE", "this process sees"}) {
  BUG(cudaSetDevice(fixed ? 0 : 99));
}

MISTAKE(MissingFunction, .note = "api-error", .says = {"NOT_FOUND"}) {
  Device(1);
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  OK(cuModuleLoadData(&module, Ptx("8.0", "sm_75").c_str()));
  BUG(cuModuleGetFunction(&function, module, fixed ? "Idle" : "idle"));
}

}  // namespace cuvet::scenarios
