#include "shim/static_runtime/cupti_callbacks.h"

#include <cupti_callbacks.h>
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "shim/loader/loader.h"
#include "shim/process.h"
#include "shim/static_runtime/cupti_search/cupti_search.h"
#include "shim/static_runtime/static_runtime.h"

namespace cuvet {
namespace {

// Larger than the CUPTI callback id of any runtime function.
constexpr CUpti_CallbackId kCallbackIdLimit = 1024;

constexpr int kCuda11 = 11000;
constexpr int kCuda13 = 13000;

constexpr std::string_view kYieldedToProfiler = "a profiler took CUPTI over";

enum class CuptiState : uint8_t { kIdle, kStarted, kRunning, kYielded };

struct Subscription {
  decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
  decltype(&cuptiEnableCallback) enable = nullptr;
  CUpti_SubscriberHandle subscriber = nullptr;
  const EntryPoint* entries[kCallbackIdLimit] = {};
  PerThread<Call> calls;

  // Runtimes before CUDA 13 check a launch's grid and block themselves.
  std::atomic<bool> wants_launches = false;
  std::mutex switching;
};

constinit std::atomic<CuptiState> cupti_state = CuptiState::kIdle;
constinit Subscription* subscription = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local int newest_requested = 0;

template <typename Function>
Function* Find(void* cupti, const char* name) {
  return reinterpret_cast<Function*>(RealDlsym(cupti, name));
}
#define CUVET_FIND(cupti, name) Find<decltype(name)>(cupti, #name)

void MarkUnavailable(std::string_view why) {
  TheLayer().reporter().MarkUnavailable(
      absl::StrCat("calls that a static runtime rejects by itself, since ", why));
}

void OnRuntimeCall(void*, CUpti_CallbackDomain, CUpti_CallbackId id, const void* data) {
  const auto& callback = *static_cast<const CUpti_CallbackData*>(data);
  ThreadScope& scope = thread_scope;
  // Skip cuvet's own calls, and calls that a wrapper is already handling.
  if (scope.is_busy || (scope.runtime_call != nullptr && !scope.is_from_cupti)) return;
  const EntryPoint* entry = id < kCallbackIdLimit ? subscription->entries[id] : nullptr;
  const bool enters = callback.callbackSite == CUPTI_API_ENTER;
  if (entry == nullptr || (!enters && scope.runtime_call == nullptr)) return;
  const Frame origin = CallerFrame();
  RunInternal([&] {
    Call& call = subscription->calls.Mine();
    if (enters) call = CallOf(*entry, origin);
    call.origin = origin;
    entry->static_hooks.check(
        callback.functionParams, call,
        enters ? std::nullopt
               : std::optional(*static_cast<const Status*>(callback.functionReturnValue)));
    scope.runtime_call = enters ? &call : nullptr;
    scope.is_from_cupti = enters;
  });
}

void SwitchCallbacks() {
  const std::lock_guard lock(subscription->switching);
  if (!IsCuptiRunning()) return;
  for (CUpti_CallbackId id = 0; id < kCallbackIdLimit; ++id) {
    if (subscription->entries[id] == nullptr) continue;
    const bool on =
        !subscription->entries[id]->static_hooks.is_launch || subscription->wants_launches;
    subscription->enable(on ? 1 : 0, subscription->subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
  }
}

// Maps callback ids to entry points by name. CUPTI's names, such as "cudaMemcpy2D_ptds_v7000", end
// with the CUDA version that introduced the signature.
void MatchCallbacks(void* cupti) {
  const auto name_of = CUVET_FIND(cupti, cuptiGetCallbackName);
  if (name_of == nullptr) return;
  absl::flat_hash_map<std::string_view, std::vector<const EntryPoint*>> watched;
  for (const EntryPoint* entry : EntryPoints()) {
    if (entry->static_hooks.check != nullptr) watched[entry->name].push_back(entry);
  }
  for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
    const char* name = nullptr;
    if (name_of(CUPTI_CB_DOMAIN_RUNTIME_API, id, &name) != CUPTI_SUCCESS || name == nullptr)
      continue;
    const std::string_view versioned = name;
    const size_t suffix = versioned.rfind("_v");
    const auto entries = watched.find(versioned.substr(0, suffix));
    if (suffix == std::string_view::npos || entries == watched.end()) continue;
    const int major = std::atoi(name + suffix + 2) / 1000;
    const auto exact = std::ranges::find(entries->second, major, &EntryPoint::runtime_major);
    subscription->entries[id] = exact != entries->second.end() ? *exact : entries->second.back();
  }
  // Asking for invalid ids left an error in CUPTI that a profiler would take for its own.
  if (const auto clear = Find<CUptiResult()>(cupti, "cuptiGetLastError")) clear();
}

// For a forked child, which must not touch its parent's CUPTI.
void ForgetCupti() {
  if (IsCuptiRunning()) cupti_state = CuptiState::kStarted;
}

// Loads CUPTI and subscribes. Returns the reason for a failure, or "" on success.
std::string Subscribe() {
  if (!TheLayer().options().cupti) return "it could not be patched (--cupti sees them)";
  if (std::getenv("CUDA_INJECTION64_PATH") != nullptr) return "a profiler is attached";
  for (const std::string& path : CuptiCandidates()) {
    void* cupti = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (cupti == nullptr) continue;
    const auto subscribe = CUVET_FIND(cupti, cuptiSubscribe);
    subscription = new Subscription{CUVET_FIND(cupti, cuptiUnsubscribe),
                                    CUVET_FIND(cupti, cuptiEnableCallback)};
    if (subscribe == nullptr || subscription->unsubscribe == nullptr ||
        subscription->enable == nullptr) {
      return absl::StrCat(path, " is not CUPTI");
    }
    if (const CUptiResult result = subscribe(&subscription->subscriber, OnRuntimeCall, nullptr)) {
      return absl::StrCat("CUPTI refused to subscribe, with error ", result);
    }
    MatchCallbacks(cupti);
    pthread_atfork(nullptr, nullptr, ForgetCupti);
    return "";
  }
  return "CUPTI (libcupti.so) was not found";
}

}  // namespace

void NoteRequestedVersion(int cuda_version) {
  newest_requested = std::max(newest_requested, cuda_version);
}

void StartCuptiFor(Address caller) {
  const int version = std::exchange(newest_requested, 0);
  // A caller in no loaded object is JIT-compiled code, which calls the driver directly.
  const std::optional<LoadedObject> object = ObjectAt(caller);
  if (!object || !MayHoldUsersRuntime(*object) || !HasUnwatchedRuntime(*object)) return;
  if (CuptiState state = CuptiState::kIdle;
      cupti_state.compare_exchange_strong(state, CuptiState::kStarted)) {
    const std::string problem = Subscribe();
    dlerror();
    if (!problem.empty()) return MarkUnavailable(problem);
    if (cupti_state.exchange(CuptiState::kRunning) == CuptiState::kYielded) YieldCupti();
  } else if (state == CuptiState::kYielded) {
    MarkUnavailable(kYieldedToProfiler);
  }
  if (!IsCuptiRunning()) return;
  if (version >= kCuda11 && version < kCuda13) subscription->wants_launches = true;
  SwitchCallbacks();
}

void YieldCupti() {
  if (cupti_state.exchange(CuptiState::kYielded) != CuptiState::kRunning) return;
  const std::lock_guard lock(subscription->switching);
  subscription->unsubscribe(subscription->subscriber);
  MarkUnavailable(kYieldedToProfiler);
}

bool IsCuptiRunning() {
  return cupti_state.load(std::memory_order_acquire) == CuptiState::kRunning;
}

}  // namespace cuvet
