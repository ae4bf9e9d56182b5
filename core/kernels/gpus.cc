#include "core/kernels/gpus.h"

#include "core/kernels/status.h"

namespace cuvet::kernels {
namespace {

constexpr const char* kKernelNames[] = {
#define KERNEL(name, ...) #name,
#include "core/kernels/device/kernels.inc"
#undef KERNEL
};

// The pool keeps up to this much scratch memory instead of releasing it at a synchronization.
constexpr cuuint64_t kKeptScratchBytes = 64 << 20;

absl::StatusOr<CUmemoryPool> NewPool(const Driver& driver, CUdevice device) {
  CUmemPoolProps properties = {};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  CUmemoryPool pool = nullptr;
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuMemPoolCreate, &pool, &properties));
  cuuint64_t kept = kKeptScratchBytes;
  CUVET_RETURN_IF_ERROR(
      CUVET_CALL(driver, cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept));
  // Otherwise, reusing scratch memory could make one of the program's streams wait for another.
  int allowed = 0;
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuMemPoolSetAttribute, pool,
                                   CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &allowed));
  return pool;
}

absl::Status LoadHere(const Driver& driver, const void* image, Gpu& gpu) {
  CUdevice& device = gpu.device;
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuCtxGetDevice, &device));
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuDeviceGetAttribute, &gpu.multiprocessors,
                                   CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
  CUmodule module = nullptr;
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuModuleLoadData, &module, image));
  // The driver loads kernels lazily. Loading them all now keeps later launches from blocking.
  for (const char* name : kKernelNames) {
    CUVET_RETURN_IF_ERROR(
        CUVET_CALL(driver, cuModuleGetFunction, &gpu.kernels[name], module, name));
  }

  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CUmemoryPool> Gpus::PoolOf(CUdevice device) {
  const std::lock_guard lock(mutex_);
  CUmemoryPool& pool = pools_[device];
  if (pool != nullptr) return pool;
  const absl::StatusOr<CUmemoryPool> made = NewPool(driver_, device);
  if (made.ok()) pool = *made;
  return made;
}

absl::StatusOr<const Gpu*> Gpus::Of(CUcontext context) {
  unsigned long long id = 0;
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver_, cuCtxGetId, context, &id));
  std::unique_lock lock(mutex_);
  Entry& entry = entries_[id];
  lock.unlock();

  // Each context has its own lock, since a load may block until that context's kernels finish.
  const std::lock_guard loading(entry.loading);
  if (!entry.gpu) {
    const ContextScope scope(driver_, context);
    Gpu gpu;
    CUVET_RETURN_IF_ERROR(LoadHere(driver_, image_, gpu));
    entry.gpu = std::move(gpu);
  }
  return &*entry.gpu;
}

}  // namespace cuvet::kernels
