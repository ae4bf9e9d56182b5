#include "shim/process.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "core/base/thread_stack.h"
#include "core/options/run_status.h"
#include "core/report/output.h"
#include "shim/driver/real_drivers.h"
#include "shim/ending/crash.h"
#include "shim/ending/second_exit.h"
#include "shim/ending/signal_actions.h"
#include "shim/ending/stopped_threads.h"
#include "shim/frameworks/frameworks.h"
#include "shim/heap/connect.h"
#include "shim/loader/loader.h"
#include "shim/loader/unknown_versions.h"
#include "shim/system_calls.h"

// Since glibc 2.18.
extern "C" [[gnu::weak]] int __cxa_thread_atexit_impl(void (*)(void*), void*, void* library);
extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;

namespace cuvet {
namespace {

// Guards creating the Layer. Its holder never calls the loader, so constructors can safely wait.
constinit std::mutex creation;
constinit std::atomic<pid_t> layers_process = 0;

// An environment variable that falls back on its value at start-up, since a program may clear its
// environment before its first CUDA call, as tests often do.
class Variable {
 public:
  explicit constexpr Variable(const char* name) : name_(name) {}

  void Remember() {
    if (const char* value = std::getenv(name_)) at_start_ = strdup(value);
  }

  std::string Value() const {
    const char* value = std::getenv(name_);
    return value != nullptr ? value : at_start_ != nullptr ? at_start_ : "";
  }

 private:
  const char* name_;
  const char* at_start_ = nullptr;
};

constinit Variable options_variable(kOptionsVariable);
constinit Variable status_variable(kRunStatusVariable);
constinit Variable uncached_variable(kUncachedVariable);

// The first call that started CUDA, in this process or an ancestor, and whether it was the latter.
constinit std::atomic<const Trace*> cuda_start = nullptr;
constinit bool has_inherited_cuda = false;

// Runs in a forked child. CUDA's state does not survive a fork, and the parent's locks may be held.
// A child that goes on to use CUDA gets a new Layer; one that does not prints nothing.
void ForgetParent() {
  internal::layer = nullptr;
  print_period = 0;
  has_inherited_cuda = cuda_start != nullptr;
  std::construct_at(&creation);
}

// The child would inherit protected pages, but not the Layer that lifts the protection.
void UnprotectBeforeFork() {
  Call call;
  if (Layer* layer = internal::layer.load())
    RunInternal([&] { layer->OnHostAccess({HostAccess::Kind::kFork}, call); });
}

// A signal handler may have called exit, on a small alternate stack.
void RunAtExit(absl::FunctionRef<void()> work) {
  HoldSecondExitDuring([&] { RunInternal([&] { WithLargeStack(work); }); });
}

// If so, a signal handler has called exit from inside cuvet, whose locks this thread may hold.
bool HasInterruptedCuvet() { return thread_scope.is_busy; }

void Finish(int status, void*) {
  Layer* layer = internal::layer.load();
  if (layer == nullptr) return;

  AwaitEnd();
  const int seen_by_parent = status & 0xff;
  if (HasInterruptedCuvet()) {
    if (seen_by_parent != 0) WriteLastWords();
    return;
  }
  int wanted = seen_by_parent != 0 ? seen_by_parent : StatusOfSecondExit();
  RunAtExit([&] {
    if (std::string gap = DescribeUnknownVersions(); !gap.empty()) {
      layer->reporter().MarkUnavailable(std::move(gap));
    }
    for (std::string& gap : DescribeUnknownTensors(layer->options().bounds)) {
      layer->reporter().MarkUnavailable(std::move(gap));
    }
    wanted = layer->Finish(wanted);
  });
  // glibc lets an exit handler call exit, and still runs the other handlers and flushes stdio.
  if (wanted != seen_by_parent) std::exit(wanted);
}

void ReachExitStage(ExitStage stage) {
  Layer* layer = internal::layer.load();
  if (layer == nullptr || HasInterruptedCuvet()) return;
  if (HasExitedInsideDriver()) stage = ExitStage::kCutShort;
  RunAtExit([&] { layer->OnExit(stage); });
}

void BeforeExit(void*) {
  BeforeExitHandlers(0);  // If main has returned, glibc's call of exit went unseen.
  ReachExitStage(ExitStage::kMainThreadEnds);
}

// Finish is registered before the program starts, so it runs after every destructor, including
// those of libraries. Any destructor may still free memory.
[[gnu::constructor]] void WatchProcess() {
  RememberStderr();
  options_variable.Remember();
  status_variable.Remember();
  uncached_variable.Remember();
  on_exit(Finish, nullptr);
  // The main thread's thread_local destructors run first at exit, while all contexts still work.
  if (__cxa_thread_atexit_impl != nullptr)
    __cxa_thread_atexit_impl(BeforeExit, nullptr, &__dso_handle);
  pthread_atfork(UnprotectBeforeFork, nullptr, ForgetParent);
}

// Reports, once, that cuvet itself threw an exception.
void ReportOwnFailure(const char* what) {
  static constinit std::atomic<bool> has_reported = false;
  if (has_reported.exchange(true)) return;
  try {
    TheLayer().reporter().Notify(absl::StrCat("some calls go unchecked, as cuvet failed: ", what));
  } catch (const std::exception&) {
    has_reported = false;
  }
}

Layer* NewLayer() {
  std::vector<std::string> problems;
  Options options = ParseOptions(options_variable.Value(), problems);
  FileLog& log = *new FileLog(options, status_variable.Value());
  Driver& driver = *MakeRealDriver([](std::string check) {
                      TheLayer().reporter().MarkUnavailable(std::move(check));
                    }).release();
  FaultAndProgressDriver* fault_driver = MakeRealFaultDriver().release();
  const Drivers drivers = {.queries = &driver,
                           .progress = fault_driver,
                           .fault = fault_driver,
                           .guard = MakeRealGuardDriver().release(),
                           .repair = MakeRealRepairDriver(driver).release(),
                           .bounds = MakeRealBoundsDriver().release()};
  Host& host = *new ThisProcess;
  const HeapConnection heap = options.guard ? ConnectToHeap() : HeapConnection();
  host.WatchHeap(heap.find);
  host.is_uncached = uncached_variable.Value() == "1";
  // System calls would fail on protected memory, and only a patch can prevent that.
  if (options.patch) {
    host.catch_accesses = [] {
      CatchProtectedAccesses();
      WatchSystemCalls();
    };
  }
  if (has_inherited_cuda) host.started_before_fork = cuda_start;
  auto* created = new Layer(std::move(options), drivers, host, log);
  layers_process = getpid();
  on_own_failure = ReportOwnFailure;
  for (std::string& problem : problems) created->reporter().Notify(std::move(problem));
  if (!heap.gap.empty()) created->reporter().MarkUnavailable(heap.gap);
  log.Share(absl::StrCat(kSawCudaCall, "\n"));
  return created;
}

}  // namespace

Options OptionsFromEnvironment() {
  std::vector<std::string> problems;
  return ParseOptions(options_variable.Value(), problems);
}

void OnDriverStarted(std::string_view api, Frame origin) {
  if (cuda_start == nullptr) cuda_start = new Trace(TheLayer().traces().Capture(api, origin));
}

bool IsLayersProcess() { return layers_process != 0 && layers_process == getpid(); }

bool HasInheritedCuda() { return has_inherited_cuda; }

void OnContextStarted() {
  TheLayer().reporter().Announce();
  // Exit handlers run in reverse order, and by now the driver has registered its own.
  static constinit std::atomic<bool> has_handler = false;
  if (has_handler.exchange(true)) return;
  std::atexit([] { ReachExitStage(ExitStage::kDriverEnds); });
  CatchCrashes(DriverObject().value_or(LoadedObject()));
}

Layer& internal::CreateLayer() {
  const std::lock_guard lock(creation);
  if (layer.load() == nullptr) WithLargeStack([] { layer = NewLayer(); });
  return *layer.load();
}

}  // namespace cuvet
