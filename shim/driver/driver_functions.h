#ifndef CUVET_SHIM_DRIVER_DRIVER_FUNCTIONS_H_
#define CUVET_SHIM_DRIVER_DRIVER_FUNCTIONS_H_

#include <dlfcn.h>

#include <atomic>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "shim/loader/cuda_api.h"
#include "shim/loader/loader.h"

namespace cuvet {

// libcuda's real functions, which bypass cuvet's hooks. Each is null if libcuda lacks it.
struct DriverFunctions {
  void* driver;

// For a function that cuda.h does not declare, with the signature of `twin`.
#define FUNCTION_AS(name, twin) \
  decltype(&::twin) name = reinterpret_cast<decltype(name)>(RealDlsym(driver, #name))
#define FUNCTION(name) FUNCTION_AS(name, name)
  FUNCTION(cuCtxEnablePeerAccess);
  FUNCTION(cuCtxGetCurrent);
  FUNCTION(cuCtxGetDevice);
  FUNCTION(cuCtxGetFlags);
  FUNCTION(cuCtxGetId);
  FUNCTION(cuCtxGetLimit);
  FUNCTION(cuCtxPopCurrent_v2);
  FUNCTION(cuCtxPushCurrent_v2);
  FUNCTION(cuCtxRecordEvent);
  FUNCTION(cuCtxSynchronize);
  FUNCTION(cuDeviceGetAttribute);
  FUNCTION(cuDeviceGetCount);
  FUNCTION(cuDeviceGetPCIBusId);
  FUNCTION(cuDeviceGetUuid_v2);
  FUNCTION(cuDevicePrimaryCtxGetState);
  FUNCTION(cuDriverGetVersion);
  FUNCTION(cuEventCreate);
  FUNCTION(cuEventDestroy_v2);
  FUNCTION(cuEventQuery);
  FUNCTION(cuEventRecord);
  FUNCTION(cuFuncGetAttribute);
  FUNCTION(cuFuncGetModule);
  FUNCTION(cuFuncGetName);
  FUNCTION(cuFuncGetParamInfo);
  FUNCTION(cuFuncSetAttribute);
  FUNCTION(cuGetErrorName);
  FUNCTION(cuGraphChildGraphNodeGetGraph);
  FUNCTION(cuGraphExecKernelNodeSetParams_v2);
  FUNCTION(cuGraphGetEdges);
  FUNCTION(cuGraphGetEdges_v2);
  FUNCTION(cuGraphGetNodes);
  FUNCTION(cuGraphNodeGetType);
  FUNCTION(cuKernelGetFunction);
  FUNCTION(cuKernelGetLibrary);
  FUNCTION(cuKernelGetName);
  FUNCTION(cuKernelGetParamInfo);
  FUNCTION(cuLaunchCooperativeKernel);
  FUNCTION(cuLaunchKernel);
  FUNCTION(cuLaunchKernelEx);
  FUNCTION(cuLibraryGetModule);
  FUNCTION(cuLinkAddData_v2);
  FUNCTION(cuLinkComplete);
  FUNCTION(cuLinkCreate_v2);
  FUNCTION(cuLinkDestroy);
  FUNCTION(cuLogsDumpToMemory);
  FUNCTION(cuMemAddressFree);
  FUNCTION(cuMemAddressReserve);
  FUNCTION(cuMemAlloc_v2);
  FUNCTION(cuMemCreate);
  FUNCTION(cuMemFreeAsync);
  FUNCTION(cuMemFree_v2);
  FUNCTION(cuMemGetAccess);
  FUNCTION(cuMemGetAllocationGranularity);
  FUNCTION(cuMemGetInfo_v2);
  FUNCTION(cuMemHostAlloc);
  FUNCTION(cuMemHostGetDevicePointer_v2);
  FUNCTION(cuMemHostRegister_v2);
  FUNCTION(cuMemMap);
  FUNCTION(cuMemPoolGetAccess);
  FUNCTION(cuMemPoolSetAccess);
  FUNCTION(cuMemRelease);
  FUNCTION(cuMemSetAccess);
  FUNCTION(cuMemUnmap);
  FUNCTION(cuMemcpy);
  FUNCTION(cuMemcpy2DAsync_v2);
  FUNCTION(cuMemcpy2DUnaligned_v2);
  FUNCTION(cuMemcpy3DAsync_v2);
  FUNCTION(cuMemcpy3D_v2);
  FUNCTION(cuMemcpyAsync);
  FUNCTION(cuMemcpyDtoHAsync_v2);
  FUNCTION(cuMemcpyHtoDAsync_v2);
  FUNCTION(cuModuleGetFunction);
  FUNCTION(cuModuleGetGlobal_v2);
  FUNCTION(cuModuleLoadDataEx);
  FUNCTION(cuModuleUnload);
  FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessor);
  FUNCTION(cuPointerGetAttribute);
  FUNCTION(cuPointerGetAttributes);
  FUNCTION(cuStreamCreate);
  FUNCTION(cuStreamDestroy_v2);
  FUNCTION(cuStreamGetCaptureInfo_v2);
  FUNCTION(cuStreamGetCaptureInfo_v3);
  FUNCTION(cuStreamGetCtx);
  FUNCTION(cuStreamGetCtx_v2);
  FUNCTION(cuStreamGetGreenCtx);
  FUNCTION(cuStreamGetId);
  FUNCTION(cuStreamIsCapturing);
  FUNCTION(cuStreamQuery);
  FUNCTION(cuStreamSynchronize);
  FUNCTION(cuStreamWriteValue32_v2);
  FUNCTION(cuThreadExchangeStreamCaptureMode);
  FUNCTION_AS(cuMemcpy_ptds, cuMemcpy);
  FUNCTION_AS(cuMemcpy2DUnaligned_v2_ptds, cuMemcpy2DUnaligned_v2);
  FUNCTION_AS(cuMemcpy3D_v2_ptds, cuMemcpy3D_v2);
#undef FUNCTION
#undef FUNCTION_AS
};
using F = DriverFunctions;

// The base of each class that calls libcuda for the core. All functions are looked up at the first
// call, so that later calls never wait for the dynamic loader's lock.
class DriverCaller {
 protected:
  // Null while libcuda is not loaded.
  [[gnu::always_inline]] static const F* Get() {
    const F* known = functions_.load(std::memory_order_acquire);
    return known != nullptr ? known : LookUp();
  }

  static CUresult Call(auto member, auto... args) {
    const F* all = Get();
    return all != nullptr && all->*member != nullptr ? (all->*member)(args...)
                                                     : CUDA_ERROR_NOT_SUPPORTED;
  }

  static bool Succeeds(auto member, auto... args) { return Call(member, args...) == CUDA_SUCCESS; }

  // Calls a driver function that returns its result through its first argument.
  template <typename Answer>
  static std::optional<Answer> Ask(auto member, auto... args) {
    Answer answer = {};
    return Succeeds(member, &answer, args...) ? std::optional(answer) : std::nullopt;
  }

  // Runs `work`, which returns a CUresult, with `context` current.
  static CUresult InContext(CUcontext context, auto work) {
    if (const CUresult error = Call(&F::cuCtxPushCurrent_v2, context)) return error;
    const absl::Cleanup restore = [&] { Call(&F::cuCtxPopCurrent_v2, &context); };
    return work();
  }

  // Runs `work` in relaxed capture mode, so that it cannot invalidate a capture on another stream.
  static CUresult Relaxed(auto work) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (const CUresult error = Call(&F::cuThreadExchangeStreamCaptureMode, &mode)) return error;
    const absl::Cleanup restore = [&] { Call(&F::cuThreadExchangeStreamCaptureMode, &mode); };
    return work();
  }

  static CUresult CallRelaxed(auto member, auto... args) {
    return Relaxed([&] { return Call(member, args...); });
  }

  // Resolves a CUkernel to the current context's CUfunction, whose attributes may differ from it.
  static CUfunction InCurrentContext(CUfunction handle) {
    return Ask<CUfunction>(&F::cuKernelGetFunction, reinterpret_cast<CUkernel>(handle))
        .value_or(handle);
  }

  static void RelaxedIn(CUcontext context, auto work) {
    InContext(context, [&] { return Relaxed([&] { return work(), CUDA_SUCCESS; }); });
  }

 private:
  [[gnu::noinline]] static const F* LookUp() {
    if (void* driver = DriverHandle()) {
      const F* found = new F{driver};
      if (const F* none = nullptr; !functions_.compare_exchange_strong(none, found)) delete found;
    }
    dlerror();
    return functions_.load();
  }

  static inline constinit std::atomic<const F*> functions_ = nullptr;
};

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_DRIVER_FUNCTIONS_H_
