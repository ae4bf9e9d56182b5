#include "shim/driver/driver_functions.h"
#include "shim/driver/real_drivers.h"

namespace cuvet {
namespace {

// Makes guard mode's driver calls on libcuda, bypassing the hooks.
class RealGuardDriver : public GuardDriver, private DriverCaller {
 public:
  Status WaitAsFree(CUcontext context, bool may_be_capturing) override {
    return InContext(context, [&] {
      if (!may_be_capturing) return Call(&F::cuCtxSynchronize);
      // cuCtxSynchronize would invalidate any capture, but cuMemFree spares capturing streams. So
      // free a dummy allocation: releasing a whole block makes the driver wait.
      CUdeviceptr decoy = 0;
      CUresult status = CallRelaxed(&F::cuMemAlloc_v2, &decoy, kBlockBytes);
      if (status == CUDA_ERROR_OUT_OF_MEMORY) status = CallRelaxed(&F::cuMemAlloc_v2, &decoy, 1);
      // With no memory at all, synchronize: the free must succeed even if a capture breaks.
      if (status == CUDA_ERROR_OUT_OF_MEMORY) return Call(&F::cuCtxSynchronize);
      if (status != CUDA_SUCCESS) return status;
      status = Call(&F::cuMemFree_v2, decoy);
      if (status != CUDA_SUCCESS) CallRelaxed(&F::cuMemFree_v2, decoy);
      return status;
    });
  }

  Status WaitForStream(CUstream stream) override {
    return CallRelaxed(&F::cuStreamSynchronize, stream);
  }

  CUevent MarkEndOf(CUstream stream) override {
    CUevent event = nullptr;
    if (!Succeeds(&F::cuEventCreate, &event, CU_EVENT_DISABLE_TIMING)) return nullptr;
    if (Succeeds(&F::cuEventRecord, event, stream)) return event;
    DestroyEvent(event);
    return nullptr;
  }

  bool IsPending(CUevent event) override {
    return CallRelaxed(&F::cuEventQuery, event) == CUDA_ERROR_NOT_READY;
  }

  void DestroyEvent(CUevent event) override { Succeeds(&F::cuEventDestroy_v2, event); }

  CUstreamCaptureMode ThreadCaptureMode() override {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (Succeeds(&F::cuThreadExchangeStreamCaptureMode, &mode)) {
      CUstreamCaptureMode restored = mode;
      Succeeds(&F::cuThreadExchangeStreamCaptureMode, &restored);
    }
    return mode;
  }

  bool IsGreen(CUcontext context) override {
    CUgreenCtx green = nullptr;
    Within(context, [&] {
      // Avoid the default stream: once a thread has used it, a forked child crashes in exit.
      CUstream stream = nullptr;
      if (!Succeeds(&F::cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING)) return;
      Succeeds(&F::cuStreamGetGreenCtx, stream, &green);
      Succeeds(&F::cuStreamDestroy_v2, stream);
    });
    return green != nullptr;
  }

  size_t Granularity(int device) override {
    const CUmemAllocationProp properties = PropertiesOn(device);
    size_t bytes = 0;
    if (!Has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device)) return 0;
    Succeeds(&F::cuMemGetAllocationGranularity, &bytes, &properties,
             CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    return bytes;
  }

  Address Reserve(size_t bytes, size_t alignment) override {
    return Ask<CUdeviceptr>(&F::cuMemAddressReserve, bytes, alignment, 0, 0).value_or(0);
  }

  void Unreserve(Address start, size_t bytes) override {
    Succeeds(&F::cuMemAddressFree, start, bytes);
  }

  Pages CreatePages(size_t bytes, int device) override {
    const CUmemAllocationProp properties = PropertiesOn(device);
    return Ask<Pages>(&F::cuMemCreate, bytes, &properties, 0).value_or(0);
  }

  void DestroyPages(Pages pages) override { CallRelaxed(&F::cuMemRelease, pages); }

  bool Map(Address start, size_t bytes, Pages pages) override {
    return Succeeds(&F::cuMemMap, start, bytes, 0, pages, 0);
  }

  bool Unmap(Address start, size_t bytes) override {
    return CallRelaxed(&F::cuMemUnmap, start, bytes) == CUDA_SUCCESS;
  }

  bool SetAccess(Address start, size_t bytes, int device, bool is_allowed) override {
    const CUmemAccessDesc access = {
        {CU_MEM_LOCATION_TYPE_DEVICE, device},
        is_allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    return Succeeds(&F::cuMemSetAccess, start, bytes, &access, 1);
  }

  void Within(CUcontext context, absl::FunctionRef<void()> work) override {
    RelaxedIn(context, work);
  }

  std::optional<Channel> OpenChannel(size_t buffer_bytes) override {
    CUstream stream = nullptr;
    void* buffer = nullptr;
    if (!Succeeds(&F::cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING)) return std::nullopt;
    if (Succeeds(&F::cuMemHostAlloc, &buffer, buffer_bytes, 0)) {
      return Channel{stream, static_cast<std::byte*>(buffer)};
    }
    Succeeds(&F::cuStreamDestroy_v2, stream);
    return std::nullopt;
  }

  Address Allocate(size_t bytes) override {
    return Ask<CUdeviceptr>(&F::cuMemAlloc_v2, bytes).value_or(0);
  }

  void Free(Address start, std::optional<CUstream> stream) override {
    if (!stream || !Succeeds(&F::cuMemFreeAsync, start, *stream)) Succeeds(&F::cuMemFree_v2, start);
  }

  bool Upload(Address to, const std::byte* from, size_t bytes, CUstream stream) override {
    return Succeeds(&F::cuMemcpyHtoDAsync_v2, to, from, bytes, stream);
  }

  bool Download(std::byte* to, Address from, size_t bytes, CUstream stream) override {
    return Succeeds(&F::cuMemcpyDtoHAsync_v2, to, from, bytes, stream);
  }

  Status Query(CUstream stream) override { return Call(&F::cuStreamQuery, stream); }

 private:
  bool Has(CUdevice_attribute attribute, int device) {
    return Ask<int>(&F::cuDeviceGetAttribute, attribute, device).value_or(0) != 0;
  }

  CUmemAllocationProp PropertiesOn(int device) {
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    // Match cudaMalloc, whose memory supports GPUDirect RDMA and hardware decompression.
    properties.allocFlags.gpuDirectRDMACapable =
        Has(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, device) ? 1 : 0;
    if (Has(CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK, device)) {
      properties.allocFlags.usage = CU_MEM_CREATE_USAGE_HW_DECOMPRESS;
    }
    return properties;
  }
};

}  // namespace

std::unique_ptr<GuardDriver> MakeRealGuardDriver() { return std::make_unique<RealGuardDriver>(); }

}  // namespace cuvet
