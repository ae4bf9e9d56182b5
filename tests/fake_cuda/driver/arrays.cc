#include "tests/fake_cuda/driver/arrays.h"

#include <algorithm>
#include <utility>

#include "tests/fake_cuda/common/array_format.h"
#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/capture.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/memory.h"

namespace fake_cuda::driver {
namespace {

using Arrays = Handles<CUarray_st>;

bool IsValid(const CUDA_ARRAY3D_DESCRIPTOR& array) {
  const unsigned channels = array.NumChannels;
  const bool layered = (array.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  return (channels == 1 || channels == 2 || channels == 4) && ElementBytes(array) != 0 &&
         array.Width != 0 && array.Width <= 131072 && array.Height <= 65536 &&
         array.Depth <= 16384 && (array.Height != 0 || array.Depth == 0 || layered);
}

}  // namespace

bool IsArray(CUarray array) { return Arrays::Has(array); }

void DestroyArrays(CUcontext context) {
  Arrays::RemoveIf([context](const CUarray_st& array) {
    if (array.context == context) Refund(context->device, array.size());
    return array.context == context;
  });
}

CUresult Array3DCreate(CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
  if (handle == nullptr || descriptor == nullptr || !IsValid(*descriptor)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (CUresult error = CheckUnsafeCall()) return error;
  CUarray_st array = {.descriptor = *descriptor,
                      .context = CurrentContext(),
                      .row_bytes = descriptor->Width * ElementBytes(*descriptor),
                      .rows = std::max<size_t>(descriptor->Height, 1),
                      .layers = std::max<size_t>(descriptor->Depth, 1)};
  array.bytes.reset(static_cast<std::byte*>(std::calloc(array.size(), 1)));
  if (array.bytes == nullptr || !Charge(array.context->device, array.size())) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  return Return(handle, Arrays::Add(std::move(array)));
}

CUresult ArrayCreate(CUarray* handle, const CUDA_ARRAY_DESCRIPTOR* flat) {
  if (flat == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUDA_ARRAY3D_DESCRIPTOR descriptor = {flat->Width,  flat->Height,      0,
                                              flat->Format, flat->NumChannels, 0};
  return Array3DCreate(handle, &descriptor);
}

CUresult Array3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* descriptor, CUarray array) {
  return IsArray(array) ? Return(descriptor, array->descriptor) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult ArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR* flat, CUarray array) {
  if (!IsArray(array)) return CUDA_ERROR_INVALID_HANDLE;
  const CUDA_ARRAY3D_DESCRIPTOR& full = array->descriptor;
  if (full.Depth != 0) return CUDA_ERROR_INVALID_VALUE;
  return Return(flat, {full.Width, full.Height, full.Format, full.NumChannels});
}

CUresult ArrayDestroy(CUarray array) {
  if (!IsArray(array)) return CUDA_ERROR_INVALID_HANDLE;
  Refund(array->context->device, array->size());
  Arrays::Remove(array);
  return CUDA_SUCCESS;
}

}  // namespace fake_cuda::driver
