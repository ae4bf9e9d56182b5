#include "tests/fake_cuda/driver/contexts.h"

#include <chrono>
#include <cstring>
#include <deque>
#include <iterator>
#include <thread>
#include <utility>

#include "tests/fake_cuda/common/private_table.h"
#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/arrays.h"
#include "tests/fake_cuda/driver/capture.h"
#include "tests/fake_cuda/driver/events.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/memory.h"
#include "tests/fake_cuda/driver/modules.h"
#include "tests/fake_cuda/driver/streams.h"

namespace fake_cuda::driver {
namespace {

constexpr std::chrono::milliseconds kKernelSleep(1500);

struct Primary {
  CUctx_st context;
  int retains = 0;
};

struct Contexts {
  Primary primaries[kMaxDevices];
  std::deque<CUctx_st> created;
  uint64_t last_id = 0;
};

// An array, since a thread-local container would be gone before the exit handlers run.
struct ContextStack {
  CUcontext entries[64];  // The first stays null.
  size_t top;
};
thread_local ContextStack stack;

Primary& PrimaryOf(CUdevice device) { return Global<Contexts>().primaries[device]; }

bool IsPrimary(CUcontext context) { return context == &PrimaryOf(context->device).context; }

CUcontext OrCurrent(CUcontext context) { return context != nullptr ? context : CurrentContext(); }

void Activate(CUctx_st& context, CUdevice device) {
  context.device = device;
  context.channels = NewChannelTable();
  context.legacy_stream = {};
  context.id = ++Global<Contexts>().last_id;
}

void Destroy(CUctx_st& context) {
  DeleteChannelTable(std::exchange(context.channels, nullptr));
  AbandonCaptures(&context);
  DestroyStreams(&context);
  DestroyEvents(&context);
  UnloadModules(&context);
  DestroyArrays(&context);
  FreeAllocations(&context);
  context.id = 0;
  context.peers = 0;
  context.fault = CUDA_SUCCESS;
  context.fault_seen = false;

  // Access that others had to this context ends with it.
  if (!IsPrimary(&context)) return;
  for (Primary& other : Global<Contexts>().primaries)
    other.context.peers &= ~(1u << context.device);
}

uint64_t CurrentContextId() {
  return CurrentContext() != nullptr ? CurrentContext()->id.load() : 0;
}

}  // namespace

CUcontext CurrentContext() { return stack.entries[stack.top]; }

CUresult CheckAlive(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return context->id != 0 ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult CheckUsable(CUcontext context) {
  if (CUresult error = CheckAlive(context)) return error;
  return context->fault_seen ? context->fault : CUDA_SUCCESS;
}

CUresult WaitFor(CUcontext context) {
  if (std::exchange(context->is_sleeping, false)) std::this_thread::sleep_for(kKernelSleep);
  if (context->fault == CUDA_SUCCESS && context->channels != nullptr) {
    ReleaseChannels(*context->channels);
  }
  context->fault_seen = context->fault != CUDA_SUCCESS;
  return context->fault;
}

CUresult GetExportTable(const void** table, const CUuuid* id) {
  static PrivateTable private_table = {CurrentContext, CurrentContextId, nullptr};
  if (id == nullptr || std::memcmp(id, &kPrivateTableId, sizeof(*id)) != 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return Return(table, &private_table);
}

CUresult DevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  Primary& primary = PrimaryOf(device);
  if (CUresult error = Return(context, &primary.context)) return error;
  if (primary.context.id == 0) Activate(primary.context, device);
  ++primary.retains;
  return CUDA_SUCCESS;
}

CUresult DevicePrimaryCtxRelease(CUdevice device) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  Primary& primary = PrimaryOf(device);
  if (primary.retains == 0) return CUDA_ERROR_INVALID_CONTEXT;
  return --primary.retains == 0 ? DevicePrimaryCtxReset(device) : CUDA_SUCCESS;
}

CUresult DevicePrimaryCtxReset(CUdevice device) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (PrimaryOf(device).context.id != 0) Destroy(PrimaryOf(device).context);
  return CUDA_SUCCESS;
}

CUresult DevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (CUresult error = Return(flags, 0)) return error;
  return Return(active, PrimaryOf(device).context.id != 0);
}

CUresult CtxCreateV2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
  *context = &Global<Contexts>().created.emplace_back();
  Activate(**context, device);
  return CtxPushCurrent(*context);
}

CUresult CtxCreateV3(CUcontext* context, CUexecAffinityParam*, int, unsigned flags,
                     CUdevice device) {
  return CtxCreateV2(context, flags, device);
}

CUresult CtxCreate(CUcontext* context, CUctxCreateParams*, unsigned flags, CUdevice device) {
  return CtxCreateV2(context, flags, device);
}

CUresult CtxDestroy(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (context->id == 0 || IsPrimary(context)) return CUDA_ERROR_INVALID_CONTEXT;
  Destroy(*context);
  if (context == CurrentContext()) --stack.top;
  return CUDA_SUCCESS;
}

CUresult CtxAttach(CUcontext* context, unsigned /*flags*/) {
  if (CUresult error = Return(context, CurrentContext())) return error;
  ++CurrentContext()->attachments;
  return CUDA_SUCCESS;
}

CUresult CtxDetach(CUcontext context) {
  if (context == nullptr || context != CurrentContext()) return CUDA_ERROR_INVALID_CONTEXT;
  if (context->attachments == 0) return CtxDestroy(context);
  --context->attachments;
  return CUDA_SUCCESS;
}

CUresult CtxGetCurrent(CUcontext* context) { return Return(context, CurrentContext()); }

CUresult CtxSetCurrent(CUcontext context) {
  if (stack.top > 0) --stack.top;
  return context != nullptr ? CtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult CtxPushCurrent(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (stack.top + 1 == std::size(stack.entries)) return CUDA_ERROR_OUT_OF_MEMORY;
  stack.entries[++stack.top] = context;
  return CUDA_SUCCESS;
}

CUresult CtxPopCurrent(CUcontext* context) {
  if (stack.top == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (context != nullptr) *context = CurrentContext();
  --stack.top;
  return CUDA_SUCCESS;
}

CUresult CtxGetDevice(CUdevice* device, CUcontext context) {
  if (CUresult error = CheckAlive(OrCurrent(context))) return error;
  return Return(device, OrCurrent(context)->device);
}

CUresult CtxGetDeviceV1(CUdevice* device) { return CtxGetDevice(device, nullptr); }

CUresult CtxGetId(CUcontext context, unsigned long long* id) {
  if (CUresult error = CheckAlive(OrCurrent(context))) return error;
  return Return(id, OrCurrent(context)->id);
}

CUresult CtxGetFlags(unsigned* flags) { return Return(flags, CurrentContext()->flags); }

CUresult CtxSetFlags(unsigned flags) { return Return(&CurrentContext()->flags, flags); }

CUresult CtxGetLimit(size_t* value, CUlimit limit) {
  constexpr size_t kStackBytes = 1024;
  return limit == CU_LIMIT_STACK_SIZE ? Return(value, kStackBytes) : CUDA_ERROR_INVALID_VALUE;
}

CUresult CtxSynchronize(CUcontext context) {
  context = OrCurrent(context);
  // As if its work had finished before any other's fault.
  if (context != nullptr && context->is_green) return CUDA_SUCCESS;
  if (CUresult error = CheckAlive(context)) return error;
  if (CUresult error = CheckContextWait(context)) return error;
  return WaitFor(context);
}

CUresult CtxSynchronizeV1() { return CtxSynchronize(nullptr); }

CUresult CtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (CUresult error = CheckAlive(peer)) return error;
  CUctx_st& context = *CurrentContext();
  if (peer->device == context.device || !GetMachine().peer_access) {
    return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  }
  const uint32_t bit = 1u << peer->device;
  if ((context.peers & bit) != 0) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  context.peers |= bit;
  return CUDA_SUCCESS;
}

CUresult CtxDisablePeerAccess(CUcontext peer) {
  if (CUresult error = CheckAlive(peer)) return error;
  const uint32_t bit = 1u << peer->device;
  if ((CurrentContext()->peers & bit) == 0) return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
  CurrentContext()->peers &= ~bit;
  return CUDA_SUCCESS;
}

}  // namespace fake_cuda::driver
