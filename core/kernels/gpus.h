// The kernel library's state for each context and device.
#ifndef CUVET_CORE_KERNELS_GPUS_H_
#define CUVET_CORE_KERNELS_GPUS_H_

#include <cuda.h>

#include <map>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/kernels/driver.h"

namespace cuvet::kernels {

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
