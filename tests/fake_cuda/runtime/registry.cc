#include "tests/fake_cuda/runtime/registry.h"

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <iterator>
#include <map>
#include <mutex>
#include <new>
#include <vector>

#include "tests/fake_cuda/runtime/devices.h"

namespace fake_cuda::runtime {
namespace {

struct ManagedVariable {
  void** pointer;  // Host code reaches the variable through this.
  const char* name;
};

struct Binary {
  const void* image;
  std::vector<ManagedVariable> managed_variables;
  CUlibrary library = nullptr;
  std::map<uint64_t, CUmodule> modules;  // By context id.
};

struct Symbol {
  Binary* binary;
  const char* name;
};

struct Registry {
  std::mutex mutex;
  std::map<const void*, Symbol> kernels;
  std::map<const void*, Symbol> variables;
};

struct CachedKernel {
  const void* stub;
  uint64_t context_id;
  uint64_t generation;
  CUfunction handle;
};

// Advances when a binary goes, as another may then be loaded at the same address.
std::atomic<uint64_t> generation = 1;
thread_local CachedKernel kernel_cache[61];

// Never destroyed, since binaries are unregistered from exit handlers.
Registry& GetRegistry() {
  static Registry* const registry = [] {
    // Locking before the fork instead could deadlock against the driver's own handler.
    pthread_atfork(nullptr, nullptr, [] { new (&GetRegistry().mutex) std::mutex; });
    return new Registry;
  }();
  return *registry;
}

Binary& BinaryOf(void** handle) { return *reinterpret_cast<Binary*>(handle); }

CUmodule& ModuleOf(Binary& binary) { return binary.modules[Private().current_context_id()]; }

CUresult Load(Binary& binary) {
  if (UsesLibraries()) {
    if (binary.library != nullptr) return CUDA_SUCCESS;
    return Cu().LibraryLoadData(&binary.library, binary.image, nullptr, nullptr, 0, nullptr,
                                nullptr, 0);
  }
  if (ModuleOf(binary) != nullptr) return CUDA_SUCCESS;
  return Cu().ModuleLoadFatBinary(&ModuleOf(binary), binary.image);
}

CUresult LoadKernel(const Symbol& symbol, CUfunction& handle) {
  Binary& binary = *symbol.binary;
  if (CUresult error = Load(binary)) return error;
  if (!UsesLibraries()) return Cu().ModuleGetFunction(&handle, ModuleOf(binary), symbol.name);
  CUkernel kernel = nullptr;
  const CUresult result = Cu().LibraryGetKernel(&kernel, binary.library, symbol.name);
  handle = reinterpret_cast<CUfunction>(kernel);
  return result;
}

CUresult LoadVariable(const Symbol& symbol, DeviceVariable& out) {
  Binary& binary = *symbol.binary;
  if (CUresult error = Load(binary)) return error;
  return UsesLibraries()
             ? Cu().LibraryGetGlobal(&out.address, &out.size, binary.library, symbol.name)
             : Cu().ModuleGetGlobal(&out.address, &out.size, ModuleOf(binary), symbol.name);
}

}  // namespace

cudaError_t FindKernel(const void* stub, CUfunction& handle) {
  CachedKernel& cached = kernel_cache[Address(stub) % std::size(kernel_cache)];
  const uint64_t context_id = Private().current_context_id();
  if (cached.stub != stub || cached.context_id != context_id || cached.generation != generation) {
    Registry& registry = GetRegistry();
    const std::lock_guard lock(registry.mutex);
    const auto found = registry.kernels.find(stub);
    if (found == registry.kernels.end()) return cudaErrorInvalidDeviceFunction;
    if (CUresult error = LoadKernel(found->second, handle)) return Status(error);
    cached = {stub, context_id, generation, handle};
  }
  handle = cached.handle;
  return cudaSuccess;
}

cudaError_t FindVariable(const void* symbol, DeviceVariable& variable) {
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.variables.find(symbol);
  if (found == registry.variables.end()) return cudaErrorInvalidSymbol;
  return Status(LoadVariable(found->second, variable));
}

cudaError_t GetSymbolAddress(void** address, const void* symbol) {
  if (address == nullptr) return cudaErrorInvalidValue;
  DeviceVariable variable;
  if (cudaError_t error = FindVariable(symbol, variable)) return error;
  *address = reinterpret_cast<void*>(variable.address);
  return cudaSuccess;
}

cudaError_t GetSymbolSize(size_t* size, const void* symbol) {
  if (size == nullptr) return cudaErrorInvalidValue;
  DeviceVariable variable;
  if (cudaError_t error = FindVariable(symbol, variable)) return error;
  *size = variable.size;
  return cudaSuccess;
}

void** RegisterFatBinary(void* image) { return reinterpret_cast<void**>(new Binary{image}); }

void RegisterFatBinaryEnd(void** /*handle*/) {}

void UnregisterFatBinary(void** handle) {
  Binary* binary = &BinaryOf(handle);
  Registry& registry = GetRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto belongs = [binary](const auto& entry) { return entry.second.binary == binary; };
  std::erase_if(registry.kernels, belongs);
  std::erase_if(registry.variables, belongs);
  ++generation;
  // Modules in other contexts go when their context does.
  if (binary->library != nullptr) Cu().LibraryUnload(binary->library);
  if (!binary->modules.empty() && ModuleOf(*binary) != nullptr)
    Cu().ModuleUnload(ModuleOf(*binary));
  delete binary;
}

void RegisterFunction(void** handle, const char* stub, char*, const char* name, int, uint3*, uint3*,
                      dim3*, dim3*, int*) {
  const std::lock_guard lock(GetRegistry().mutex);
  GetRegistry().kernels[stub] = {&BinaryOf(handle), name};
}

void RegisterVar(void** handle, char* symbol, char*, const char* name, int, size_t, int, int) {
  const std::lock_guard lock(GetRegistry().mutex);
  GetRegistry().variables[symbol] = {&BinaryOf(handle), name};
}

void RegisterManagedVar(void** handle, void** pointer, char*, const char* name, int, size_t, int,
                        int) {
  BinaryOf(handle).managed_variables.push_back({pointer, name});
}

char InitModule(void** handle) {
  if (InitDriver() != cudaSuccess || EnsureContext() != cudaSuccess) return 0;
  const std::lock_guard lock(GetRegistry().mutex);
  for (const auto& [pointer, name] : BinaryOf(handle).managed_variables) {
    const Symbol symbol = {&BinaryOf(handle), name};
    DeviceVariable variable;
    if (LoadVariable(symbol, variable) != CUDA_SUCCESS) return 0;
    *pointer = reinterpret_cast<void*>(variable.address);
    GetRegistry().variables[*pointer] = symbol;
  }
  return 1;
}

}  // namespace fake_cuda::runtime
