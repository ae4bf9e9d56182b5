// A kernel loaded and launched as CUDA.jl does it: from PTX, through the driver, with each array
// passed by value as a descriptor.
#ifndef CUVET_TESTS_E2E_SCENARIOS_JULIA_H_
#define CUVET_TESTS_E2E_SCENARIOS_JULIA_H_

#include <cstdint>

#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

struct CuDeviceArray {
  void* pointer;
  int64_t bytes = 64;
  int64_t dimensions[1] = {16};
  int64_t length = 16;
};

// Stores to the first element of its one array. It belongs to the current context.
inline CUfunction LoadJuliaKernel() {
  static constexpr char kPtx[] = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry _Z5clear13CuDeviceArrayI7Float32Li1ELi1EE(
  .param .align 8 .b8 clear_param_0[32]
)
{
  .reg .b32 %r<2>;
  .reg .b64 %rd<3>;

  ld.param.u64 %rd1, [clear_param_0];
  cvta.to.global.u64 %rd2, %rd1;
  mov.u32 %r1, 0;
  st.global.u32 [%rd2], %r1;
  ret;
}
)";
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  OK(cuModuleLoadData(&module, kPtx));
  OK(cuModuleGetFunction(&function, module, "_Z5clear13CuDeviceArrayI7Float32Li1ELi1EE"));
  return function;
}

}  // namespace cuvet::scenarios

#endif  // CUVET_TESTS_E2E_SCENARIOS_JULIA_H_
