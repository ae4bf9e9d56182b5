// A launch's grid, block, cluster and shared memory, through every entry point.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

__global__ void Idle() {}

__global__ void __launch_bounds__(128) Bounded() {}

static const void* IdleSymbol() { return reinterpret_cast<const void*>(Idle); }

static CUfunction IdleFunction() {
  cudaFunction_t function = nullptr;
  OK(cudaGetFuncBySymbol(&function, IdleSymbol()));
  return function;
}

static cudaLaunchAttribute ClusterOf(unsigned blocks) {
  SkipUnless(Attribute(cudaDevAttrClusterLaunch) != 0);
  cudaLaunchAttribute attribute = {.id = cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {blocks, 1, 1};
  return attribute;
}

MISTAKE(EmptyGrid, .error = "launch-invalid-grid", .says = {"Idle", "grid", "0"}) {
  BUG_LAUNCH(Idle<<<fixed ? 1 : 0, 32>>>());
}

MISTAKE(GridTooTall, .error = "launch-invalid-grid", .says = {"65,?536", "65,535"}) {
  BUG(cudaLaunchKernel(IdleSymbol(), dim3(1, fixed ? 65535 : 65536), 1, nullptr, 0, Stream()));
}

MISTAKE(DriverGridTooDeep, .error = "launch-invalid-grid", .says = {"65,?536", "65,535"}) {
  const unsigned depth = fixed ? 65535 : 65536;
  BUG(cuLaunchKernel(IdleFunction(), 1, 1, depth, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}

MISTAKE(CooperativeGridTooLarge, .error = "launch-invalid-grid", .says = {"100,?000"}) {
  const int blocks = fixed ? Attribute(cudaDevAttrMultiProcessorCount) : 100000;
  BUG(cudaLaunchCooperativeKernel(IdleSymbol(), blocks, 256, nullptr, 0, nullptr));
}

MISTAKE(DriverCooperativeGridTooLarge, .error = "launch-invalid-grid", .says = {"100,?000"}) {
  const int blocks = fixed ? Attribute(cudaDevAttrMultiProcessorCount) : 100000;
  BUG(cuLaunchCooperativeKernel(IdleFunction(), blocks, 1, 1, 256, 1, 1, 0, nullptr, nullptr));
}

MISTAKE(BlockTooWide, .error = "launch-invalid-block", .says = {"Idle", "1,?025", "1,?024"}) {
  BUG_LAUNCH(Idle<<<1, fixed ? 1024 : 1025>>>());
}

MISTAKE(BlockOfTooManyThreads, .error = "launch-invalid-block", .says = {"1,056", "1,?024"}) {
  const cudaLaunchConfig_t config = {.gridDim = 1, .blockDim = dim3(32, fixed ? 32 : 33)};
  BUG(cudaLaunchKernelExC(&config, IdleSymbol(), nullptr));
}

MISTAKE(EmptyBlock, .error = "launch-invalid-block", .says = {"block", "0"}) {
  BUG_LAUNCH(Idle<<<1, dim3(32, fixed ? 1 : 0)>>>());
}

MISTAKE(BlockOverLaunchBounds, .error = "launch-invalid-block", .says = {"Bounded", "129", "128"}) {
  BUG_LAUNCH(Bounded<<<1, fixed ? 128 : 129>>>());
}

MISTAKE(KernelHandleBlockTooDeep, .error = "launch-invalid-block", .says = {"Idle", "65", "64"}) {
  cudaKernel_t kernel = nullptr;
  OK(cudaGetKernel(&kernel, IdleSymbol()));
  const CUlaunchConfig config = {1, 1, 1, 1, 1, fixed ? 64u : 65u};
  BUG(cuLaunchKernelEx(&config, reinterpret_cast<CUfunction>(kernel), nullptr, nullptr));
}

MISTAKE(GridNotWholeClusters, .error = "launch-invalid-cluster", .says = {"cluster", "7", "2"}) {
  cudaLaunchAttribute cluster = ClusterOf(2);
  const cudaLaunchConfig_t config = {
      .gridDim = fixed ? 8 : 7, .blockDim = 32, .attrs = &cluster, .numAttrs = 1};
  BUG(cudaLaunchKernelExC(&config, IdleSymbol(), nullptr));
}

MISTAKE(ClusterTooLarge, .error = "launch-invalid-cluster", .says = {"cluster", "32", "8"}) {
  cudaLaunchAttribute cluster = ClusterOf(fixed ? 8 : 32);
  const cudaLaunchConfig_t config = {
      .gridDim = 32, .blockDim = 32, .attrs = &cluster, .numAttrs = 1};
  BUG(cudaLaunchKernelExC(&config, IdleSymbol(), nullptr));
}

MISTAKE(SharedMemoryOverDefault, .error = "launch-shared-memory", .says = {"49,153", "49,152"}) {
  BUG_LAUNCH(Idle<<<1, 32, fixed ? 49152 : 49153>>>());
}

__global__ void OptedIn() {}

// The limit changes between two launches, so a remembered one would be wrong.
MISTAKE(SharedMemoryWithoutOptIn, .error = "launch-shared-memory",
        .says = {"65,536", "MaxDynamicSharedMemorySize|MAX_DYNAMIC_SHARED"}) {
  OK_LAUNCH(OptedIn<<<1, 32, 1024>>>());
  if (fixed) OK(cudaFuncSetAttribute(OptedIn, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
  BUG_LAUNCH(OptedIn<<<1, 32, 65536>>>());
}

MISTAKE(DriverSharedMemoryOverDevice, .error = "launch-shared-memory", .says = {"1,048,576"}) {
  const unsigned bytes = fixed ? 1024 : 1 << 20;
  BUG(cuLaunchKernel(IdleFunction(), 1, 1, 1, 32, 1, 1, bytes, nullptr, nullptr, nullptr));
}

}  // namespace cuvet::scenarios
