// A translator turns a call's arguments into an operation, and does nothing else. Most are generic
// lambdas, so that one serves both the driver's and the runtime's version of a call.
#ifndef CUVET_SHIM_TRANSLATE_COMMON_H_
#define CUVET_SHIM_TRANSLATE_COMMON_H_

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/operations/operations.h"
#include "shim/loader/cuda_api.h"

namespace cuvet::translate {

inline Address ToAddress(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline Address ToAddress(CUdeviceptr pointer) { return pointer; }

inline const char* IfNull(const void* pointer, const char* name) {
  return pointer == nullptr ? name : nullptr;
}

template <typename... Args>
auto Last(Args... args) {
  return std::get<sizeof...(Args) - 1>(std::tuple(args...));
}

// Treats an implausibly large batch as empty, which leaves the call for the driver to reject.
inline size_t PlausibleCount(size_t count) { return count <= (1 << 20) ? count : 0; }

template <typename Op>
inline constexpr auto As = [](auto...) { return Op{}; };

inline constexpr auto StatusOnly = As<Operation>;

template <size_t kSize>
struct Name {
  constexpr Name(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize];
};

// Translates a call that returns its result through its first argument, named `kName`.
template <Name kName>
inline constexpr auto Output = [](const void* result, auto...) {
  return Operation{.null_argument = IfNull(result, kName.text)};
};

// Translates the asynchronous version of `kTranslate`'s call, which adds a stream as last argument.
template <auto kTranslate>
inline constexpr auto Async = [](auto... args) {
  auto operation = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return kTranslate(std::get<kIndex>(std::tie(args...))...);
  }(std::make_index_sequence<sizeof...(args) - 1>());
  operation.stream = Last(args...);
  if constexpr (requires { operation.is_async; }) operation.is_async = true;
  return operation;
};

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_TRANSLATE_COMMON_H_
