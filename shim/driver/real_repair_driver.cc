#include <string>
#include <tuple>
#include <utility>

#include "core/kernels/engine.h"
#include "core/kernels/image_file.h"
#include "shim/driver/driver_functions.h"
#include "shim/driver/real_drivers.h"

namespace cuvet {
namespace {

void* FindForEngine(const char* name) { return RealDlsym(DriverHandle(), name); }

struct Tools {
  void* driver;

  CUVET_DRIVER_FUNCTION(cuCtxEnablePeerAccess);
  CUVET_DRIVER_FUNCTION(cuCtxPopCurrent_v2);
  CUVET_DRIVER_FUNCTION(cuCtxPushCurrent_v2);
  CUVET_DRIVER_FUNCTION(cuMemGetAccess);
  CUVET_DRIVER_FUNCTION(cuMemPoolSetAccess);
  CUVET_DRIVER_FUNCTION(cuMemSetAccess);
  CUVET_DRIVER_FUNCTION(cuMemcpy);
  CUVET_DRIVER_FUNCTION(cuMemcpy2DAsync_v2);
  CUVET_DRIVER_FUNCTION(cuMemcpy2DUnaligned_v2);
  CUVET_DRIVER_FUNCTION(cuMemcpy3DAsync_v2);
  CUVET_DRIVER_FUNCTION(cuMemcpy3D_v2);
  CUVET_DRIVER_FUNCTION(cuMemcpyAsync);
  CUVET_DRIVER_FUNCTION(cuPointerGetAttribute);
  CUVET_DRIVER_FUNCTION(cuStreamGetCtx);
  CUVET_DRIVER_FUNCTION(cuStreamSynchronize);
  CUVET_DRIVER_FUNCTION(cuThreadExchangeStreamCaptureMode);
  CUVET_DRIVER_FUNCTION_AS(cuMemcpy_ptds, cuMemcpy);
  CUVET_DRIVER_FUNCTION_AS(cuMemcpy2DUnaligned_v2_ptds, cuMemcpy2DUnaligned_v2);
  CUVET_DRIVER_FUNCTION_AS(cuMemcpy3D_v2_ptds, cuMemcpy3D_v2);

  // Only repair makes this table, so no other run reads the file.
  absl::StatusOr<std::string> image = kernels::ReadImageFile();
  kernels::Engine engine{FindForEngine, image.ok() ? image->data() : nullptr};
};

// The three spellings of one copy: synchronous on either default stream, and asynchronous.
template <typename Synchronous, typename Asynchronous>
struct CopyFunctions {
  Synchronous Tools::* legacy;
  Synchronous Tools::* per_thread;
  Asynchronous Tools::* async;
};

constexpr CopyFunctions kLinearCopy = {&Tools::cuMemcpy, &Tools::cuMemcpy_ptds,
                                       &Tools::cuMemcpyAsync};
constexpr CopyFunctions kPlaneCopy = {&Tools::cuMemcpy2DUnaligned_v2,
                                      &Tools::cuMemcpy2DUnaligned_v2_ptds,
                                      &Tools::cuMemcpy2DAsync_v2};
constexpr CopyFunctions kVolumeCopy = {&Tools::cuMemcpy3D_v2, &Tools::cuMemcpy3D_v2_ptds,
                                       &Tools::cuMemcpy3DAsync_v2};

// Makes a CUDA_MEMCPY2D or a CUDA_MEMCPY3D.
template <typename Description>
Description UnifiedDescription(const Copy& copy) {
  const auto place = [&](const Operand& side, CUmemorytype& type, CUdeviceptr& pointer,
                         CUarray& array, size_t& pitch) {
    if (side.form == Operand::Form::kArray) {
      type = CU_MEMORYTYPE_ARRAY;
      array = reinterpret_cast<CUarray>(side.address);
    } else {
      type = CU_MEMORYTYPE_UNIFIED;
      pointer = side.address;
      pitch = copy.has_pitch ? side.pitch : copy.extent.width;
    }
  };
  Description p = {.srcXInBytes = copy.src.x,
                   .srcY = copy.src.y,
                   .dstXInBytes = copy.dst.x,
                   .dstY = copy.dst.y,
                   .WidthInBytes = copy.extent.width,
                   .Height = copy.extent.rows};
  place(copy.src, p.srcMemoryType, p.srcDevice, p.srcArray, p.srcPitch);
  place(copy.dst, p.dstMemoryType, p.dstDevice, p.dstArray, p.dstPitch);
  if constexpr (requires { p.Depth; }) {
    p.Depth = copy.extent.slices;
    std::tie(p.srcZ, p.srcHeight) = std::pair(copy.src.z, copy.src.slice_rows);
    std::tie(p.dstZ, p.dstHeight) = std::pair(copy.dst.z, copy.dst.slice_rows);
  }
  return p;
}

bool IsVolume(const Copy& copy) {
  const auto has_slices = [](const Operand& side) { return side.z != 0 || side.slice_rows != 0; };
  return copy.extent.slices > 1 || has_slices(copy.dst) || has_slices(copy.src);
}

CUmemAccessDesc AccessFor(int device, CUmemAccess_flags flags) {
  return {{CU_MEM_LOCATION_TYPE_DEVICE, device}, flags};
}

class RealRepairDriver : public RepairDriver, private DriverFunctions<Tools> {
 public:
  explicit RealRepairDriver(Driver& driver) : driver_(driver) {}

  void Connect() override { Get(); }

  absl::Status LoadKernels(CUstream stream) override {
    return WithEngine([&](kernels::Engine& engine) { return engine.Load(stream); });
  }

  absl::Status Run(const kernels::CopyRequest& request, CUstream stream) override {
    return WithEngine([&](kernels::Engine& engine) { return engine.Run(request, stream); });
  }

  absl::Status Run(const kernels::ReduceRequest& request, CUstream stream) override {
    return WithEngine([&](kernels::Engine& engine) { return engine.Run(request, stream); });
  }

  absl::Status Synchronize(CUstream stream) override {
    return ToStatus(CallRelaxed(&Tools::cuStreamSynchronize, stream));
  }

  absl::Status CopyUnified(const Copy& copy, CUstream stream) override {
    const auto issue = [&](const auto& functions, auto... args) {
      if (copy.is_async) return ToStatus(Call(functions.async, args..., stream));
      const bool is_per_thread = stream == CU_STREAM_PER_THREAD;
      return ToStatus(Call(is_per_thread ? functions.per_thread : functions.legacy, args...));
    };
    if (IsVolume(copy)) {
      const auto volume = UnifiedDescription<CUDA_MEMCPY3D>(copy);
      return issue(kVolumeCopy, &volume);
    }
    if (copy.has_pitch || copy.dst.form != copy.src.form) {
      const auto plane = UnifiedDescription<CUDA_MEMCPY2D>(copy);
      return issue(kPlaneCopy, &plane);
    }
    return issue(kLinearCopy, copy.dst.address, copy.src.address, copy.extent.width);
  }

  absl::StatusOr<Peer> EnablePeerAccess(Address memory, CUstream stream) override {
    CUcontext owner = nullptr;
    CUcontext user = nullptr;
    CUresult result =
        Call(&Tools::cuPointerGetAttribute, &owner, CU_POINTER_ATTRIBUTE_CONTEXT, memory);
    if (result == CUDA_SUCCESS) result = CallRelaxed(&Tools::cuStreamGetCtx, stream, &user);
    if (result == CUDA_SUCCESS) result = Call(&Tools::cuCtxPushCurrent_v2, user);
    if (result != CUDA_SUCCESS) return ToStatus(result);
    result = CallRelaxed(&Tools::cuCtxEnablePeerAccess, owner, 0);
    Call(&Tools::cuCtxPopCurrent_v2, &user);
    const bool was_enabled = result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    if (result != CUDA_SUCCESS && !was_enabled) return ToStatus(result);
    return Peer{owner, was_enabled};
  }

  absl::Status OpenPool(CUmemoryPool pool, int device) override {
    const CUmemAccessDesc access = AccessFor(device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return ToStatus(CallRelaxed(&Tools::cuMemPoolSetAccess, pool, &access, 1));
  }

  absl::Status OpenMapping(const Allocation& mapping, int device) override {
    const CUmemLocation owner = {CU_MEM_LOCATION_TYPE_DEVICE, mapping.device};
    unsigned long long owners_flags = 0;
    Call(&Tools::cuMemGetAccess, &owners_flags, &owner, mapping.base);
    const CUmemAccessDesc access = AccessFor(device, owners_flags == CU_MEM_ACCESS_FLAGS_PROT_READ
                                                         ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                                         : CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return ToStatus(CallRelaxed(&Tools::cuMemSetAccess, mapping.base, mapping.size, &access, 1));
  }

 private:
  // Only a call that has a context gets here, so the driver is loaded.
  absl::Status WithEngine(absl::FunctionRef<absl::Status(kernels::Engine&)> use) {
    Tools& tools = *Get();
    return tools.image.ok() ? use(tools.engine) : tools.image.status();
  }

  // For a call that would otherwise invalidate a capture in progress, on whichever stream.
  template <typename Function, typename... Args>
  CUresult CallRelaxed(Function Tools::* member, Args... args) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (const CUresult refusal = Call(&Tools::cuThreadExchangeStreamCaptureMode, &mode)) {
      return refusal;
    }
    const CUresult result = Call(member, args...);
    Call(&Tools::cuThreadExchangeStreamCaptureMode, &mode);
    return result;
  }

  absl::Status ToStatus(CUresult result) {
    return result == CUDA_SUCCESS ? absl::OkStatus()
                                  : absl::UnknownError(driver_.StatusName(result));
  }

  Driver& driver_;
};

}  // namespace

std::unique_ptr<RepairDriver> MakeRealRepairDriver(Driver& driver) {
  return std::make_unique<RealRepairDriver>(driver);
}

}  // namespace cuvet
