// Launching kernels, and their attributes.

#include <algorithm>
#include <climits>
#include <iterator>

#include "tests/fake_cuda/runtime/driver.h"
#include "tests/fake_cuda/runtime/registry.h"

namespace fake_cuda::runtime {
namespace {

// A stack, since the arguments of one <<<>>> may launch another.
struct Configuration {
  uint3 grid;
  uint3 block;
  size_t shared_bytes;
  cudaStream_t stream;
};
thread_local Configuration configurations[16];
thread_local size_t configuration_count = 0;

// From runtime 12 on, what is not a registered stub is taken for a cudaKernel_t.
cudaError_t FindHandle(const void* kernel, CUfunction& handle) {
  const cudaError_t error = FindKernel(kernel, handle);
  if (error != cudaErrorInvalidDeviceFunction || kernel == nullptr || !UsesLibraries())
    return error;
  handle = static_cast<CUfunction>(const_cast<void*>(kernel));
  return cudaSuccess;
}

unsigned Narrow(size_t shared_bytes) { return std::min<size_t>(shared_bytes, UINT_MAX); }

// Before CUDA 13 the runtime rejects a bad grid or block itself, and the driver never sees it.
cudaError_t CheckConfiguration(dim3 grid, dim3 block) {
  if (kRuntimeVersion >= 13000) return cudaSuccess;
  const size_t threads = size_t{block.x} * block.y * block.z;
  const bool bad_block = threads == 0 || threads > 1024 || block.z > 64;
  const bool bad_grid = std::min({grid.x, grid.y, grid.z}) == 0 || grid.x > INT_MAX ||
                        std::max(grid.y, grid.z) > 65535;
  return bad_block || bad_grid ? cudaErrorInvalidConfiguration : cudaSuccess;
}

cudaError_t Launch(CUfunction handle, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                   cudaStream_t stream) {
  if (cudaError_t error = CheckConfiguration(grid, block)) return error;
  return Status(Cu().LaunchKernel(handle, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                  Narrow(shared_bytes), stream, arguments, nullptr));
}

}  // namespace

unsigned PushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  if (configuration_count == std::size(configurations)) return 1;
  configurations[configuration_count++] = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t PopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                 cudaStream_t* stream) {
  if (configuration_count == 0) return cudaErrorMissingConfiguration;
  const Configuration& top = configurations[--configuration_count];
  *grid = top.grid;
  *block = top.block;
  *shared_bytes = top.shared_bytes;
  *stream = top.stream;
  return cudaSuccess;
}

cudaError_t LaunchKernelHandle(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  if (kernel == nullptr) return cudaErrorInvalidDeviceFunction;
  return Launch(reinterpret_cast<CUfunction>(kernel), grid, block, arguments, shared_bytes, stream);
}

cudaError_t LaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                         size_t shared_bytes, cudaStream_t stream) {
  CUfunction handle = nullptr;
  if (cudaError_t error = FindHandle(kernel, handle)) return error;
  return Launch(handle, grid, block, arguments, shared_bytes, stream);
}

cudaError_t LaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                    size_t shared_bytes, cudaStream_t stream) {
  CUfunction handle = nullptr;
  if (cudaError_t error = FindHandle(kernel, handle)) return error;
  if (cudaError_t error = CheckConfiguration(grid, block)) return error;
  return Status(Cu().LaunchCooperativeKernel(handle, grid.x, grid.y, grid.z, block.x, block.y,
                                             block.z, Narrow(shared_bytes), stream, arguments));
}

cudaError_t LaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                            void** arguments) {
  if (config == nullptr) return cudaErrorInvalidValue;
  CUfunction handle = nullptr;
  if (cudaError_t error = FindHandle(kernel, handle)) return error;
  const dim3 grid = config->gridDim;
  const dim3 block = config->blockDim;
  if (cudaError_t error = CheckConfiguration(grid, block)) return error;
  const CUlaunchConfig translated = {grid.x,
                                     grid.y,
                                     grid.z,
                                     block.x,
                                     block.y,
                                     block.z,
                                     Narrow(config->dynamicSmemBytes),
                                     config->stream,
                                     As<CUlaunchAttribute>(config->attrs),
                                     config->numAttrs};
  return Status(Cu().LaunchKernelEx(&translated, handle, arguments, nullptr));
}

cudaError_t GetKernel(cudaKernel_t* kernel, const void* stub) {
  if (kernel == nullptr) return cudaErrorInvalidValue;
  CUfunction handle = nullptr;
  if (cudaError_t error = FindKernel(stub, handle)) return error;
  *kernel = reinterpret_cast<cudaKernel_t>(handle);
  return cudaSuccess;
}

cudaError_t GetFuncBySymbol(cudaFunction_t* function, const void* kernel) {
  if (function == nullptr) return cudaErrorInvalidValue;
  if (cudaError_t error = FindHandle(kernel, *function)) return error;
  if (!UsesLibraries()) return cudaSuccess;
  return Status(Cu().KernelGetFunction(function, reinterpret_cast<CUkernel>(*function)));
}

// Where there is a kernel, the setting goes to it, so one made on its function still wins.
cudaError_t FuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  CUfunction handle = nullptr;
  if (cudaError_t error = FindHandle(kernel, handle)) return error;
  const auto name = static_cast<CUfunction_attribute>(attribute);
  if (!UsesLibraries()) return Status(Cu().FuncSetAttribute(handle, name, value));
  CUdevice device = 0;
  if (CUresult error = Cu().CtxGetDevice(&device)) return Status(error);
  return Status(Cu().KernelSetAttribute(name, value, reinterpret_cast<CUkernel>(handle), device));
}

// Fills in only the fields that every runtime's struct has.
cudaError_t FuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  if (attributes == nullptr) return cudaErrorInvalidValue;
  CUfunction function = nullptr;
  if (cudaError_t error = GetFuncBySymbol(&function, kernel)) return error;
  const auto get = [function](CUfunction_attribute attribute) {
    int value = 0;
    Cu().FuncGetAttribute(&value, attribute, function);
    return value;
  };
  attributes->sharedSizeBytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  attributes->constSizeBytes = get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
  attributes->localSizeBytes = get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  attributes->maxThreadsPerBlock = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  attributes->numRegs = get(CU_FUNC_ATTRIBUTE_NUM_REGS);
  attributes->ptxVersion = get(CU_FUNC_ATTRIBUTE_PTX_VERSION);
  attributes->binaryVersion = get(CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  attributes->cacheModeCA = get(CU_FUNC_ATTRIBUTE_CACHE_MODE_CA);
  attributes->maxDynamicSharedSizeBytes = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  attributes->preferredShmemCarveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  return cudaSuccess;
}

}  // namespace fake_cuda::runtime
