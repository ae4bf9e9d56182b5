// The linker takes one input of PTX, and gives it back as the code to load.

#include <string>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/handles.h"

struct CUlinkState_st {
  std::string code;
};

namespace fake_cuda::driver {

using Links = Handles<CUlinkState_st>;

CUresult LinkCreate(unsigned, CUjit_option*, void**, CUlinkState* link) {
  return Return(link, Links::Add({}));
}

CUresult LinkAddData(CUlinkState link, CUjitInputType type, void* data, size_t bytes, const char*,
                     unsigned, CUjit_option*, void**) {
  if (!Links::Has(link)) return CUDA_ERROR_INVALID_HANDLE;
  if (type != CU_JIT_INPUT_PTX || !link->code.empty()) return CUDA_ERROR_NOT_SUPPORTED;
  link->code.assign(static_cast<const char*>(data), bytes);
  return CUDA_SUCCESS;
}

CUresult LinkComplete(CUlinkState link, void** code, size_t* bytes) {
  if (!Links::Has(link)) return CUDA_ERROR_INVALID_HANDLE;
  if (bytes != nullptr) *bytes = link->code.size();
  return Return(code, link->code.data());
}

CUresult LinkDestroy(CUlinkState link) {
  return Links::Remove(link) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

}  // namespace fake_cuda::driver
