// Kernel handles, launch limits and faults.

#include "tests/conformance/fixture.h"
#include "tests/conformance/kernels.h"

namespace conformance {
namespace {

constexpr int kSharedLimit = 48 << 10;
constexpr int kSharedOptInLimit = 227 << 10;

constexpr char kPtx[] = R"(
.version 8.0
.target sm_90
.address_size 64
.global .align 4 .u32 answer = 42;
.visible .entry mixed(.param .u8 a, .param .align 16 .b8 b[32], .param .u32 c) { ret; }
.visible .entry exact_block() .reqntid 32, 2 { ret; }
.visible .entry clustered() .explicitcluster .reqnctapercluster 2, 1, 1 { ret; }
)";

class LaunchTest : public CudaTest {
 protected:
  static cudaError_t Launch(dim3 grid, dim3 block, size_t shared_bytes = 0) {
    return cudaLaunchKernel(EmptyKernel(), grid, block, nullptr, shared_bytes, nullptr);
  }

  static CUresult DriverLaunch(CUfunction function, unsigned grid, dim3 block,
                               void** array = nullptr, void** extra = nullptr) {
    return cuLaunchKernel(function, grid, 1, 1, block.x, block.y, block.z, 0, nullptr, array,
                          extra);
  }

  static cudaError_t LaunchClusters(unsigned grid, unsigned cluster) {
    cudaLaunchAttribute attribute = {.id = cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {cluster, 1, 1};
    const cudaLaunchConfig_t config = {
        .gridDim = grid, .blockDim = 1, .attrs = &attribute, .numAttrs = 1};
    return cudaLaunchKernelExC(&config, EmptyKernel(), nullptr);
  }

  static CUfunction FunctionFromPtx(const char* name) {
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    EXPECT_OK(cuModuleLoadData(&module, kPtx));
    EXPECT_OK(cuModuleGetFunction(&function, module, name));
    return function;
  }

  static CUkernel KernelOf(const void* stub) {
    CUkernel kernel = nullptr;
    EXPECT_OK(cudaGetKernel(&kernel, stub));
    return kernel;
  }

  static CUfunction FunctionOf(const void* stub) {
    CUfunction function = nullptr;
    EXPECT_OK(cuKernelGetFunction(&function, KernelOf(stub)));
    return function;
  }

  static int Attribute(CUfunction function, CUfunction_attribute attribute) {
    int value = -1;
    EXPECT_OK(cuFuncGetAttribute(&value, attribute, function));
    return value;
  }

  static int Attribute(CUkernel kernel, CUfunction_attribute attribute) {
    int value = -1;
    EXPECT_OK(cuKernelGetAttribute(&value, attribute, kernel, 0));
    return value;
  }
};

TEST_F(LaunchTest, GridLimits) {
  EXPECT_OK(Launch({1, 65535, 1}, 1));
  EXPECT_EQ(Launch(0, 1), cudaErrorInvalidValue);
  EXPECT_EQ(Launch({1, 65536, 1}, 1), cudaErrorInvalidValue);
  EXPECT_EQ(Launch({1, 1, 65536}, 1), cudaErrorInvalidValue);
  EXPECT_EQ(Launch(1u << 31, 1), cudaErrorInvalidValue);
}

TEST_F(LaunchTest, BlockLimits) {
  EXPECT_OK(Launch(1, {16, 1, 64}));
  EXPECT_EQ(Launch(1, 0), cudaErrorInvalidValue);
  EXPECT_EQ(Launch(1, 1025), cudaErrorInvalidValue);
  EXPECT_EQ(Launch(1, {64, 48}), cudaErrorInvalidValue);
  EXPECT_EQ(Launch(1, {1, 1, 65}), cudaErrorInvalidValue);
}

TEST_F(LaunchTest, KernelsOwnBlockLimits) {
  void* out = DeviceMemory(4);
  void* arguments[] = {&out};
  CUfunction bounded = FunctionOf(BoundedKernel());
  EXPECT_EQ(Attribute(bounded, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), kBoundedThreads);
  EXPECT_OK(DriverLaunch(bounded, 1, kBoundedThreads, arguments));
  EXPECT_OK(DriverLaunch(bounded, 1, {1, kBoundedThreads}, arguments));
  EXPECT_EQ(DriverLaunch(bounded, 1, kBoundedThreads + 1, arguments), CUDA_ERROR_INVALID_VALUE);

  CUfunction exact = FunctionFromPtx("exact_block");
  EXPECT_EQ(Attribute(exact, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 1024);
  EXPECT_OK(DriverLaunch(exact, 1, {32, 2}));
  EXPECT_EQ(DriverLaunch(exact, 1, 32), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(LaunchTest, SharedMemoryOptIn) {
  constexpr auto kLimit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  EXPECT_OK(Launch(1, 1, kSharedLimit));
  EXPECT_EQ(Launch(1, 1, kSharedLimit + 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(EmptyKernel(), kLimit, kSharedOptInLimit + 1),
            cudaErrorInvalidValue);
  EXPECT_OK(cudaFuncSetAttribute(EmptyKernel(), kLimit, kSharedOptInLimit));
  EXPECT_OK(Launch(1, 1, kSharedOptInLimit));
  EXPECT_OK(cudaFuncSetAttribute(EmptyKernel(), kLimit, 1024));
  EXPECT_EQ(Launch(1, 1, 1025), cudaErrorInvalidValue);
  EXPECT_OK(cudaFuncSetAttribute(EmptyKernel(), kLimit, kSharedLimit));
}

TEST_F(LaunchTest, StaticSharedMemoryCounts) {
  CUfunction bounded = FunctionOf(BoundedKernel());
  EXPECT_EQ(Attribute(bounded, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES), kBoundedSharedBytes);
  EXPECT_EQ(Attribute(bounded, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
            kSharedLimit - kBoundedSharedBytes);
}

TEST_F(LaunchTest, FunctionSettingsOverrideKernelSettings) {
  constexpr auto kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUkernel kernel = KernelOf(StoreKernel());
  CUfunction function = FunctionOf(StoreKernel());
  EXPECT_OK(cuKernelSetAttribute(kLimit, 50000, kernel, 0));
  EXPECT_EQ(Attribute(function, kLimit), 50000);
  EXPECT_OK(cuFuncSetAttribute(function, kLimit, 60000));
  EXPECT_EQ(Attribute(kernel, kLimit), 50000);
  EXPECT_OK(
      cudaFuncSetAttribute(StoreKernel(), cudaFuncAttributeMaxDynamicSharedMemorySize, 70000));
  EXPECT_EQ(Attribute(function, kLimit), 60000);
  EXPECT_EQ(Attribute(kernel, kLimit), 70000);
}

TEST_F(LaunchTest, Clusters) {
  EXPECT_OK(LaunchClusters(16, 8));
  EXPECT_EQ(LaunchClusters(9, 2), cudaErrorInvalidClusterSize);
  EXPECT_EQ(LaunchClusters(16, 16), cudaErrorInvalidClusterSize);
  EXPECT_OK(cudaFuncSetAttribute(EmptyKernel(), cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  EXPECT_OK(LaunchClusters(16, 16));
  EXPECT_EQ(LaunchClusters(32, 32), cudaErrorInvalidClusterSize);

  CUfunction clustered = FunctionFromPtx("clustered");
  EXPECT_EQ(Attribute(clustered, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH), 2);
  EXPECT_OK(DriverLaunch(clustered, 4, 1));
  EXPECT_EQ(DriverLaunch(clustered, 3, 1), CUDA_ERROR_INVALID_CLUSTER_SIZE);
}

TEST_F(LaunchTest, CooperativeGridMustBeResident) {
  int multiprocessors = 0;
  EXPECT_OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  const auto launch = [](unsigned grid) {
    return cudaLaunchCooperativeKernel(EmptyKernel(), grid, 1024, nullptr, 0, nullptr);
  };
  EXPECT_OK(launch(2 * multiprocessors));
  EXPECT_EQ(launch(2 * multiprocessors + 1), cudaErrorCooperativeLaunchTooLarge);
}

TEST_F(LaunchTest, Arguments) {
  struct {
    char value;
    void* out;
  } packed = {7, DeviceMemory(4)};
  size_t size = sizeof(packed);
  void* array[] = {&packed.value, &packed.out};
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  CUfunction store = FunctionOf(StoreKernel());
  EXPECT_OK(DriverLaunch(store, 1, 1, array));
  EXPECT_OK(DriverLaunch(store, 1, 1, nullptr, extra));
  EXPECT_OK(DriverLaunch(reinterpret_cast<CUfunction>(KernelOf(StoreKernel())), 1, 1, array));
  EXPECT_EQ(DriverLaunch(store, 1, 1, array, extra), CUDA_ERROR_INVALID_VALUE);
  EXPECT_IN_CHILD(EXPECT_EQ(DriverLaunch(store, 1, 1), CUDA_ERROR_INVALID_VALUE));
  EXPECT_IN_CHILD(EXPECT_EQ(DriverLaunch(CUfunction{}, 1, 1), CUDA_ERROR_INVALID_HANDLE));
}

TEST_F(LaunchTest, NamesAndParameters) {
  const char* name = "";
  size_t offset = 0;
  size_t size = 0;
  EXPECT_OK(cuKernelGetName(&name, KernelOf(StoreKernel())));
  EXPECT_STREQ(name, "_ZN11conformance5StoreEcPi");
  EXPECT_OK(cuKernelGetParamInfo(KernelOf(StoreKernel()), 1, &offset, &size));
  EXPECT_EQ(offset, 8u);

  CUfunction mixed = FunctionFromPtx("mixed");
  EXPECT_OK(cuFuncGetName(&name, mixed));
  EXPECT_STREQ(name, "mixed");
  EXPECT_OK(cuFuncGetParamInfo(mixed, 1, &offset, &size));
  EXPECT_EQ(offset, 16u);
  EXPECT_EQ(size, 32u);
  EXPECT_EQ(cuFuncGetParamInfo(mixed, 3, &offset, &size), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(LaunchTest, QueriesRefuseTheOtherKindOfHandle) {
  const auto kernel = reinterpret_cast<CUfunction>(KernelOf(StoreKernel()));
  const auto function = reinterpret_cast<CUkernel>(FunctionOf(StoreKernel()));
  const char* name = nullptr;
  size_t size = 0;
  int value = 0;
  CUfunction found = nullptr;
  EXPECT_IN_CHILD({
    EXPECT_EQ(cuFuncGetName(&name, kernel), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuFuncGetParamInfo(kernel, 0, &size, &size), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel),
              CUDA_ERROR_INVALID_HANDLE);
  });
  EXPECT_IN_CHILD({
    EXPECT_EQ(cuKernelGetName(&name, function), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuKernelGetParamInfo(function, 0, &size, &size), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, function, 0),
              CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuKernelGetFunction(&found, function), CUDA_ERROR_INVALID_HANDLE);
  });
}

TEST_F(LaunchTest, Libraries) {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUdeviceptr answer = 0;
  size_t size = 0;
  EXPECT_OK(cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  EXPECT_EQ(cuLibraryGetKernel(&kernel, library, "absent"), CUDA_ERROR_NOT_FOUND);
  EXPECT_OK(cuLibraryGetGlobal(&answer, &size, library, "answer"));
  EXPECT_EQ(size, 4u);
  EXPECT_EQ(ReadByte(reinterpret_cast<void*>(answer)), 42);
  EXPECT_OK(cuLibraryUnload(library));
  CUmodule module = nullptr;
  EXPECT_EQ(cuModuleLoadData(&module, "This text is neither PTX nor a binary."),
            CUDA_ERROR_INVALID_IMAGE);
}

TEST_F(LaunchTest, KernelsReachEveryKindOfMemory) {
  const TwoMappings memory;
  EXPECT_OK(cudaHostRegister(PageableMemory(), kPage, 0));
  for (char* pointer : {DeviceMemory(4), ManagedMemory(4), PinnedMemory(4), PoolMemory(4),
                        PageableMemory(), memory.pointer()}) {
    LaunchStore(reinterpret_cast<int*>(pointer));
  }
  EXPECT_OK(cudaGetLastError());
}

void ExpectFaultOnStoreTo(char* pointer) {
  LaunchStore(reinterpret_cast<int*>(pointer));
  EXPECT_OK(cudaGetLastError());
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

TEST_F(LaunchTest, Faults) {
  FunctionOf(StoreKernel());  // Loaded later, the module might take the freed address.
  EXPECT_IN_CHILD(ExpectFaultOnStoreTo(nullptr));
  EXPECT_IN_CHILD(ExpectFaultOnStoreTo(PageableMemory()));
  EXPECT_IN_CHILD(ExpectFaultOnStoreTo(FreedMemory(2 * kChunk)));
  EXPECT_IN_CHILD(ExpectFaultOnStoreTo((new TwoMappings)->pointer() + 2 * kChunk));
  EXPECT_IN_CHILD(ExpectFaultOnStoreTo((new TwoMappings(/*grant_access=*/false))->pointer()));
  EXPECT_IN_CHILD({
    LaunchStoreVector(DeviceMemory(64) + 8);
    EXPECT_EQ(cudaStreamSynchronize(nullptr), cudaErrorMisalignedAddress);
  });
}

void ExpectFaultToLast() {
  char* device = DeviceMemory(4);
  CUkernel kernel = nullptr;
  EXPECT_OK(cudaGetKernel(&kernel, StoreKernel()));
  ExpectFaultOnStoreTo(nullptr);
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  EXPECT_OK(cudaGetLastError());

  void* pointer = nullptr;
  EXPECT_EQ(cudaMalloc(&pointer, 4), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaMemset(device, 0, 4), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaFree(device), cudaErrorIllegalAddress);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  CUstreamCaptureStatus status;
  EXPECT_EQ(cuStreamIsCapturing(nullptr, &status), CUDA_ERROR_ILLEGAL_ADDRESS);

  // What a report about the fault may still ask.
  CUdevice ordinal = -1;
  unsigned type = 0;
  const char* name = nullptr;
  EXPECT_OK(cuCtxGetDevice(&ordinal));
  EXPECT_OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, Address(device)));
  EXPECT_OK(cuKernelGetName(&name, kernel));

  // Whether the device can be used again after this depends on the machine.
  EXPECT_OK(cudaDeviceReset());
}

TEST_F(LaunchTest, FaultsAreSticky) { EXPECT_IN_CHILD(ExpectFaultToLast()); }

}  // namespace
}  // namespace conformance
