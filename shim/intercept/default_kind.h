// Rewrites the arguments of a runtime copy to use cudaMemcpyDefault.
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

// Changes a copy of the program's parameters. The copy lives until the end of the full expression.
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
