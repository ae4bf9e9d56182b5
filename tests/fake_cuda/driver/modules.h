// Modules and their functions belong to one context. Libraries and their kernels belong to none:
// a library is loaded as a module into each context that uses it.

#ifndef TESTS_FAKE_CUDA_DRIVER_MODULES_H_
#define TESTS_FAKE_CUDA_DRIVER_MODULES_H_

#include <cuda.h>

#include <map>
#include <memory>

#include "tests/fake_cuda/driver/program.h"

namespace fake_cuda::driver {
using AttributeSettings = std::map<CUfunction_attribute, int>;
}  // namespace fake_cuda::driver

struct CUkern_st {
  CUlibrary library;
  std::shared_ptr<const fake_cuda::driver::KernelCode> code;
  std::map<CUdevice, fake_cuda::driver::AttributeSettings> settings;
};

struct CUfunc_st {
  CUmodule module;
  CUcontext context;
  std::shared_ptr<const fake_cuda::driver::KernelCode> code;
  CUkernel kernel;  // Null unless the module came from a library.
  fake_cuda::driver::AttributeSettings settings;
};

namespace fake_cuda::driver {

void UnloadModules(CUcontext context);

// The function's own setting, else that of its kernel, else the default.
int FunctionAttribute(const CUfunc_st& function, CUfunction_attribute attribute);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_MODULES_H_
