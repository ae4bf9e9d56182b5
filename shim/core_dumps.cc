#include "shim/core_dumps.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/settings.h"
#include "shim/abandoned_locks.h"
#include "shim/driver_functions.h"
#include "shim/driver_output.h"
#include "shim/dump_file.h"
#include "shim/event_threads.h"
#include "shim/process.h"
#include "shim/stall_watch.h"

namespace cuvet {
namespace {

struct DumpFunctions {
  void* driver;

  CUVET_DRIVER_FUNCTION(cuCoredumpSetAttribute);
  CUVET_DRIVER_FUNCTION(cuCoredumpSetAttributeGlobal);
  CUVET_DRIVER_FUNCTION(cuCtxGetLimit);
  CUVET_DRIVER_FUNCTION(cuCtxPopCurrent_v2);
  CUVET_DRIVER_FUNCTION(cuCtxPushCurrent_v2);
  CUVET_DRIVER_FUNCTION(cuCtxSynchronize);
  CUVET_DRIVER_FUNCTION(cuDeviceGetAttribute);
  CUVET_DRIVER_FUNCTION(cuDeviceGetCount);
  CUVET_DRIVER_FUNCTION(cuDeviceGetPCIBusId);
  CUVET_DRIVER_FUNCTION(cuDeviceGetUuid_v2);
  CUVET_DRIVER_FUNCTION(cuDevicePrimaryCtxGetState);
  CUVET_DRIVER_FUNCTION(cuEventCreate);
  CUVET_DRIVER_FUNCTION(cuEventQuery);
  CUVET_DRIVER_FUNCTION(cuEventRecord);
  CUVET_DRIVER_FUNCTION(cuStreamCreate);
  CUVET_DRIVER_FUNCTION(cuThreadExchangeStreamCaptureMode);
};

// The constant banks go too: with them, a kernel whose module prints or asserts gets no dump. The
// arguments are kept even so.
constexpr unsigned kDumpFlags = CU_COREDUMP_LIGHTWEIGHT_FLAGS | CU_COREDUMP_SKIP_ABORT;
constexpr std::string_view kDriversDumpName = "core_%t_%h_%p.nvcudmp";

constexpr const char* kUsersDumpVariables[] = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION",
                                               "CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION",
                                               "CUDA_ENABLE_LIGHTWEIGHT_COREDUMP",
                                               "CUDA_ENABLE_USER_TRIGGERED_COREDUMP",
                                               "CUDA_COREDUMP_FILE",
                                               "CUDA_COREDUMP_GENERATION_FLAGS",
                                               "CUDA_DEVICE_WAITS_ON_EXCEPTION"};
constexpr const char* kToolVariables[] = {"CUDA_INJECTION64_PATH",
                                          "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
                                          "NV_SANITIZER_INJECTION_PORT_BASE"};

constinit std::atomic<bool> has_profiler = false;

bool IsSet(const char* variable) { return !Environment(variable).empty(); }

bool HasUsersDumps() { return Environment(kUsersDumpVariables[0]) == "1"; }

// Neither passes all of the driver's debugging interface through.
bool IsUnderGvisorOrWsl() {
  utsname system = {};
  uname(&system);
  return absl::StrContains(system.version, "Sun Jan 10 15:06:54 PST 2016") ||
         absl::StrContains(system.release, "microsoft");
}

bool IsDumpWriterLoaded() {
  return std::ranges::any_of(LoadedObjects(), [](const LoadedObject& object) {
    return BaseName(object.path).starts_with("libcudadebugger");
  });
}

class RealPostmortem : public Postmortem {
 public:
  void Arm() {
    // Asking the loader under the lock could deadlock with a constructor that calls cuInit.
    if (functions_.Get() == nullptr) return;
    const std::optional<LoadedObject> driver =
        ObjectAt(reinterpret_cast<Address>(functions_.Get()->cuDeviceGetCount));
    const bool has_writer = driver && access(DumpWriterBeside(*driver).c_str(), R_OK) == 0;
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_decided_, true)) return;
    if (const std::string_view obstacle = TryToArm(has_writer); !obstacle.empty()) {
      return MarkUnavailable(obstacle);
    }
    abandoned_locks_.Prepare(*driver);
    is_armed_ = true;
    if (TheLayer().options().patch) ListenToDriver(*driver);
  }

  void OnContextWanted() {
    const std::lock_guard lock(mutex_);
    has_context_ = true;
  }

  // Returns whether dumps are off.
  bool GiveUp(std::string_view why) {
    const std::lock_guard lock(mutex_);
    if (is_armed_ && HasContext()) return false;
    if (is_armed_) {
      Set(CU_COREDUMP_ENABLE_ON_EXCEPTION, false);
      ApplyProgramsSettings();
      PauseListeningToDriver(true);
    }
    const bool was_decided = std::exchange(is_decided_, true);
    if ((is_armed_.exchange(false) || !was_decided) && TheLayer().options().attribution) {
      MarkUnavailable(why);
    }
    return true;
  }

  std::optional<Status> YieldToProgram(CUcoredumpSettings setting, const void* value) {
    constexpr std::string_view kWhy = "the program has core-dump settings of its own";
    if (value == nullptr) return std::nullopt;  // It only asks for the size.
    has_programs_settings_ = true;
    if (GiveUp(kWhy)) return std::nullopt;
    const std::lock_guard lock(mutex_);
    // Dumps stay on, so the program's file and flags apply only while it wants them to be.
    if (setting == CU_COREDUMP_FILE) {
      programs_file_ = static_cast<const char*>(value);
    } else if (setting == CU_COREDUMP_GENERATION_FLAGS) {
      programs_flags_ = *static_cast<const unsigned*>(value);
    } else if (setting == CU_COREDUMP_ENABLE_ON_EXCEPTION) {
      wants_own_dumps_ = *static_cast<const bool*>(value);
    } else {
      return std::nullopt;
    }
    PauseListeningToDriver(wants_own_dumps_);
    if (wants_own_dumps_) {
      ApplyProgramsSettings();
      MarkUnavailable(kWhy);
    } else {
      SetFile(file_.path());
      Set(CU_COREDUMP_GENERATION_FLAGS, kDumpFlags);
    }
    return CUDA_SUCCESS;
  }

  bool has_programs_settings() const { return has_programs_settings_; }

  bool IsDumping() override { return IsWriterNew() || file_.size() != 0; }
  std::optional<CoreDump> ReadDump() override { return file_.Parse(); }
  void DiscardDump() override {
    DisregardStart();
    file_.Clear();
  }
  DriverRemarks ReadRemarks() override { return ReadDriverRemarks(); }
  void DiscardRemarks() override { DiscardDriverRemarks(); }
  bool IsWriterBusy() override { return IsAnyEventThreadBusy(); }
  void PrepareForEndOfContext() override {
    if (has_met_writer_ || IsWriterNew()) abandoned_locks_.AllowTakeOver();
  }
  void WatchEveryExit() override { SettleFaultsAtExit(); }
  void DisregardStart() override { has_met_writer_ = IsDumpWriterLoaded(); }

  bool PassMark(ContextId current, absl::FunctionRef<bool()> gives_up) override {
    // In the stricter modes, these calls would break another thread's capture.
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (!Succeeds(&DumpFunctions::cuThreadExchangeStreamCaptureMode, &mode)) return false;
    const absl::Cleanup restore = [&] {
      Succeeds(&DumpFunctions::cuThreadExchangeStreamCaptureMode, &mode);
    };
    // Only an event with a time reaches the GPU when its stream is idle.
    auto& [stream, event] = marks_[current];
    if ((stream == nullptr &&
         !Succeeds(&DumpFunctions::cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING)) ||
        (event == nullptr && !Succeeds(&DumpFunctions::cuEventCreate, &event, CU_EVENT_DEFAULT)) ||
        !Succeeds(&DumpFunctions::cuEventRecord, event, stream)) {
      return false;
    }
    while (true) {
      const CUresult result = functions_.Call(&DumpFunctions::cuEventQuery, event);
      if (result != CUDA_ERROR_NOT_READY || gives_up()) return result == CUDA_SUCCESS;
    }
  }

  void Synchronize() override { Succeeds(&DumpFunctions::cuCtxSynchronize); }

  Status ErrorOf(CUcontext context) override {
    if (context != nullptr) {
      if (const Status refusal = functions_.Call(&DumpFunctions::cuCtxPushCurrent_v2, context)) {
        return refusal;
      }
    }
    size_t limit = 0;
    const Status status =
        functions_.Call(&DumpFunctions::cuCtxGetLimit, &limit, CU_LIMIT_STACK_SIZE);
    if (context != nullptr) Succeeds(&DumpFunctions::cuCtxPopCurrent_v2, &context);
    return status;
  }

  std::string Identify(int device) override {
    std::string name = "a GPU";
    if (CUuuid uuid = {}; Succeeds(&DumpFunctions::cuDeviceGetUuid_v2, &uuid, device)) {
      name = absl::BytesToHexString({uuid.bytes, sizeof(uuid.bytes)});
      for (const size_t dash : {20, 16, 12, 8}) name.insert(dash, "-");
      name.insert(0, "GPU-");
    }
    char address[32] = {};
    if (Succeeds(&DumpFunctions::cuDeviceGetPCIBusId, address, sizeof(address) - 1, device)) {
      absl::StrAppend(&name, " at PCI address ", address);
    }
    return name;
  }

 private:
  template <typename Function, typename... Args>
  bool Succeeds(Function DumpFunctions::* member, Args... args) {
    return functions_.Call(member, args...) == CUDA_SUCCESS;
  }

  static void MarkUnavailable(std::string_view why) {
    TheLayer().reporter().MarkUnavailable(
        absl::StrCat("which kernel faulted, by a GPU core dump, since ", why));
  }

  // Returns what stands in the way, or nothing.
  std::string_view TryToArm(bool has_writer) {
    if (std::ranges::any_of(kUsersDumpVariables, IsSet))
      return "the environment has core-dump settings";
    if (has_profiler || std::ranges::any_of(kToolVariables, IsSet) || IsDumpWriterLoaded()) {
      return "a profiler or debugger is attached";
    }
    if (HasContext()) return "a context was made before cuvet saw cuInit";
    if (!has_writer) return "the driver's libcudadebugger.so.1 is missing";
    int is_mps = 0;
    Succeeds(&DumpFunctions::cuDeviceGetAttribute, &is_mps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, 0);
    if (is_mps != 0 || IsUnderGvisorOrWsl()) return "it runs under MPS, gVisor or WSL";
    if (!Set(CU_COREDUMP_GENERATION_FLAGS, kDumpFlags)) return "the driver is older than CUDA 12.5";
    const std::optional<DumpFile> file = DumpFile::Create();
    if (file && SetFile(file->path()) && Set(CU_COREDUMP_ENABLE_ON_EXCEPTION, true)) {
      file_ = *file;
      return {};
    }
    ApplyProgramsSettings();
    return file ? "the driver refused" : "no file could be made in memory";
  }

  bool HasContext() {
    int devices = 0;
    Succeeds(&DumpFunctions::cuDeviceGetCount, &devices);
    for (int device = 0; device < devices; ++device) {
      unsigned flags = 0;
      int is_active = 0;
      Succeeds(&DumpFunctions::cuDevicePrimaryCtxGetState, device, &flags, &is_active);
      has_context_ |= is_active != 0;
    }
    return has_context_;
  }

  // For contexts to come, and for the current one.
  bool Set(CUcoredumpSettings setting, void* value, size_t size) {
    size_t own_size = size;
    if (has_context_) Succeeds(&DumpFunctions::cuCoredumpSetAttribute, setting, value, &own_size);
    return Succeeds(&DumpFunctions::cuCoredumpSetAttributeGlobal, setting, value, &size);
  }
  bool Set(CUcoredumpSettings setting, auto value) { return Set(setting, &value, sizeof(value)); }
  bool SetFile(std::string path) { return Set(CU_COREDUMP_FILE, path.data(), path.size() + 1); }

  void ApplyProgramsSettings() {
    SetFile(programs_file_);
    Set(CU_COREDUMP_GENERATION_FLAGS, programs_flags_);
  }

  // Asking the loader takes a lock that a fork would leave held, so it is asked only after a
  // look-up.
  bool IsWriterNew() {
    if (has_met_writer_) return false;
    const uint64_t look_ups = dlsym_calls.load(std::memory_order_relaxed);
    if (look_ups == look_ups_without_writer_) return false;
    if (IsDumpWriterLoaded()) return true;
    look_ups_without_writer_ = look_ups;
    return false;
  }

  DriverFunctions<DumpFunctions> functions_;
  DumpFile file_;
  AbandonedLocks abandoned_locks_;
  std::atomic<bool> has_met_writer_ = false;
  std::atomic<uint64_t> look_ups_without_writer_ = 0;
  // They end with their contexts.
  absl::flat_hash_map<ContextId, std::pair<CUstream, CUevent>> marks_;

  std::mutex mutex_;
  bool is_decided_ = false;
  bool has_context_ = false;
  bool wants_own_dumps_ = false;
  std::string programs_file_{kDriversDumpName};
  unsigned programs_flags_ = CU_COREDUMP_DEFAULT_FLAGS;
  std::atomic<bool> has_programs_settings_ = false;
};

constinit RealPostmortem* the_postmortem = nullptr;

RealPostmortem& ThePostmortem() {
  TheLayer();
  return *the_postmortem;
}

}  // namespace

Postmortem& MakePostmortem() { return *(the_postmortem = new RealPostmortem); }

void ArmDumps() {
  if (TheLayer().options().attribution) ThePostmortem().Arm();
}

void OnContextWanted() { ThePostmortem().OnContextWanted(); }

bool YieldDumpsToCupti() {
  return !HasUsersDumps() && !ThePostmortem().has_programs_settings() &&
         ThePostmortem().GiveUp("CUPTI is watching a static runtime; with cupti=0 it does not");
}

void YieldDumpsToProfiler() {
  has_profiler = true;
  if (internal::layer.load() == nullptr) return;  // The process may never use CUDA.
  if (!ThePostmortem().GiveUp("a profiler uses CUPTI")) WatchForStall();
}

std::optional<Status> YieldDumpsToProgram(CUcoredumpSettings setting, const void* value) {
  return ThePostmortem().YieldToProgram(setting, value);
}

}  // namespace cuvet
