// Kernel launches. Without an interpreter, a kernel from PTX computes nothing: it only tries each
// pointer that it would use.

#include <cxxabi.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "tests/fake_cuda/driver/address_space.h"
#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/graphs.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/interpreter.h"
#include "tests/fake_cuda/driver/log.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/memory.h"
#include "tests/fake_cuda/driver/modules.h"
#include "tests/fake_cuda/driver/streams.h"

namespace fake_cuda::driver {
namespace {

constexpr Dimensions kMaxGrid = {kMaxGridWidth, kMaxGridHeight, kMaxGridHeight};
constexpr Dimensions kMaxBlock = {kMaxThreadsPerBlock, kMaxThreadsPerBlock, kMaxBlockDepth};
constexpr size_t kMaxPortableCluster = 8;
constexpr size_t kMaxCluster = 16;
constexpr size_t kWarpSize = 32;

using Arguments = std::vector<std::byte>;

struct Shape {
  Dimensions grid;
  Dimensions block;
  unsigned shared_bytes;
  bool cooperative = false;
  Dimensions cluster = {};
};

bool Within(const Dimensions& dimensions, const Dimensions& limits) {
  for (size_t i = 0; i < dimensions.size(); ++i) {
    if (dimensions[i] == 0 || dimensions[i] > limits[i]) return false;
  }
  return true;
}

size_t Attribute(const CUfunc_st& function, int attribute) {
  return FunctionAttribute(function, static_cast<CUfunction_attribute>(attribute));
}

CUresult CheckCluster(const CUfunc_st& function, const Shape& shape) {
  Dimensions required;
  for (int i = 0; i < 3; ++i)
    required[i] = Attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + i);
  const Dimensions& cluster = shape.cluster != Dimensions{} ? shape.cluster : required;
  if (cluster == Dimensions{}) return CUDA_SUCCESS;
  const bool large = Attribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0;
  bool valid = Within(cluster, shape.grid) && (Volume(required) == 0 || cluster == required) &&
               Volume(cluster) <= (large ? kMaxCluster : kMaxPortableCluster);
  for (int i = 0; i < 3; ++i) valid = valid && shape.grid[i] % cluster[i] == 0;
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

size_t ResidentBlocks(const Shape& shape) {
  const size_t by_threads = kMaxThreadsPerMultiprocessor / RoundUp(Volume(shape.block), kWarpSize);
  return kMultiprocessors * std::min<size_t>(by_threads, kMaxBlocksPerMultiprocessor);
}

CUresult CheckShape(const CUfunc_st& function, const Shape& shape) {
  const Dimensions& required = function.code->required_block;
  if (!Within(shape.grid, kMaxGrid)) return Fail(CUDA_ERROR_INVALID_VALUE, "The grid is invalid");
  if (!Within(shape.block, kMaxBlock) || (Volume(required) != 0 && shape.block != required) ||
      Volume(shape.block) > Attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "The block is invalid for this kernel");
  }
  if (shape.shared_bytes > Attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "The dynamic shared memory exceeds the kernel's limit");
  }
  if (shape.cooperative && Volume(shape.grid) > ResidentBlocks(shape)) {
    return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  }
  return CheckCluster(function, shape);
}

CUresult ReadPackedArguments(void** extra, Arguments& arguments) {
  const std::byte* buffer = nullptr;
  const size_t* size = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = static_cast<const std::byte*>(extra[1]);
    } else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      size = static_cast<const size_t*>(extra[1]);
    } else {
      return CUDA_ERROR_INVALID_VALUE;
    }
  }
  if (arguments.empty()) return CUDA_SUCCESS;
  if (buffer == nullptr || size == nullptr) return CUDA_ERROR_INVALID_VALUE;
  std::copy_n(buffer, std::min(*size, arguments.size()), arguments.begin());
  return CUDA_SUCCESS;
}

CUresult ReadArguments(const KernelCode& code, void** array, void** extra, Arguments& arguments) {
  arguments.resize(code.argument_bytes());
  if (extra != nullptr) {
    return array == nullptr ? ReadPackedArguments(extra, arguments) : CUDA_ERROR_INVALID_VALUE;
  }
  for (const auto& [offset, size] : code.parameters) {
    if (array == nullptr || *array == nullptr) return CUDA_ERROR_INVALID_VALUE;
    std::memcpy(&arguments[offset], *array++, size);
  }
  return CUDA_SUCCESS;
}

Window Reach(void* context, uint64_t address) {
  const Allocation* allocation = FindAllocation(address);
  if (allocation == nullptr || !CanReach(static_cast<CUcontext>(context), address)) return {};
  return {allocation->start, allocation->end(), allocation->bytes};
}

decltype(&FakeCudaInterpret) LoadInterpreter() {
  const char* path = std::getenv("FAKE_CUDA_INTERPRETER");
  void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (library == nullptr) return nullptr;
  return reinterpret_cast<decltype(&FakeCudaInterpret)>(dlsym(library, "FakeCudaInterpret"));
}

CUresult Execute(const KernelCode& code, const Shape& shape, const Arguments& arguments,
                 CUcontext context) {
  if (static const auto interpret = LoadInterpreter();
      interpret != nullptr && code.ptx != nullptr) {
    const InterpretedLaunch launch = {
        code.ptx->c_str(),  code.name.c_str(), shape.grid, shape.block,
        shape.shared_bytes, arguments.data(),  context,    Reach};
    return static_cast<CUresult>(interpret(&launch));
  }
  if (code.on_host != nullptr &&
      !code.on_host->run({arguments.data(), shape.grid[0], shape.shared_bytes, context, Reach})) {
    return CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  for (const auto& [offset, alignment] : code.dereferences) {
    CUdeviceptr address = 0;
    std::memcpy(&address, &arguments[offset], sizeof(address));
    if (!CanReach(context, address)) return CUDA_ERROR_ILLEGAL_ADDRESS;
    if (address % alignment != 0) return CUDA_ERROR_MISALIGNED_ADDRESS;
  }
  context->is_sleeping |= code.sleeps;
  return code.on_host == nullptr ? code.ends_with : CUDA_SUCCESS;
}

void Print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
}

// In pieces, as the driver does. The fake blames the last thread, and makes the rest up.
void PrintAssertion(const KernelCode& code, const Shape& shape) {
  char* function = abi::__cxa_demangle(code.name.c_str(), nullptr, nullptr, nullptr);
  Print("fake.cu:7: void %s", function != nullptr ? function : code.name.c_str());
  std::free(function);
  Print(": block: [%u,0,0], thread: [%u,0,0]", shape.grid[0] - 1, shape.block[0] - 1);
  Print(" Assertion `%s` failed.\n", "false");
}

CUresult Run(const KernelCode& code, const Shape& shape, const Arguments& arguments,
             CUcontext context) {
  const CUresult error = Execute(code, shape, arguments, context);
  if (error == CUDA_SUCCESS) return error;
  if (GetMachine().hardware_error != 0) return static_cast<CUresult>(GetMachine().hardware_error);
  if (error == CUDA_ERROR_ASSERT) PrintAssertion(code, shape);
  return error;
}

// The handle may be a CUkernel in disguise.
CUresult ResolveFunction(CUfunction& function) {
  if (Handles<CUfunc_st>::Has(function)) return CUDA_SUCCESS;
  return KernelGetFunction(&function, reinterpret_cast<CUkernel>(function));
}

CUresult MakeLaunch(const CUfunc_st& function, const Shape& shape, void** array, void** extra,
                    Work& work) {
  if (CUresult error = CheckShape(function, shape)) return error;
  Arguments arguments;
  if (CUresult error = ReadArguments(*function.code, array, extra, arguments)) return error;
  work = [code = function.code, shape, arguments = std::move(arguments),
          context = function.context](CUcontext) { return Run(*code, shape, arguments, context); };
  return CUDA_SUCCESS;
}

CUresult Launch(CUfunction function, const Shape& shape, CUstream stream, void** array,
                void** extra) {
  if (CUresult error = ResolveFunction(function)) return error;
  Queue queue;
  if (CUresult error = OpenQueue(stream, queue)) return error;
  if (queue.context != function->context) return CUDA_ERROR_INVALID_HANDLE;
  Work work;
  if (CUresult error = MakeLaunch(*function, shape, array, extra, work)) return error;
  Submit(queue, CU_GRAPH_NODE_TYPE_KERNEL, std::move(work));
  return GetMachine().launches_block && !queue.capturing() ? WaitFor(queue.context) : CUDA_SUCCESS;
}

}  // namespace

CUresult KernelWork(const CUDA_KERNEL_NODE_PARAMS& p, Work& work) {
  CUfunction function = p.func != nullptr ? p.func : reinterpret_cast<CUfunction>(p.kern);
  if (CUresult error = ResolveFunction(function)) return error;
  const Shape shape = {{p.gridDimX, p.gridDimY, p.gridDimZ},
                       {p.blockDimX, p.blockDimY, p.blockDimZ},
                       p.sharedMemBytes};
  return MakeLaunch(*function, shape, p.kernelParams, p.extra, work);
}

CUresult LaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      CUstream stream, void** arguments, void** extra) {
  if (GetMachine().no_work) {
    if (Queue queue; FindQueue(stream, queue) == CUDA_SUCCESS) {
      NumberWork(*queue.context->channels, queue.state(), /*starts=*/true, /*is_launch=*/true);
    }
    return CUDA_SUCCESS;
  }
  const Shape shape = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
  return Launch(function, shape, stream, arguments, extra);
}

CUresult LaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, CUstream stream,
                                 void** arguments) {
  const Shape shape = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, true};
  return Launch(function, shape, stream, arguments, nullptr);
}

CUresult LaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                        void** extra) {
  if (config == nullptr || (config->numAttrs != 0 && config->attrs == nullptr)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  Shape shape = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                 {config->blockDimX, config->blockDimY, config->blockDimZ},
                 config->sharedMemBytes};
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const CUlaunchAttributeValue& value = config->attrs[i].value;
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    } else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      shape.cooperative = value.cooperative != 0;
    }
  }
  return Launch(function, shape, config->hStream, arguments, extra);
}

}  // namespace fake_cuda::driver
