#include "shim/intercept/dispatch.h"

#include "core/base/no_cancellation.h"
#include "shim/driver/driver_output.h"
#include "shim/loader/loader.h"
#include "shim/loader/unknown_versions.h"

namespace cuvet {

// cuGetProcAddress does not create the Layer: it may be called under the loader's lock, or in a
// process that never goes on to use CUDA.
Status Dispatch(const EntryPoint&, const ProcAddressRequest& request, const Frame&,
                Forward forward) {
  NoteRequestedVersion(request.cuda_version);
  const Status status = forward(Arguments::kAsGiven);
  if (status == CUDA_SUCCESS && request.name != nullptr && request.result != nullptr &&
      *request.result != nullptr) {
    RunInternal([&] {
      *request.result = WrapperFor(request.name, *request.result);
      if (!IsInCuvet(*request.result)) NoteUnwrappedLookup(request.name, request.cuda_version);
    });
  }
  return status;
}

Status Dispatch(const EntryPoint& entry, const InitRequest&, const Frame& origin, Forward forward) {
  const Status status = Dispatch(entry, Operation{.is_probe = true}, origin, forward);
  if (status != CUDA_SUCCESS || thread_scope.is_busy) return status;
  RunInternal([&] {
    const NoCancellation no_cancellation;
    if (entry.looked_up.load() != nullptr) StartTapFor(origin.pc);
    BindDriver();
    if (TheLayer().options().patch) ListenToDriver();
  });
  return status;
}

Status Dispatch(const EntryPoint&, const ProfilerRequest&, const Frame&, Forward forward) {
  RunInternal(YieldTap);
  return forward(Arguments::kAsGiven);
}

Status LookForFault(const EntryPoint& entry, const Frame& origin, Status status) {
  if (!IsSticky(status)) return status;
  return Dispatch(entry, Operation{}, origin, [&](Arguments) { return status; });
}

Status RefuseAbsent(const EntryPoint& entry) {
  constexpr Status kCuptiNotSupported = 27;
  if (entry.library == Library::kCupti) return kCuptiNotSupported;
  return DriverHandle() != nullptr ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_NOT_INITIALIZED;
}

}  // namespace cuvet
