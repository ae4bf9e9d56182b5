// The driver functions that the kernel library and its Python module call.
#ifndef CUVET_CORE_KERNELS_DRIVER_H_
#define CUVET_CORE_KERNELS_DRIVER_H_

#include <cuda.h>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace cuvet::kernels {

// cuda.h renames some of these to their current versions, all of which driver 525 has.
// clang-format off
#define CUVET_DRIVER_FUNCTIONS(X) \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPopCurrent) X(cuCtxPushCurrent) \
  X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDeviceGetCount) X(cuDevicePrimaryCtxRetain) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuGetErrorName) X(cuInit) \
  X(cuLaunchKernel) X(cuModuleGetFunction) X(cuModuleLoadData) \
  X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) X(cuMemPoolCreate) X(cuMemPoolSetAttribute) \
  X(cuMemcpy2DAsync) X(cuMemcpyAsync) X(cuMemcpyPeerAsync) X(cuPointerGetAttributes) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamGetCtx) X(cuStreamIsCapturing) \
  X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuThreadExchangeStreamCaptureMode)
// clang-format on

// A table of the driver functions listed above, each looked up through `find`.
class Driver {
 public:
  explicit Driver(absl::FunctionRef<void*(const char*)> find);

  // An error if any function is missing, in which case none of them may be called.
  const absl::Status& completeness() const { return completeness_; }
  absl::Status ToStatus(const char* function, CUresult result) const;

#define CUVET_MEMBER(name) decltype(&::name) name = nullptr;
  CUVET_DRIVER_FUNCTIONS(CUVET_MEMBER)
#undef CUVET_MEMBER

 private:
  absl::Status completeness_;
};

#define CUVET_CALL(driver, function, ...) \
  (driver).ToStatus(#function, (driver).function(__VA_ARGS__))

// Makes a context current until the end of the scope.
class ContextScope {
 public:
  ContextScope(const Driver& driver, CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ~ContextScope();

  // An error if the context could not be made current.
  absl::Status status() const { return driver_.ToStatus("cuCtxPushCurrent", result_); }

 private:
  const Driver& driver_;
  CUresult result_ = CUDA_SUCCESS;
  bool has_pushed_ = false;
};

struct StreamInContext {
  CUstream stream = nullptr;
  CUcontext context = nullptr;
};

// Makes `then` wait for the work that `first` has so far.
absl::Status OrderStreams(const Driver& driver, const StreamInContext& first,
                          const StreamInContext& then);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DRIVER_H_
