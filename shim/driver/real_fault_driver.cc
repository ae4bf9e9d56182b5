#include <chrono>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/base/settings.h"
#include "shim/driver/driver_functions.h"
#include "shim/driver/driver_output.h"
#include "shim/driver/real_drivers.h"

namespace cuvet {
namespace {

// Ample even on a shared GPU, where each process gets a time slice within a few milliseconds.
constexpr std::chrono::milliseconds kLongestBriefWait(200);

// The progress counters were verified against real faults on driver 580 (CUDA 13.0) and Hopper.
constexpr int kTriedDriverVersion = 13000;
constexpr int kTriedComputeMajor = 9;

class RealFaultDriver : public FaultAndProgressDriver, private DriverCaller {
 public:
  Status CurrentError() override {
    size_t limit = 0;
    return Call(&F::cuCtxGetLimit, &limit, CU_LIMIT_STACK_SIZE);
  }

  Status PollWork(CUcontext context, std::chrono::milliseconds timeout,
                  std::unique_lock<std::mutex> no_capture) override {
    return InContext(context, [&] {
      CUevent event = nullptr;
      if (const CUresult error = Call(&F::cuEventCreate, &event, CU_EVENT_DISABLE_TIMING))
        return error;
      CUresult result = Call(&F::cuCtxRecordEvent, context, event);
      no_capture.unlock();
      if (result == CUDA_SUCCESS)
        result = Relaxed([&] { return Poll(&F::cuEventQuery, event, timeout); });
      Call(&F::cuEventDestroy_v2, event);
      return result;
    });
  }

  std::vector<FailedAssertion> TakeAssertions() override { return TakePrintedAssertions(); }

  bool AreCoreDumpsOn() override {
    unsigned flags = 0;
    Succeeds(&F::cuCtxGetFlags, &flags);
    return (flags & CU_CTX_COREDUMP_ENABLE) != 0 ||
           Environment("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") == "1";
  }

  std::string Identify(int device) override {
    std::string name = "a GPU";
    if (CUuuid uuid = {}; Succeeds(&F::cuDeviceGetUuid_v2, &uuid, device)) {
      name = absl::BytesToHexString({uuid.bytes, sizeof(uuid.bytes)});
      for (const size_t dash : {20, 16, 12, 8}) name.insert(dash, "-");
      name.insert(0, "GPU-");
    }
    char address[32] = {};
    if (Succeeds(&F::cuDeviceGetPCIBusId, address, sizeof(address) - 1, device)) {
      absl::StrAppend(&name, " at PCI address ", address);
    }
    return name;
  }

  void RunIn(CUcontext context, absl::FunctionRef<void()> work) override {
    if (context != nullptr) RelaxedIn(context, work);
  }

  std::optional<uint64_t> IdOf(CUstream stream) override {
    unsigned long long id = 0;
    return Succeeds(&F::cuStreamGetId, stream, &id) ? std::optional<uint64_t>(id) : std::nullopt;
  }

  [[gnu::hot]] std::optional<uint64_t> IdOf(CUcontext context) override {
    unsigned long long id = 0;
    return Succeeds(&F::cuCtxGetId, context, &id) ? std::optional<uint64_t>(id) : std::nullopt;
  }

  // Prefer _v2: for a green context's stream, the older call returns the green context itself.
  CUcontext ContextOf(CUstream stream) override {
    CUcontext context = nullptr;
    CUgreenCtx green = nullptr;
    if (!Succeeds(&F::cuStreamGetCtx_v2, stream, &context, &green)) {
      Succeeds(&F::cuStreamGetCtx, stream, &context);
    }
    return context;
  }

  CUstream CreateStream() override {
    return Ask<CUstream>(&F::cuStreamCreate, CU_STREAM_NON_BLOCKING).value_or(nullptr);
  }

  void DestroyStream(CUstream stream) override { Succeeds(&F::cuStreamDestroy_v2, stream); }

  // Records a timing event, since no other event reaches the GPU when its stream is idle.
  bool EnqueueEmptyWork(CUstream stream, int count) override {
    CUevent event = nullptr;
    if (!Succeeds(&F::cuEventCreate, &event, CU_EVENT_DEFAULT)) return false;
    while (count > 0 && Succeeds(&F::cuEventRecord, event, stream)) --count;
    Succeeds(&F::cuEventDestroy_v2, event);
    return count == 0;
  }

  bool WaitBriefly(CUstream stream) override {
    return Poll(&F::cuStreamQuery, stream, kLongestBriefWait) == CUDA_SUCCESS;
  }

  std::optional<Address> Pin(void* memory, size_t bytes) override {
    constexpr unsigned kFlags = CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_PORTABLE;
    CUdeviceptr address = 0;
    if (CallRelaxed(&F::cuMemHostRegister_v2, memory, bytes, kFlags) != CUDA_SUCCESS ||
        CallRelaxed(&F::cuMemHostGetDevicePointer_v2, &address, memory, 0) != CUDA_SUCCESS)
      return std::nullopt;
    return address;
  }

  // Keep the memory barrier: without it, a later fault would lose the values already written.
  bool EnqueueWrite(CUstream stream, Address address, uint32_t value) override {
    return Succeeds(&F::cuStreamWriteValue32_v2, stream, address, value,
                    CU_STREAM_WRITE_VALUE_DEFAULT);
  }

  bool WereCountersTriedOn(int device) override {
    int version = 0;
    int major = 0;
    Succeeds(&F::cuDriverGetVersion, &version);
    Succeeds(&F::cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
             device);
    return version == kTriedDriverVersion && major == kTriedComputeMajor;
  }

  void Connect() override { Get(); }

 private:
  static CUresult Poll(auto query, auto handle, std::chrono::milliseconds timeout) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (true) {
      const bool is_last_try = std::chrono::steady_clock::now() > deadline;
      const CUresult result = Call(query, handle);
      if (result != CUDA_ERROR_NOT_READY || is_last_try) return result;
    }
  }
};

}  // namespace

std::unique_ptr<FaultAndProgressDriver> MakeRealFaultDriver() {
  return std::make_unique<RealFaultDriver>();
}

}  // namespace cuvet
