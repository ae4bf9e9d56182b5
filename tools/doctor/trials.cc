#include "tools/doctor/trials.h"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/loaded_objects.h"
#include "shim/static_runtime/cupti_search/cupti_search.h"

// The second step lets cuda.h turn a name into that of its current version.
#define CUVET_QUOTE(name) #name
#define CUVET_SYMBOL(name) CUVET_QUOTE(name)
#define CUVET_FUNCTION(cuda, name) (cuda).Find<decltype(name)>(CUVET_SYMBOL(name))
#define CUVET_MUST(cuda, name, ...) (cuda).Check(#name, CUVET_FUNCTION(cuda, name)(__VA_ARGS__))

namespace cuvet {

// The driver, as any program that loads it sees it.
class TrialDriver {
 public:
  TrialDriver() : library_(dlopen("libcuda.so.1", RTLD_NOW)) {
    if (library_ == nullptr) {
      throw std::runtime_error(absl::StrCat("no NVIDIA driver: ", dlerror()));
    }
  }

  template <typename Function>
  Function* Find(const char* name) {
    void* function = dlsym(library_, name);
    if (function == nullptr) throw std::runtime_error(absl::StrCat("the driver lacks ", name));
    return reinterpret_cast<Function*>(function);
  }

  void Check(std::string_view call, CUresult result) {
    if (result == CUDA_SUCCESS) return;
    const char* name = nullptr;
    CUVET_FUNCTION(*this, cuGetErrorName)(result, &name);
    throw std::runtime_error(
        absl::StrCat(call, " failed with ", name != nullptr ? name : absl::StrCat(result)));
  }

 private:
  void* library_;
};

namespace {

constexpr size_t kTrialBytes = 100;
constexpr int kOldestDriver = 12000;

// A mangled name is what tells cuvet that a parameter is a pointer.
constexpr char kTrialPtx[] = R"(.version 7.0
.target sm_52
.address_size 64
.visible .entry _Z4IdlePi(.param .u64 unused) {
  ret;
}
.visible .entry _Z5StorePi(.param .u64 data) {
  .reg .u64 %rd<3>;
  ld.param.u64 %rd1, [data];
  cvta.to.global.u64 %rd2, %rd1;
  st.global.u32 [%rd2], 1;
  ret;
})";

void StartContext(TrialDriver& cuda) {
  CUcontext context = nullptr;
  CUVET_MUST(cuda, cuInit, 0);
  CUVET_MUST(cuda, cuDevicePrimaryCtxRetain, &context, 0);
  CUVET_MUST(cuda, cuCtxSetCurrent, context);
}

CUdeviceptr AllocateForTrial(TrialDriver& cuda) {
  CUdeviceptr data = 0;
  CUVET_MUST(cuda, cuMemAlloc, &data, kTrialBytes);
  return data;
}

void LaunchForTrial(TrialDriver& cuda, const char* name, CUdeviceptr data) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUVET_MUST(cuda, cuModuleLoadData, &module, kTrialPtx);
  CUVET_MUST(cuda, cuModuleGetFunction, &kernel, module, name);
  void* arguments[] = {&data};
  CUVET_FUNCTION(cuda, cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
  CUVET_FUNCTION(cuda, cuCtxSynchronize)();
}

void CopyTooMuch(TrialDriver& cuda) {
  const char host[kTrialBytes + 28] = {};
  CUVET_FUNCTION(cuda, cuMemcpyHtoD)(AllocateForTrial(cuda), host, sizeof(host));
}

// The kernel leaves its argument alone, so nothing faults.
void LaunchOnFreed(TrialDriver& cuda) {
  const CUdeviceptr data = AllocateForTrial(cuda);
  CUVET_MUST(cuda, cuMemFree, data);
  LaunchForTrial(cuda, "_Z4IdlePi", data);
}

void LaunchOnNull(TrialDriver& cuda) { LaunchForTrial(cuda, "_Z5StorePi", 0); }

// The write lands in the canary, so nothing faults.
void WritePastEnd(TrialDriver& cuda) {
  const CUdeviceptr data = AllocateForTrial(cuda);
  CUVET_MUST(cuda, cuStreamWriteValue32, nullptr, data + kTrialBytes, 1, 0);
  CUVET_MUST(cuda, cuCtxSynchronize);
  CUVET_MUST(cuda, cuMemFree, data);
}

void FillFromTwoStreams(TrialDriver& cuda) {
  const CUdeviceptr data = AllocateForTrial(cuda);
  for (const unsigned char value : {1, 2}) {
    CUstream stream = nullptr;
    CUVET_MUST(cuda, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    CUVET_MUST(cuda, cuMemsetD8Async, data, value, kTrialBytes, stream);
  }
  CUVET_MUST(cuda, cuCtxSynchronize);
}

void CopyOverItself(TrialDriver& cuda) {
  const CUdeviceptr data = AllocateForTrial(cuda);
  CUVET_MUST(cuda, cuMemcpyDtoD, data + 4, data, kTrialBytes - 4);
  CUVET_MUST(cuda, cuCtxSynchronize);
}

constexpr Trial kTrials[] = {
    {"interception", "a copy past the end", "", Rule::kCopyOutOfBounds, CopyTooMuch},
    {"kernel arguments", "a launch with a freed pointer", "", Rule::kLaunchFreedArgument,
     LaunchOnFreed},
    {"--guard", "a write past the end", "guard=1", Rule::kGuardOverrun, WritePastEnd},
    {"--stream-order", "a race of two streams", "stream_order=1", Rule::kStreamRace,
     FillFromTwoStreams},
    {.name = "--repair",
     .mistake = "an overlapping copy",
     .options = "repair=1",
     .rule = Rule::kCopyOverlap,
     .plant = CopyOverItself,
     .must_be_repaired = true},
    {.name = "kernel faults",
     .mistake = "a store through a null pointer",
     .options = "",
     .rule = Rule::kKernelFault,
     .plant = LaunchOnNull,
     .faults = true},
};

std::string FileOf(const void* function) {
  const std::optional<LoadedObject> object = ObjectAt(reinterpret_cast<Address>(function));
  return object ? object->path : "an unknown file";
}

void SurveyCupti() {
  std::error_code error;
  for (const std::string& path :
       CuptiCandidates(std::filesystem::read_symlink("/proc/self/exe", error))) {
    void* cupti = dlopen(path.c_str(), RTLD_LAZY);
    const void* subscribe = cupti != nullptr ? dlsym(cupti, "cuptiSubscribe") : nullptr;
    if (subscribe == nullptr) continue;
    std::cout << "CUPTI\t" << FileOf(subscribe) << "\n";
    return;
  }
  std::cout << "CUPTI\tnot found; only --cupti needs it\n";
}

void SurveyDevice(TrialDriver& cuda, CUdevice device) {
  char name[256] = {};
  size_t bytes = 0;
  CUVET_MUST(cuda, cuDeviceGetName, name, sizeof(name) - 1, device);
  CUVET_MUST(cuda, cuDeviceTotalMem, &bytes, device);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    CUVET_MUST(cuda, cuDeviceGetAttribute, &value, which, device);
    return value;
  };
  std::cout << absl::StrFormat(
      "device %d\t%s, sm_%d%d, %d MiB%s\n", device, name,
      attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
      attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR), bytes >> 20,
      attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0 ? "" : ", without prefetches");
}

void Survey() {
  SurveyCupti();
  TrialDriver cuda;
  int version = 0;
  auto* const get_version = CUVET_FUNCTION(cuda, cuDriverGetVersion);
  cuda.Check("cuDriverGetVersion", get_version(&version));
  std::cout << absl::StrFormat("driver\tfor CUDA %d.%d%s, %s\n", version / 1000,
                               version % 1000 / 10,
                               version < kOldestDriver ? " (cuvet needs 12.0)" : "",
                               FileOf(reinterpret_cast<const void*>(get_version)));
  int devices = 0;
  CUVET_MUST(cuda, cuInit, 0);
  CUVET_MUST(cuda, cuDeviceGetCount, &devices);
  for (int device = 0; device < devices; ++device) SurveyDevice(cuda, device);
}

}  // namespace

std::span<const Trial> Trials() { return kTrials; }

bool RunTrial(std::string_view name) {
  try {
    if (name == kSurvey) return Survey(), true;
    const Trial* trial = std::ranges::find(kTrials, name, &Trial::name);
    if (trial == std::end(kTrials)) throw std::runtime_error("there is no such trial");
    TrialDriver cuda;
    StartContext(cuda);
    trial->plant(cuda);
    return true;
  } catch (const std::runtime_error& error) {
    std::cout << error.what() << "\n";
    return false;
  }
}

}  // namespace cuvet
