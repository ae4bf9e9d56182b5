// Preloaded, it tells a test of each call that puts work on a stream or waits for one. It sees the
// callers that find the driver's functions with dlsym.
#include <dlfcn.h>

#include <cstring>
#include <tuple>

#include "cuda.h"

namespace {

using Listener = void (*)(const char* step, CUstream stream);
Listener listener = nullptr;

// Wraps a driver function whose stream is argument number kStream. kLine gives each its own state.
template <int kLine, size_t kStream, typename Function>
struct Spy;

template <int kLine, size_t kStream, typename... Arguments>
struct Spy<kLine, kStream, CUresult(Arguments...)> {
  static void* Wrap(void* function, const char* name) {
    real = reinterpret_cast<decltype(real)>(function);
    step = name;
    return reinterpret_cast<void*>(&Call);
  }

  static CUresult Call(Arguments... arguments) {
    if (listener != nullptr) listener(step, std::get<kStream>(std::tie(arguments...)));
    return real(arguments...);
  }

  static inline CUresult (*real)(Arguments...) = nullptr;
  static inline const char* step = nullptr;
};

}  // namespace

extern "C" void SetListener(Listener to) { listener = to; }

extern "C" void* dlsym(void* library, const char* name) {
  const auto real = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  void* found = real(library, name);
#define SPY_ON(function, stream, step)   \
  if (std::strcmp(name, #function) == 0) \
  return Spy<__LINE__, stream, decltype(function)>::Wrap(found, step)
  SPY_ON(cuEventRecord, 1, "record");
  SPY_ON(cuStreamWaitEvent, 0, "wait");
  SPY_ON(cuStreamSynchronize, 0, "finish");
  SPY_ON(cuLaunchKernel, 8, "run");
  SPY_ON(cuMemcpyAsync, 3, "run");
  SPY_ON(cuMemcpyPeerAsync, 5, "run");
#undef SPY_ON
  return found;
}
