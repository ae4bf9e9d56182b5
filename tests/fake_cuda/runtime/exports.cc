// The exported symbols. Compiled once for each runtime version and way of linking.

#include <cupti_runtime_cbid.h>

#include "tests/fake_cuda/common/forwarding.h"
#include "tests/fake_cuda/runtime/api.h"
#include "tests/fake_cuda/runtime/call.h"

#ifdef FAKE_CUDA_STATIC
#define FAKE_CUDA_VISIBILITY "hidden"
#else
#define FAKE_CUDA_VISIBILITY "default"
#endif

namespace fake_cuda::runtime {

const int kRuntimeVersion = FAKE_CUDA_RUNTIME == 11   ? 11080
                            : FAKE_CUDA_RUNTIME == 12 ? 12090
                                                      : 13000;

#define FINISH(implementation, arity) \
  call.Finish(call.admitted() ? implementation(FAKE_CUDA_ARGUMENTS(arity)) : call.status())
#define DEFINE(name, needs, per_thread, implementation, arity)        \
  FAKE_CUDA_EXPORT(cudaError_t, name, #name, implementation, arity) { \
    Call call(Needs::needs, per_thread);                              \
    return FINISH(implementation, arity);                             \
  }
#define DEFINE_TRACED(name, version, needs, per_thread, implementation, arity)          \
  FAKE_CUDA_EXPORT(cudaError_t, name, #name, implementation, arity) {                   \
    const PackedArguments arguments(FAKE_CUDA_ARGUMENTS(arity));                        \
    Call call(Needs::needs, per_thread,                                                 \
              {CUPTI_RUNTIME_TRACE_CBID_##name##_v##version, #name, arguments.data()}); \
    return FINISH(implementation, arity);                                               \
  }

#define IN_RUNTIMES(first, last) (FAKE_CUDA_RUNTIME >= first && FAKE_CUDA_RUNTIME <= last)
#define PLAIN(Result, name, implementation, arity)               \
  FAKE_CUDA_EXPORT(Result, name, #name, implementation, arity) { \
    return implementation(FAKE_CUDA_ARGUMENTS(arity));           \
  }
#define API(name, needs, ...) DEFINE(name, needs, false, __VA_ARGS__)
#define PTSZ(name, needs, ...)            \
  DEFINE(name, needs, false, __VA_ARGS__) \
  DEFINE(name##_ptsz, needs, true, __VA_ARGS__)
#define TRACED(name, version, needs, ...) DEFINE_TRACED(name, version, needs, false, __VA_ARGS__)
#define TRACED_TWINS(name, version, suffix, twin_version, ...) \
  DEFINE_TRACED(name, version, kContext, false, __VA_ARGS__)   \
  DEFINE_TRACED(name##suffix, twin_version, kContext, true, __VA_ARGS__)
#include "tests/fake_cuda/runtime/entry_points.inc"

}  // namespace fake_cuda::runtime
