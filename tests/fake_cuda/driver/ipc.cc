// IPC handles. Unlike the real driver, this one lets the exporting process open its own handle,
// which then shares the bytes. Another process gets memory of the same size without them.

#include <unistd.h>

#include <cstring>
#include <map>
#include <tuple>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/memory.h"

namespace fake_cuda::driver {
namespace {

constexpr uint64_t kMagic = 0xfa4ec0da'00001bc0;

struct Exported {
  uint64_t magic;
  uint64_t id;
  CUdeviceptr start;
  size_t size;
  pid_t process;
  int device;
};
static_assert(sizeof(Exported) <= sizeof(CUipcMemHandle));

struct Import {
  CUdeviceptr start = 0;
  int opens = 0;
};

// Keyed by the exporting process, its allocation, and the id of the importing context.
using Imports = std::map<std::tuple<pid_t, uint64_t, uint64_t>, Import>;

CUresult MapExported(const Exported& exported, unsigned flags, CUdeviceptr& start) {
  CUcontext context = CurrentContext();
  const Allocation* original = FindAllocationStartingAt(exported.start);
  const bool local = exported.process == getpid();
  if (local && (original == nullptr || original->id != exported.id))
    return CUDA_ERROR_INVALID_VALUE;
  if (exported.device != context->device && (context->peers >> exported.device & 1) == 0) {
    if (flags == 0 || !GetMachine().peer_access) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  }
  Allocation* mapping = Allocate(
      {.kind = Kind::kIpc, .size = exported.size, .device = exported.device, .context = context});
  if (mapping == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
  if (local) mapping->bytes = original->bytes;
  start = mapping->start;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult IpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  const Allocation* allocation = FindAllocation(address);
  if (handle == nullptr || allocation == nullptr || allocation->kind != Kind::kDevice) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const Exported exported = {kMagic,           allocation->id, allocation->start,
                             allocation->size, getpid(),       allocation->device};
  *handle = {};
  std::memcpy(handle, &exported, sizeof(exported));
  return CUDA_SUCCESS;
}

CUresult IpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  Exported exported;
  std::memcpy(&exported, &handle, sizeof(exported));
  if (address == nullptr || flags > CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS ||
      exported.magic != kMagic || !IsDevice(exported.device)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  Import& opened = Global<Imports>()[{exported.process, exported.id, CurrentContext()->id}];
  if (opened.opens == 0) {
    if (CUresult error = MapExported(exported, flags, opened.start)) return error;
  }
  ++opened.opens;
  return Return(address, opened.start);
}

CUresult IpcCloseMemHandle(CUdeviceptr address) {
  Imports& imports = Global<Imports>();
  for (auto& [key, opened] : imports) {
    if (opened.opens == 0 || opened.start != address || std::get<2>(key) != CurrentContext()->id) {
      continue;
    }
    if (--opened.opens == 0) {
      Free(*FindAllocation(address));
      imports.erase(Imports::key_type(key));
    }
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_VALUE;
}

}  // namespace fake_cuda::driver
