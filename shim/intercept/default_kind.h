// Rewrites the arguments of a runtime copy so that it takes its direction from the pointers.
#ifndef CUVET_SHIM_INTERCEPT_DEFAULT_KIND_H_
#define CUVET_SHIM_INTERCEPT_DEFAULT_KIND_H_

#include <type_traits>

#include "shim/loader/cuda_api.h"

namespace cuvet {

template <typename Argument>
inline constexpr bool kHoldsKind =
    std::is_same_v<Argument, cudaMemcpyKind> || std::is_same_v<Argument, const cudaMemcpy3DParms*>;

template <typename Argument>
Argument WithDefaultKind(Argument argument) {
  return argument;
}

inline cudaMemcpyKind WithDefaultKind(cudaMemcpyKind) { return cudaMemcpyDefault; }

// The program's own description stays as it is. This one lasts as long as the call's expression.
inline auto WithDefaultKind(const cudaMemcpy3DParms* given) {
  struct Rewritten {
    operator const cudaMemcpy3DParms*() const { return &description; }
    cudaMemcpy3DParms description;
  } rewritten = {*given};
  rewritten.description.kind = cudaMemcpyDefault;
  return rewritten;
}

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_DEFAULT_KIND_H_
