// The driver, and what the kernels keep in each context.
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

class Driver {
 public:
  explicit Driver(absl::FunctionRef<void*(const char*)> find);

  // Not OK if a function is missing, and then none may be called.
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

// Makes a context current for a while.
class ContextScope {
 public:
  ContextScope(const Driver& driver, CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ~ContextScope();

 private:
  const Driver& driver_;
  bool has_pushed_ = false;
};

// It lasts as long as its context, which frees the module.
struct Gpu {
  CUdevice device = 0;
  int multiprocessors = 0;
  absl::flat_hash_map<std::string, CUfunction> kernels;
};

class Gpus {
 public:
  Gpus(absl::FunctionRef<void*(const char*)> find, const void* image)
      : driver_(find), image_(image) {}

  const Driver& driver() const { return driver_; }

  // Loads the kernels into the context unless they are there.
  absl::StatusOr<const Gpu*> Of(CUcontext context);

  // For scratch memory. A pool of its own leaves the program's pools and their limits alone.
  absl::StatusOr<CUmemoryPool> PoolOf(CUdevice device);

 private:
  struct Entry {
    std::mutex loading;
    std::optional<Gpu> gpu;
  };

  const Driver driver_;
  const void* const image_;
  std::mutex mutex_;
  // By id, since a primary context keeps its handle through a reset.
  std::map<unsigned long long, Entry> entries_;
  std::map<CUdevice, CUmemoryPool> pools_;  // These outlive contexts.
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_GPUS_H_
