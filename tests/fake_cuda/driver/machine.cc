#include "tests/fake_cuda/driver/machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tests/fake_cuda/driver/api.h"

namespace fake_cuda::driver {
namespace {

size_t Setting(const char* variable, size_t fallback) {
  const char* text = std::getenv(variable);
  return text != nullptr && *text != '\0' ? std::strtoul(text, nullptr, 10) : fallback;
}

struct FixedAttribute {
  CUdevice_attribute name;
  int value;
};

// Those not listed are zero.
constexpr FixedAttribute kFixedAttributes[] = {
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kMaxThreadsPerBlock},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, kMaxThreadsPerBlock},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, kMaxThreadsPerBlock},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, kMaxBlockDepth},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, kMaxGridWidth},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, kMaxGridHeight},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, kMaxGridHeight},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, kSharedBytesPerBlock},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, kSharedBytesPerBlockOptIn},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 228 << 10},
    {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, 1 << 10},
    {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 64 << 10},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 64 << 10},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 64 << 10},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kMultiprocessors},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, kMaxThreadsPerMultiprocessor},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, kMaxBlocksPerMultiprocessor},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
    {CU_DEVICE_ATTRIBUTE_MAX_PITCH, 2147483647},
    {CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 512},
    {CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 32},
    {CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS, 1},
    {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
    {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
    {CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, 1},
    {CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 1},
    {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 1},
    {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1},
    {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1},
    {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1},
    {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 1},
};

int AttributeValue(CUdevice_attribute name) {
  if (name == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) return GetMachine().concurrent_managed;
  if (name == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) return GetMachine().pageable_access;
  if (name == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return GetMachine().compute_major;
  for (const FixedAttribute& attribute : kFixedAttributes) {
    if (attribute.name == name) return attribute.value;
  }
  return 0;
}

}  // namespace

const Machine& GetMachine() {
  static const Machine machine = {
      .devices = static_cast<int>(std::min<size_t>(Setting("FAKE_CUDA_DEVICES", 1), kMaxDevices)),
      .memory_bytes = Setting("FAKE_CUDA_MEMORY_MIB", 16384) << 20,
      .peer_access = Setting("FAKE_CUDA_PEER", 1) != 0,
      .concurrent_managed = Setting("FAKE_CUDA_CONCURRENT_MANAGED", 1) != 0,
      .pageable_access = Setting("FAKE_CUDA_PAGEABLE_ACCESS", 0) != 0,
      .no_work = Setting("FAKE_CUDA_NO_WORK", 0) != 0,
      .counters = static_cast<Machine::Counters>(Setting("FAKE_CUDA_COUNTERS", 0)),
      .compute_major = static_cast<int>(Setting("FAKE_CUDA_COMPUTE_MAJOR", 9)),
      .faults_show_at_once = Setting("FAKE_CUDA_FAULTS_SHOW_AT_ONCE", 0) != 0,
      .hardware_error = static_cast<int>(Setting("FAKE_CUDA_HARDWARE_ERROR", 0)),
      .version = static_cast<int>(Setting("FAKE_CUDA_VERSION", kDriverVersion)),
      .launches_block = Setting("CUDA_LAUNCH_BLOCKING", 0) != 0,
  };
  return machine;
}

CUresult DriverGetVersion(int* version) { return Return(version, GetMachine().version); }

CUresult DeviceGetCount(int* count) { return Return(count, GetMachine().devices); }

CUresult DeviceGet(CUdevice* device, int ordinal) {
  return IsDevice(ordinal) ? Return(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult DeviceGetName(char* name, int length, CUdevice device) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (name == nullptr || length <= 0) return CUDA_ERROR_INVALID_VALUE;
  std::snprintf(name, length, "Fake H100");
  return CUDA_SUCCESS;
}

CUresult DeviceGetUuid(CUuuid* uuid, CUdevice device) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  return Return(
      uuid, {{0x5c, 0x4e, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, static_cast<char>(device)}});
}

CUresult DeviceGetPciBusId(char* address, int length, CUdevice device) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (address == nullptr || length <= 0) return CUDA_ERROR_INVALID_VALUE;
  std::snprintf(address, length, "0000:%02X:00.0", 0x1b + device);
  return CUDA_SUCCESS;
}

CUresult DeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice device) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (name <= 0 || name >= CU_DEVICE_ATTRIBUTE_MAX) return CUDA_ERROR_INVALID_VALUE;
  return Return(value, AttributeValue(name));
}

CUresult DeviceTotalMem(size_t* bytes, CUdevice device) {
  return IsDevice(device) ? Return(bytes, GetMachine().memory_bytes) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult DeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  if (!IsDevice(device) || !IsDevice(peer)) return CUDA_ERROR_INVALID_DEVICE;
  return Return(can, device != peer && GetMachine().peer_access);
}

}  // namespace fake_cuda::driver
