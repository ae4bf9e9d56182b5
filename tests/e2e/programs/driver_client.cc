// Uses only what driver 525 has, through -lcuda. It overruns a buffer and launches too large a
// block, each after the same call made correctly.
#include <cuda.h>

#include <cstdio>

namespace {

constexpr char kPtx[] = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry _Z4IdlePc(
  .param .u64 _Z4IdlePc_param_0
)
{
  ret;
}
)";

}  // namespace

int main() {
  CUcontext context = nullptr;
  CUdeviceptr buffer = 0;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuMemAlloc(&buffer, 64);
  cuModuleLoadData(&module, kPtx);
  cuModuleGetFunction(&kernel, module, "_Z4IdlePc");

  const char host[65] = {};
  void* arguments[] = {&buffer};
  for (unsigned excess = 0; excess < 2; ++excess) {
    printf("copy=%d ", cuMemcpyHtoD(buffer, host, 64 + excess));
    printf("launch=%d\n",
           cuLaunchKernel(kernel, 1, 1, 1, 1024 + excess, 1, 1, 0, nullptr, arguments, nullptr));
  }
}
