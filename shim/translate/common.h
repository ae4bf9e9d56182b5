// A translator turns a call's arguments into an operation, and does nothing else. Most are generic
// lambdas, so that one serves the driver's and the runtime's spelling of a call.
#ifndef CUVET_SHIM_TRANSLATE_COMMON_H_
#define CUVET_SHIM_TRANSLATE_COMMON_H_

#include <algorithm>
#include <span>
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

// A batch with a count beyond belief is left to the driver to refuse.
inline size_t Believable(size_t count) { return count <= (1 << 20) ? count : 0; }

template <typename Op>
inline constexpr auto As = [](auto...) { return Op{}; };

inline constexpr auto Watch = As<Operation>;

template <size_t kSize>
struct Name {
  constexpr Name(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize];
};

// A call whose first argument is where it stores its result.
template <Name kName>
inline constexpr auto Output = [](const void* result, auto...) {
  return Operation{.null_argument = IfNull(result, kName.text)};
};

// The twin of `kTranslate`'s call that takes a stream as one more, last argument.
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
