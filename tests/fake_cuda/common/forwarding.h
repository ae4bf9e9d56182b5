// Defines an exported C function that takes the same parameters as its implementation.

#ifndef TESTS_FAKE_CUDA_COMMON_FORWARDING_H_
#define TESTS_FAKE_CUDA_COMMON_FORWARDING_H_

#include <cstddef>

namespace fake_cuda {

template <size_t kIndex, typename Function>
struct Parameter;
template <typename Result, typename First, typename... Rest>
struct Parameter<0, Result(First, Rest...)> {
  using Type = First;
};
template <size_t kIndex, typename Result, typename First, typename... Rest>
struct Parameter<kIndex, Result(First, Rest...)> : Parameter<kIndex - 1, Result(Rest...)> {};

}  // namespace fake_cuda

// FAKE_CUDA_EACH_n(M, f) is M(f, 0), ..., M(f, n - 1).
#define FAKE_CUDA_EACH_0(M, f)
#define FAKE_CUDA_EACH_1(M, f) M(f, 0)
#define FAKE_CUDA_EACH_2(M, f) FAKE_CUDA_EACH_1(M, f), M(f, 1)
#define FAKE_CUDA_EACH_3(M, f) FAKE_CUDA_EACH_2(M, f), M(f, 2)
#define FAKE_CUDA_EACH_4(M, f) FAKE_CUDA_EACH_3(M, f), M(f, 3)
#define FAKE_CUDA_EACH_5(M, f) FAKE_CUDA_EACH_4(M, f), M(f, 4)
#define FAKE_CUDA_EACH_6(M, f) FAKE_CUDA_EACH_5(M, f), M(f, 5)
#define FAKE_CUDA_EACH_7(M, f) FAKE_CUDA_EACH_6(M, f), M(f, 6)
#define FAKE_CUDA_EACH_8(M, f) FAKE_CUDA_EACH_7(M, f), M(f, 7)
#define FAKE_CUDA_EACH_9(M, f) FAKE_CUDA_EACH_8(M, f), M(f, 8)
#define FAKE_CUDA_EACH_10(M, f) FAKE_CUDA_EACH_9(M, f), M(f, 9)
#define FAKE_CUDA_EACH_11(M, f) FAKE_CUDA_EACH_10(M, f), M(f, 10)
#define FAKE_CUDA_EACH_12(M, f) FAKE_CUDA_EACH_11(M, f), M(f, 11)

#define FAKE_CUDA_PARAMETER(f, i) ::fake_cuda::Parameter<i, decltype(f)>::Type a##i
#define FAKE_CUDA_ARGUMENT(f, i) a##i
#define FAKE_CUDA_PARAMETERS(f, arity) FAKE_CUDA_EACH_##arity(FAKE_CUDA_PARAMETER, f)
#define FAKE_CUDA_ARGUMENTS(arity) FAKE_CUDA_EACH_##arity(FAKE_CUDA_ARGUMENT, )

// Opens a definition. The assembler name lets `symbol` differ in type from the declaration in
// NVIDIA's headers, and keeps it out of reach of their renaming macros.
#define FAKE_CUDA_EXPORT(Result, function, symbol, implementation, arity)   \
  [[gnu::visibility(FAKE_CUDA_VISIBILITY), gnu::noinline]] Result function( \
      FAKE_CUDA_PARAMETERS(implementation, arity)) asm(symbol);             \
  Result function(FAKE_CUDA_PARAMETERS(implementation, arity))

#endif  // TESTS_FAKE_CUDA_COMMON_FORWARDING_H_
