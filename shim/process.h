// Manages the process's Layer: creates it at the first CUDA call, and handles fork and exit.
#ifndef CUVET_SHIM_PROCESS_H_
#define CUVET_SHIM_PROCESS_H_

#include <atomic>

#include "core/layer.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace internal {

inline constinit std::atomic<Layer*> layer = nullptr;

Layer& CreateLayer();

}  // namespace internal

// Made on first use and never destroyed, since CUDA is called from static destructors too.
[[gnu::always_inline]] inline Layer& TheLayer() {
  Layer* layer = internal::layer.load(std::memory_order_acquire);
  if (layer == nullptr) [[unlikely]] {
    return internal::CreateLayer();
  }
  return *layer;
}

// For hooks outside CUDA. Null in a process that has not used CUDA, and for cuvet's or the driver's
// own calls.
[[gnu::always_inline]] inline Layer* ActiveLayer() {
  return thread_scope.is_busy ? nullptr : internal::layer.load(std::memory_order_acquire);
}

// False if there is no Layer, or it is the parent's, as after vfork.
bool IsLayersProcess();

// The options, for use before the Layer is made, as in a process that may never use CUDA.
Options OptionsFromEnvironment();

// Call when cuInit has succeeded.
void OnDriverStarted(std::string_view api, Frame origin);
// Whether this process was forked from one that had started CUDA.
bool HasInheritedCuda();

// Call when the program has created or retained a context.
void OnContextStarted();

}  // namespace cuvet

#endif  // CUVET_SHIM_PROCESS_H_
