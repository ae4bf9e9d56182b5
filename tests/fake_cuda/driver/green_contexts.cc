// Green contexts. Their streams are the primary context's, and one cannot be made current.

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"

struct CUgreenCtx_st {
  CUcontext primary;
  CUcontext as_context;
};

namespace fake_cuda::driver {

CUresult DeviceGetDevResource(CUdevice device, CUdevResource* resource, CUdevResourceType type) {
  return IsDevice(device) ? Return(resource, {.type = type}) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult DevSmResourceSplitByCount(CUdevResource* parts, unsigned*, const CUdevResource* whole,
                                   CUdevResource*, unsigned, unsigned) {
  return Return(parts, *whole);
}

CUresult DevResourceGenerateDesc(CUdevResourceDesc* description, CUdevResource*, unsigned) {
  return Return(description, nullptr);
}

CUresult GreenCtxCreate(CUgreenCtx* green, CUdevResourceDesc, CUdevice device, unsigned) {
  CUcontext primary = nullptr;
  if (green == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (CUresult error = DevicePrimaryCtxRetain(&primary, device)) return error;
  return Return(green, Handles<CUgreenCtx_st>::Add({primary, new CUctx_st{.is_green = true}}));
}

CUresult GreenCtxDestroy(CUgreenCtx green) {
  if (!Handles<CUgreenCtx_st>::Has(green)) return CUDA_ERROR_INVALID_CONTEXT;
  const int device = green->primary->device;
  delete green->as_context;
  Handles<CUgreenCtx_st>::Remove(green);
  return DevicePrimaryCtxRelease(device);
}

CUresult CtxFromGreenCtx(CUcontext* context, CUgreenCtx green) {
  if (!Handles<CUgreenCtx_st>::Has(green)) return CUDA_ERROR_INVALID_CONTEXT;
  return Return(context, green->as_context);
}

CUresult GreenCtxStreamCreate(CUstream* stream, CUgreenCtx green, unsigned flags, int) {
  if (!Handles<CUgreenCtx_st>::Has(green)) return CUDA_ERROR_INVALID_CONTEXT;
  CtxPushCurrent(green->primary);
  const CUresult result = StreamCreate(stream, flags);
  CtxPopCurrent(nullptr);
  return result;
}

}  // namespace fake_cuda::driver
