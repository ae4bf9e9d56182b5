#include "tests/fake_cuda/driver/modules.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/memory.h"

struct CUmod_st {
  CUcontext context;
  CUlibrary library;
  std::map<std::string, CUfunction> functions;
  std::map<std::string, CUdeviceptr> variables;
};

struct CUlib_st {
  std::shared_ptr<const fake_cuda::driver::Program> program;
  std::map<std::string, CUkernel> kernels;
  std::map<std::string, CUdeviceptr> managed_variables;  // Shared by all of its modules.
  std::map<CUcontext, CUmodule> modules;
};

namespace fake_cuda::driver {
namespace {

using Modules = Handles<CUmod_st>;
using Libraries = Handles<CUlib_st>;
using Functions = Handles<CUfunc_st>;
using Kernels = Handles<CUkern_st>;

template <typename T>
CUresult LookUp(const std::map<std::string, T>& table, const char* name, T* out) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const auto found = table.find(name);
  return found != table.end() ? Return(out, found->second) : CUDA_ERROR_NOT_FOUND;
}

// Zero if memory is exhausted.
CUdeviceptr PlaceVariable(const Variable& variable, CUcontext owner) {
  const Allocation* allocation =
      Allocate({.kind = variable.managed ? Kind::kManaged : Kind::kDevice,
                .size = variable.size,
                .device = CurrentContext()->device,
                .context = owner,
                .is_variable = true});
  if (allocation == nullptr) return 0;
  std::memset(allocation->bytes, 0, variable.size);
  std::copy(variable.initial_bytes.begin(), variable.initial_bytes.end(), allocation->bytes);
  return allocation->start;
}

CUdeviceptr PlaceVariable(const Variable& variable, const CUmod_st& module) {
  if (!variable.managed || module.library == nullptr)
    return PlaceVariable(variable, module.context);
  CUdeviceptr& shared = module.library->managed_variables[variable.name];
  if (shared == 0) shared = PlaceVariable(variable, nullptr);
  return shared;
}

void FreeVariables(const std::map<std::string, CUdeviceptr>& variables, CUcontext owner) {
  for (const auto& [name, address] : variables) {
    const Allocation* allocation = FindAllocation(address);
    if (allocation != nullptr && allocation->context == owner) Free(*allocation);
  }
}

void ReleaseContents(const CUmod_st& module) {
  for (const auto& [name, function] : module.functions) Functions::Remove(function);
  FreeVariables(module.variables, module.context);
  if (module.library != nullptr) module.library->modules.erase(module.context);
}

void Unload(CUmodule module) {
  ReleaseContents(*module);
  Modules::Remove(module);
}

CUresult Load(const std::shared_ptr<const Program>& program, CUlibrary library, CUmodule* out) {
  CUmodule module = Modules::Add({CurrentContext(), library});
  for (const KernelCode& code : program->kernels) {
    CUkernel kernel = library != nullptr ? library->kernels[code.name] : nullptr;
    module->functions[code.name] =
        Functions::Add({module, module->context, {program, &code}, kernel});
  }
  for (const Variable& variable : program->variables) {
    const CUdeviceptr address = PlaceVariable(variable, *module);
    if (address == 0) {
      Unload(module);
      return CUDA_ERROR_OUT_OF_MEMORY;
    }
    module->variables[variable.name] = address;
  }
  return Return(out, module);
}

}  // namespace

void UnloadModules(CUcontext context) {
  Modules::RemoveIf([context](const CUmod_st& module) {
    if (module.context == context) ReleaseContents(module);
    return module.context == context;
  });
}

CUresult ModuleLoadData(CUmodule* module, const void* image) {
  if (module == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const auto program = std::make_shared<Program>();
  if (CUresult error = ReadImage(image, *program)) return error;
  return Load(program, nullptr, module);
}

CUresult ModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  return ModuleLoadData(module, image);
}

CUresult ModuleUnload(CUmodule module) {
  if (!Modules::Has(module)) return CUDA_ERROR_INVALID_HANDLE;
  if (module->library != nullptr) return CUDA_ERROR_NOT_PERMITTED;
  Unload(module);
  return CUDA_SUCCESS;
}

CUresult ModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return Modules::Has(module) ? LookUp(module->functions, name, function)
                              : CUDA_ERROR_INVALID_HANDLE;
}

CUresult ModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule module, const char* name) {
  if (!Modules::Has(module)) return CUDA_ERROR_INVALID_HANDLE;
  CUdeviceptr start = 0;
  if (CUresult error = LookUp(module->variables, name, &start)) return error;
  return MemGetAddressRange(address, size, start);
}

CUresult LibraryLoadData(CUlibrary* out, const void* image, CUjit_option*, void**, unsigned,
                         CUlibraryOption*, void**, unsigned) {
  if (out == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const auto program = std::make_shared<Program>();
  if (CUresult error = ReadImage(image, *program)) return error;
  CUlibrary library = Libraries::Add({program});
  for (const KernelCode& code : program->kernels) {
    library->kernels[code.name] = Kernels::Add({library, {program, &code}});
  }
  return Return(out, library);
}

CUresult LibraryUnload(CUlibrary library) {
  if (!Libraries::Has(library)) return CUDA_ERROR_INVALID_HANDLE;
  while (!library->modules.empty()) Unload(library->modules.begin()->second);
  for (const auto& [name, kernel] : library->kernels) Kernels::Remove(kernel);
  FreeVariables(library->managed_variables, nullptr);
  Libraries::Remove(library);
  return CUDA_SUCCESS;
}

CUresult LibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return Libraries::Has(library) ? LookUp(library->kernels, name, kernel)
                                 : CUDA_ERROR_INVALID_HANDLE;
}

CUresult LibraryGetModule(CUmodule* out, CUlibrary library) {
  if (!Libraries::Has(library)) return CUDA_ERROR_INVALID_HANDLE;
  if (!library->modules.contains(CurrentContext())) {
    CUmodule module = nullptr;
    if (CUresult error = Load(library->program, library, &module)) return error;
    library->modules[CurrentContext()] = module;
  }
  return Return(out, library->modules[CurrentContext()]);
}

CUresult LibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  CUmodule module = nullptr;
  if (CUresult error = LibraryGetModule(&module, library)) return error;
  return ModuleGetGlobal(address, size, module, name);
}

CUresult KernelGetFunction(CUfunction* function, CUkernel kernel) {
  if (!Kernels::Has(kernel)) return CUDA_ERROR_INVALID_HANDLE;
  CUmodule module = nullptr;
  if (CUresult error = LibraryGetModule(&module, kernel->library)) return error;
  return ModuleGetFunction(function, module, kernel->code->name.c_str());
}

}  // namespace fake_cuda::driver
