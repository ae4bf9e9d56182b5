// Names, parameters and attributes. Each query takes only its own kind of handle.

#include <algorithm>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/modules.h"

namespace fake_cuda::driver {
namespace {

template <typename Object>
bool IsLive(const Object* handle) {
  return Handles<Object>::Has(handle);
}

bool IsAttribute(CUfunction_attribute attribute) { return attribute < CU_FUNC_ATTRIBUTE_MAX; }

int DefaultAttribute(const KernelCode& code, CUfunction_attribute attribute) {
  const auto shared_bytes = static_cast<int>(code.static_shared_bytes);
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: {
      const size_t bound = Volume(code.max_block);  // A required block does not lower it.
      return bound != 0 ? std::min(static_cast<int>(bound), kMaxThreadsPerBlock)
                        : kMaxThreadsPerBlock;
    }
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return kSharedBytesPerBlock - shared_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return 16;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return 90;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return CU_SHAREDMEM_CARVEOUT_DEFAULT;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
      return Volume(code.required_cluster) != 0;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      return static_cast<int>(
          code.required_cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH]);
    default:
      return 0;
  }
}

int KernelAttribute(CUkern_st& kernel, CUfunction_attribute attribute, CUdevice device) {
  const AttributeSettings& settings = kernel.settings[device];
  return settings.contains(attribute) ? settings.at(attribute)
                                      : DefaultAttribute(*kernel.code, attribute);
}

CUresult Set(AttributeSettings& settings, const KernelCode& code, CUfunction_attribute attribute,
             int value) {
  const bool writable = IsAttribute(attribute) &&
                        attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                        attribute != CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET;
  if (!writable) return CUDA_ERROR_INVALID_VALUE;
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
      (value < 0 || value + code.static_shared_bytes > kSharedBytesPerBlockOptIn)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  settings[attribute] = value;
  return CUDA_SUCCESS;
}

template <typename Object>
CUresult GetName(const char** name, const Object* handle) {
  return IsLive(handle) ? Return(name, handle->code->name.c_str()) : CUDA_ERROR_INVALID_HANDLE;
}

template <typename Object>
CUresult GetParameter(const Object* handle, size_t index, size_t* offset, size_t* size) {
  if (!IsLive(handle)) return CUDA_ERROR_INVALID_HANDLE;
  if (index >= handle->code->parameters.size()) return CUDA_ERROR_INVALID_VALUE;
  if (size != nullptr) *size = handle->code->parameters[index].size;
  return Return(offset, handle->code->parameters[index].offset);
}

}  // namespace

int FunctionAttribute(const CUfunc_st& function, CUfunction_attribute attribute) {
  if (function.settings.contains(attribute)) return function.settings.at(attribute);
  if (function.kernel == nullptr) return DefaultAttribute(*function.code, attribute);
  return KernelAttribute(*function.kernel, attribute, function.context->device);
}

CUresult FuncGetName(const char** name, CUfunction function) { return GetName(name, function); }

CUresult KernelGetName(const char** name, CUkernel kernel) { return GetName(name, kernel); }

CUresult FuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return GetParameter(function, index, offset, size);
}

CUresult KernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  return GetParameter(kernel, index, offset, size);
}

CUresult FuncGetModule(CUmodule* module, CUfunction function) {
  return IsLive(function) ? Return(module, function->module) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult KernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return IsLive(kernel) ? Return(library, kernel->library) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult FuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (!IsLive(function)) return CUDA_ERROR_INVALID_HANDLE;
  if (!IsAttribute(attribute)) return CUDA_ERROR_INVALID_VALUE;
  return Return(value, FunctionAttribute(*function, attribute));
}

CUresult KernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                            CUdevice device) {
  if (!IsLive(kernel)) return CUDA_ERROR_INVALID_HANDLE;
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (!IsAttribute(attribute)) return CUDA_ERROR_INVALID_VALUE;
  return Return(value, KernelAttribute(*kernel, attribute, device));
}

CUresult FuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  if (!IsLive(function)) return CUDA_ERROR_INVALID_HANDLE;
  return Set(function->settings, *function->code, attribute, value);
}

CUresult KernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                            CUdevice device) {
  if (!IsLive(kernel)) return CUDA_ERROR_INVALID_HANDLE;
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  return Set(kernel->settings[device], *kernel->code, attribute, value);
}

}  // namespace fake_cuda::driver
