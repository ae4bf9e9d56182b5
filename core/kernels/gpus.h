// The driver functions that the kernel library calls, and its per-context state.
#ifndef CUVET_CORE_KERNELS_GPUS_H_
#define CUVET_CORE_KERNELS_GPUS_H_

#include <cuda.h>

#include <map>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace cuvet::kernels {

// cuda.h renames some of these to their current versions, all of which driver 525 has.
// clang-format off
#define CUVET_DRIVER_FUNCTIONS(X) \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPopCurrent) X(cuCtxPushCurrent) \
  X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuGetErrorName) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) \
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

 private:
  const Driver& driver_;
  bool has_pushed_ = false;
};

// The kernels loaded into one context. Destroying the context frees their module.
struct Gpu {
  CUdevice device = 0;
  int multiprocessors = 0;
  absl::flat_hash_map<std::string, CUfunction> kernels;
};

// Holds each context's kernels and each device's scratch pool, both created on first use.
class Gpus {
 public:
  Gpus(absl::FunctionRef<void*(const char*)> find, const void* image)
      : driver_(find), image_(image) {}

  const Driver& driver() const { return driver_; }

  // Returns the context's kernels, loading them on the first call.
  absl::StatusOr<const Gpu*> Of(CUcontext context);

  // The device's scratch pool. It is private, so the program's pools and limits are unaffected.
  absl::StatusOr<CUmemoryPool> PoolOf(CUdevice device);

 private:
  struct Entry {
    std::mutex loading;
    std::optional<Gpu> gpu;
  };

  const Driver driver_;
  const void* const image_;
  std::mutex mutex_;
  // Keyed by context id, since a primary context keeps its handle through a reset.
  std::map<unsigned long long, Entry> entries_;
  std::map<CUdevice, CUmemoryPool> pools_;  // Pools outlive contexts.
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_GPUS_H_
