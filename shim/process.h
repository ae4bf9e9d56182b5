// The layer's life in a process: from the first CUDA call, across fork, to exit.
#ifndef CUVET_SHIM_PROCESS_H_
#define CUVET_SHIM_PROCESS_H_

#include <atomic>

#include "core/layer.h"

namespace cuvet {
namespace internal {

inline constinit std::atomic<Layer*> layer = nullptr;

Layer& CreateLayer();

}  // namespace internal

// Made on first use and never destroyed, since CUDA is called from static destructors too.
inline Layer& TheLayer() {
  Layer* layer = internal::layer.load(std::memory_order_acquire);
  return layer != nullptr ? *layer : internal::CreateLayer();
}

// Call when the program has been given a context.
void OnContextStarted();

// Where in a CUDA call this thread is.
struct ThreadScope {
  Call* runtime_call = nullptr;
  bool is_tapped = false;  // Whether CUPTI, not a wrapper, reported runtime_call.
  bool is_busy = false;    // In cuvet or in the driver, whose own calls are not the program's.
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadScope thread_scope;

}  // namespace cuvet

#endif  // CUVET_SHIM_PROCESS_H_
