#ifndef CUVET_CORE_KERNELS_ENGINE_H_
#define CUVET_CORE_KERNELS_ENGINE_H_

#include <cuda.h>

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/kernels/request.h"

namespace cuvet::kernels {

class Gpus;

// Checks requests, plans them and enqueues their work. Safe to share between threads. An invalid
// argument is found before anything is enqueued.
class Engine {
 public:
  // `find` gives the driver's function of an exported name, or null. `image` is the kernels'
  // fat binary, and must outlive the engine.
  Engine(absl::FunctionRef<void*(const char*)> find, const void* image);
  ~Engine();

  // Loads the kernels into the stream's context, which may wait for whatever runs there. The other
  // calls do this when they first need to.
  absl::Status Load(CUstream stream);

  absl::Status Run(const CopyRequest& request, CUstream stream);
  absl::Status Run(const ReduceRequest& request, CUstream stream);
  absl::Status Run(const SegmentsRequest& request, CUstream stream);

 private:
  std::unique_ptr<Gpus> gpus_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_ENGINE_H_
