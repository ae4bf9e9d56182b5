#include "tools/python/native/devices.h"

#include <dlfcn.h>

#include <map>
#include <mutex>

#include "core/kernels/status.h"

namespace cuvet::python {
namespace {

struct Retained {
  std::mutex mutex;
  std::map<int64_t, CUcontext> contexts;
};

// Never destroyed, as another thread may still be in a call at the exit.
Retained& TheRetained() {
  static auto* const retained = new Retained;
  return *retained;
}

}  // namespace

const kernels::Driver& TheDriver() {
  static const kernels::Driver* const driver = [] {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    return new kernels::Driver(
        [&](const char* name) { return library ? dlsym(library, name) : nullptr; });
  }();
  return *driver;
}

absl::StatusOr<CUcontext> RetainPrimaryContext(int64_t device) {
  const kernels::Driver& driver = TheDriver();
  CUVET_RETURN_IF_ERROR(driver.completeness());
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuInit, 0));
  int count = 0;
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuDeviceGetCount, &count));
  if (device < 0 || device >= count) {
    return kernels::Invalid("there is no device ", device, "; the last is ", count - 1);
  }
  CUdevice handle = 0;
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuDeviceGet, &handle, static_cast<int>(device)));
  CUcontext context = nullptr;
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuDevicePrimaryCtxRetain, &context, handle));
  const std::lock_guard lock(TheRetained().mutex);
  return TheRetained().contexts[device] = context;
}

absl::StatusOr<CUcontext> PrimaryContext(int device) {
  {
    auto& [mutex, contexts] = TheRetained();
    const std::lock_guard lock(mutex);
    if (const auto found = contexts.find(device); found != contexts.end()) return found->second;
  }
  return RetainPrimaryContext(device);
}

int CurrentDevice() {
  const kernels::Driver& driver = TheDriver();
  CUdevice device = 0;
  return driver.completeness().ok() && driver.cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : 0;
}

}  // namespace cuvet::python
