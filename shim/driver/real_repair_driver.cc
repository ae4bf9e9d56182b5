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

struct FallbackEngine {
  absl::StatusOr<std::string> image = kernels::ReadImageFile();
  kernels::Engine engine{FindForEngine, image.ok() ? image->data() : nullptr};
};

// The three spellings of one copy: synchronous on either default stream, and asynchronous.
template <typename Synchronous, typename Asynchronous>
struct CopyFunctions {
  Synchronous F::* legacy;
  Synchronous F::* per_thread;
  Asynchronous F::* async;
};

constexpr CopyFunctions kLinearCopy = {&F::cuMemcpy, &F::cuMemcpy_ptds, &F::cuMemcpyAsync};
constexpr CopyFunctions kPlaneCopy = {&F::cuMemcpy2DUnaligned_v2, &F::cuMemcpy2DUnaligned_v2_ptds,
                                      &F::cuMemcpy2DAsync_v2};
constexpr CopyFunctions kVolumeCopy = {&F::cuMemcpy3D_v2, &F::cuMemcpy3D_v2_ptds,
                                       &F::cuMemcpy3DAsync_v2};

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

class RealRepairDriver : public RepairDriver, private DriverCaller {
 public:
  explicit RealRepairDriver(Driver& driver) : driver_(driver) {}

  void Connect() override {
    if (Get() != nullptr) Fallback();
  }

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
    return ToStatus(CallRelaxed(&F::cuStreamSynchronize, stream));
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
    CUresult result = Call(&F::cuPointerGetAttribute, &owner, CU_POINTER_ATTRIBUTE_CONTEXT, memory);
    if (result == CUDA_SUCCESS) result = CallRelaxed(&F::cuStreamGetCtx, stream, &user);
    if (result != CUDA_SUCCESS) return ToStatus(result);
    result = InContext(user, [&] { return CallRelaxed(&F::cuCtxEnablePeerAccess, owner, 0); });
    const bool was_enabled = result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    if (result != CUDA_SUCCESS && !was_enabled) return ToStatus(result);
    return Peer{owner, was_enabled};
  }

  absl::Status OpenPool(CUmemoryPool pool, int device) override {
    const CUmemAccessDesc access = AccessFor(device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return ToStatus(CallRelaxed(&F::cuMemPoolSetAccess, pool, &access, 1));
  }

  absl::Status OpenMapping(const Allocation& mapping, int device) override {
    const CUmemLocation owner = {CU_MEM_LOCATION_TYPE_DEVICE, mapping.device};
    unsigned long long owners_flags = 0;
    Call(&F::cuMemGetAccess, &owners_flags, &owner, mapping.base);
    const CUmemAccessDesc access = AccessFor(device, owners_flags == CU_MEM_ACCESS_FLAGS_PROT_READ
                                                         ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                                         : CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return ToStatus(CallRelaxed(&F::cuMemSetAccess, mapping.base, mapping.size, &access, 1));
  }

 private:
  // Made on first use, so that only repair reads the kernels' file.
  FallbackEngine& Fallback() {
    if (fallback_ == nullptr) {
      auto* made = new FallbackEngine;
      if (FallbackEngine* none = nullptr; !fallback_.compare_exchange_strong(none, made))
        delete made;
    }
    return *fallback_;
  }

  absl::Status WithEngine(absl::FunctionRef<absl::Status(kernels::Engine&)> use) {
    return Fallback().image.ok() ? use(Fallback().engine) : Fallback().image.status();
  }

  absl::Status ToStatus(CUresult result) {
    return result == CUDA_SUCCESS ? absl::OkStatus()
                                  : absl::UnknownError(driver_.StatusName(result));
  }

  Driver& driver_;
  std::atomic<FallbackEngine*> fallback_ = nullptr;
};

}  // namespace

std::unique_ptr<RepairDriver> MakeRealRepairDriver(Driver& driver) {
  return std::make_unique<RealRepairDriver>(driver);
}

}  // namespace cuvet
