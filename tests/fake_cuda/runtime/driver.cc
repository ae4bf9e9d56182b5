#include "tests/fake_cuda/runtime/driver.h"

#include <dlfcn.h>

#include <algorithm>

namespace fake_cuda::runtime {
namespace {

constexpr int kFirstPerThreadVersion = 7000;

PFN_cuGetProcAddress_v11030 get_proc_address_v1 = nullptr;
PFN_cuGetProcAddress_v12000 get_proc_address = nullptr;
Driver legacy_driver;
Driver per_thread_driver;
const PrivateTable* private_table = nullptr;
int driver_version = 0;
thread_local bool per_thread_stream = false;

template <typename... Parameters>
CUresult Missing(Parameters...) {
  return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
}

template <typename... Parameters>
void Resolve(CUresult (*&function)(Parameters...), const char* name, int version,
             cuuint64_t flags) {
  void* address = nullptr;
  CUdriverProcAddressQueryResult status;
  if (get_proc_address != nullptr) {
    get_proc_address(name, &address, version, flags, &status);
  } else {
    get_proc_address_v1(name, &address, version, flags);
  }
  function = address != nullptr ? reinterpret_cast<CUresult (*)(Parameters...)>(address)
                                : Missing<Parameters...>;
}

// The resolver that dlsym gives is used only to look up itself.
template <typename Resolver>
bool FindResolver(Resolver& resolver, void* library, const char* symbol, int version) {
  resolver = reinterpret_cast<Resolver>(dlsym(library, symbol));
  if (resolver == nullptr) return false;
  Resolve(resolver, "cuGetProcAddress", version, CU_GET_PROC_ADDRESS_DEFAULT);
  return true;
}

template <typename... Parameters>
void ResolveBoth(CUresult (*Driver::*member)(Parameters...), const char* name, int version) {
  legacy_driver.*member = per_thread_driver.*member = Missing<Parameters...>;
  if (version > kRuntimeVersion) return;
  Resolve(legacy_driver.*member, name, version, CU_GET_PROC_ADDRESS_DEFAULT);
  Resolve(per_thread_driver.*member, name, std::max(version, kFirstPerThreadVersion),
          CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
}

// Unlike the real runtime 13, this accepts the old driver, so one program can test both.
cudaError_t LoadDriver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) return cudaErrorInsufficientDriver;
  const bool found = kRuntimeVersion >= 12000
                         ? FindResolver(get_proc_address, library, "cuGetProcAddress_v2", 12000)
                         : FindResolver(get_proc_address_v1, library, "cuGetProcAddress", 11030);
  if (!found) return cudaErrorInsufficientDriver;

#define DRIVER(member, name, version) ResolveBoth(&Driver::member, #name, version);
#include "tests/fake_cuda/runtime/driver_functions.inc"
#undef DRIVER

  // A real driver does not have this table.
  const void* table = nullptr;
  if (Cu().GetExportTable(&table, &kPrivateTableId) != CUDA_SUCCESS)
    return cudaErrorInsufficientDriver;
  private_table = static_cast<const PrivateTable*>(table);
  Cu().DriverGetVersion(&driver_version);
  return Status(Cu().Init(0));
}

}  // namespace

cudaError_t InitDriver() {
  static const cudaError_t status = LoadDriver();
  return status;
}

const Driver& Cu() { return per_thread_stream ? per_thread_driver : legacy_driver; }

void UsePerThreadStream(bool per_thread) { per_thread_stream = per_thread; }

const PrivateTable& Private() { return *private_table; }

int DriverVersion() { return driver_version; }

cudaError_t GetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                         unsigned long long flags,
                                         cudaDriverEntryPointQueryResult* status) {
  if (flags == cudaEnableDefault && per_thread_stream) flags = cudaEnablePerThreadDefaultStream;
  return Status(get_proc_address(name, function, static_cast<int>(version), flags,
                                 As<CUdriverProcAddressQueryResult>(status)));
}

}  // namespace fake_cuda::runtime
