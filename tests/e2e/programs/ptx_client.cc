// Loads PTX as a compiler in the process does, and overruns an array with packed arguments. It also
// launches a kernel that cannot be checked.
#include <cuda.h>

#include <string>

namespace {

constexpr char kPtx[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry set_second(.param .u64 data) {
  .reg .b64 %data;
  ld.param.u64 %data, [data];
  st.global.u32 [%data+4], 1;
  ret;
}
.visible .entry call_pointer(.param .u64 function) {
  .reg .b64 %function;
  .reg .pred %is_null;
  ld.param.u64 %function, [function];
  setp.eq.u64 %is_null, %function, 0;
  @%is_null bra DONE;
  type: .callprototype ()_ ();
  call %function, (), type;
DONE:
  ret;
})";

CUresult LaunchPacked(CUfunction function, CUdeviceptr argument) {
  size_t bytes = sizeof(argument);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &argument, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra);
}

}  // namespace

// Usage: ptx_client KERNEL
int main(int, char** argv) {
  CUcontext context = nullptr;
  CUdeviceptr data = 0;
  if (cuInit(0) != 0 || cuDevicePrimaryCtxRetain(&context, 0) != 0 ||
      cuCtxSetCurrent(context) != 0 || cuMemAlloc(&data, 4) != 0)
    return 1;
  const CUdeviceptr argument = std::string(argv[1]) == "set_second" ? data : 0;
  std::string text = kPtx;
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  if (cuModuleLoadData(&module, text.c_str()) != 0 ||
      cuLibraryLoadData(&library, text.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0) != 0)
    return 2;
  text.assign(text.size(), ' ');

  CUfunction function = nullptr;
  CUkernel kernel = nullptr;
  if (cuModuleGetFunction(&function, module, argv[1]) != 0 ||
      LaunchPacked(function, argument) != 0 || cuLibraryGetKernel(&kernel, library, argv[1]) != 0 ||
      cuKernelGetFunction(&function, kernel) != 0 || LaunchPacked(function, argument) != 0)
    return 3;
  return cuCtxSynchronize() != 0 || cuModuleUnload(module) != 0 || cuLibraryUnload(library) != 0
             ? 4
             : 0;
}
