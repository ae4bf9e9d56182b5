#include "shim/intercept/dispatch.h"

#include "core/base/no_cancellation.h"
#include "core/stack/frameworks.h"
#include "shim/driver/driver_output.h"
#include "shim/loader/loader.h"
#include "shim/loader/unknown_versions.h"

namespace cuvet {

namespace {

// Each of PyTorch's operations asks these several times, through the shared runtime or a library.
// A fault is noticed at another call, and PyTorch tells the user itself of a use after a fork.
bool IsTooHotToWrap(std::string_view name, Address caller) {
  const bool asks_device = name == "cuCtxGetDevice";
  if (!asks_device && name != "cuKernelGetAttribute" && name != "cuFuncGetAttribute") return false;
  const std::string path = ObjectAt(caller).value_or(LoadedObject()).path;
  return IsNvidiaLibrary(FrameworkAt(caller)) ||
         (asks_device && BaseName(path).starts_with("libcudart"));
}

}  // namespace

// cuGetProcAddress does not create the Layer: it may be called under the loader's lock, or in a
// process that never goes on to use CUDA.
Status Dispatch(const EntryPoint&, const ProcAddressRequest& request, const Frame& origin,
                Forward forward) {
  NoteRequestedVersion(request.cuda_version);
  const Status status = forward(Arguments::kAsGiven);
  if (status == CUDA_SUCCESS && request.name != nullptr && request.result != nullptr &&
      *request.result != nullptr) {
    RunInternal([&] {
      if (IsTooHotToWrap(request.name, origin.pc)) return;
      *request.result = WrapperFor(request.name, *request.result);
      if (!IsInCuvet(*request.result)) NoteUnwrappedLookup(request.name, request.cuda_version);
    });
  }
  return status;
}

Status Dispatch(const EntryPoint& entry, const InitRequest&, const Frame& origin, Forward forward) {
  const Status status = Dispatch(entry, StartDriver{{.is_probe = true}}, origin, forward);
  if (status != CUDA_SUCCESS || thread_scope.is_busy) return status;
  RunInternal([&] {
    const NoCancellation no_cancellation;
    if (entry.looked_up.load() != nullptr) StartCuptiFor(origin.pc);
    BindDriver();
    const Call* outer = thread_scope.is_from_cupti ? nullptr : thread_scope.runtime_call;
    OnDriverStarted(outer != nullptr ? outer->api : entry.name,
                    outer != nullptr ? outer->origin : origin);
    if (TheLayer().options().patch) ListenToDriver();
  });
  return status;
}

Status Dispatch(const EntryPoint&, const ProfilerRequest&, const Frame&, Forward forward) {
  RunInternal(YieldCupti);
  return forward(Arguments::kAsGiven);
}

void DispatchFailure(const EntryPoint& entry, bool is_question, const Frame& origin,
                     Status status) {
  const auto repeat = [&](Arguments) { return status; };
  if (!is_question) {
    Dispatch(entry, Operation{}, origin, repeat);
  } else if (IsSticky(status) || (status == CUDA_ERROR_NOT_INITIALIZED && HasInheritedCuda())) {
    Dispatch(entry, Question{{.is_probe = true}}, origin, repeat);
  }
}

Status RefuseAbsent(const EntryPoint& entry) {
  constexpr Status kCuptiNotSupported = 27;
  if (entry.library == Library::kCupti) return kCuptiNotSupported;
  return DriverHandle() != nullptr ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_NOT_INITIALIZED;
}

}  // namespace cuvet
