#include "tests/fake_cuda/runtime/devices.h"

#include <atomic>
#include <iterator>

namespace fake_cuda::runtime {
namespace {

std::atomic<CUcontext> retained[16];
std::atomic<bool> unloading = false;
thread_local int thread_device = 0;

// Like the real runtime, this one takes its contexts down before the process is gone.
[[gnu::destructor]] void ReleaseContexts() {
  unloading = true;
  for (int device = 0; device < std::ssize(retained); ++device) {
    if (retained[device] != nullptr) Cu().DevicePrimaryCtxRelease(device);
  }
}

int CurrentDevice() {
  int device = thread_device;
  if (Private().current_context_id() != 0) Cu().CtxGetDevice(&device);
  return device;
}

}  // namespace

bool IsUnloading() { return unloading; }

cudaError_t GetPrimaryContext(int device, CUcontext& context) {
  if (device < 0 || device >= std::ssize(retained)) return cudaErrorInvalidDevice;
  unsigned flags = 0;
  int active = 0;
  context = retained[device];
  if (context != nullptr) Cu().DevicePrimaryCtxGetState(device, &flags, &active);
  if (active != 0) return cudaSuccess;
  // Retaining also revives a context that was reset. The runtime keeps only one reference.
  if (CUresult error = Cu().DevicePrimaryCtxRetain(&context, device)) return Status(error);
  if (retained[device].exchange(context) != nullptr) Cu().DevicePrimaryCtxRelease(device);
  return cudaSuccess;
}

cudaError_t EnsureContext() {
  return Private().current_context_id() != 0 ? cudaSuccess : SetDevice(thread_device);
}

cudaError_t SetDevice(int device) {
  int count = 0;
  Cu().DeviceGetCount(&count);
  if (device >= count) return cudaErrorInvalidDevice;
  CUcontext context = nullptr;
  if (cudaError_t error = GetPrimaryContext(device, context)) return error;
  thread_device = device;
  return Status(Cu().CtxSetCurrent(context));
}

cudaError_t GetDevice(int* device) {
  if (device == nullptr) return cudaErrorInvalidValue;
  *device = CurrentDevice();
  return cudaSuccess;
}

cudaError_t DeviceReset() {
  thread_device = CurrentDevice();
  return Status(Cu().DevicePrimaryCtxReset(thread_device));
}

cudaError_t DeviceSynchronize() {
  if (kRuntimeVersion < 13000 || DriverVersion() < 13000) return Status(Cu().CtxSynchronizeV1());
  return Status(Cu().CtxSynchronize(Private().current_context()));
}

cudaError_t RuntimeGetVersion(int* version) {
  if (version == nullptr) return cudaErrorInvalidValue;
  *version = kRuntimeVersion;
  return cudaSuccess;
}

cudaError_t DriverGetVersion(int* version) { return Status(Cu().DriverGetVersion(version)); }

cudaError_t GetDeviceCount(int* count) {
  return count != nullptr ? Status(Cu().DeviceGetCount(count)) : cudaErrorInvalidValue;
}

cudaError_t DeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return Status(Cu().DeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device));
}

cudaError_t GetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (properties == nullptr) return cudaErrorInvalidValue;
  cudaDeviceProp& p = *properties = {};
  if (CUresult error = Cu().DeviceGetName(p.name, sizeof(p.name), device)) return Status(error);
  Cu().DeviceTotalMem(&p.totalGlobalMem, device);
  const auto get = [device](cudaDeviceAttr attribute) {
    int value = 0;
    DeviceGetAttribute(&value, attribute, device);
    return value;
  };
  p.major = get(cudaDevAttrComputeCapabilityMajor);
  p.minor = get(cudaDevAttrComputeCapabilityMinor);
  p.warpSize = get(cudaDevAttrWarpSize);
  p.multiProcessorCount = get(cudaDevAttrMultiProcessorCount);
  p.maxThreadsPerBlock = get(cudaDevAttrMaxThreadsPerBlock);
  p.sharedMemPerBlock = get(cudaDevAttrMaxSharedMemoryPerBlock);
  p.sharedMemPerBlockOptin = get(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  p.managedMemory = get(cudaDevAttrManagedMemory);
  p.concurrentManagedAccess = get(cudaDevAttrConcurrentManagedAccess);
  p.pageableMemoryAccess = get(cudaDevAttrPageableMemoryAccess);
  for (int i = 0; i < 3; ++i) {
    p.maxThreadsDim[i] = get(static_cast<cudaDeviceAttr>(cudaDevAttrMaxBlockDimX + i));
    p.maxGridSize[i] = get(static_cast<cudaDeviceAttr>(cudaDevAttrMaxGridDimX + i));
  }
  return cudaSuccess;
}

cudaError_t DeviceCanAccessPeer(int* can, int device, int peer) {
  return Status(Cu().DeviceCanAccessPeer(can, device, peer));
}

cudaError_t DeviceEnablePeerAccess(int peer, unsigned flags) {
  CUcontext context = nullptr;
  if (cudaError_t error = GetPrimaryContext(peer, context)) return error;
  return Status(Cu().CtxEnablePeerAccess(context, flags));
}

cudaError_t DeviceDisablePeerAccess(int peer) {
  CUcontext context = nullptr;
  if (cudaError_t error = GetPrimaryContext(peer, context)) return error;
  return Status(Cu().CtxDisablePeerAccess(context));
}

}  // namespace fake_cuda::runtime
