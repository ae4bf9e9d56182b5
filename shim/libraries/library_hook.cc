#include "shim/libraries/library_hook.h"

namespace cuvet {
namespace {

// Each of the libraries takes 1 for "not initialised" or the like.
constexpr int kLibraryIsAbsent = 1;
constexpr int kNcclInvalidArgument = 4;
constexpr int kNcclInProgress = 7;

int InvalidValueOf(Library library) {
  if (library == Library::kCublas) return CUBLAS_STATUS_INVALID_VALUE;
  return library == Library::kCufft ? CUFFT_INVALID_VALUE : kNcclInvalidArgument;
}

}  // namespace

[[gnu::hot]] int DispatchLibrary(const EntryPoint& entry, const void* target, const Frame& origin,
                                 absl::FunctionRef<void(Translation&)> translate,
                                 absl::FunctionRef<int()> forward) {
  if (target == nullptr) return kLibraryIsAbsent;
  ThreadScope& scope = thread_scope;
  if (IsInternal(Level::kRuntime, scope)) return forward();
  LibraryCall operation;
  Call call = CallOf(entry, origin);
  call.library = &operation;
  std::optional<Translation> translation;
  RunInternal([&] {
    const LibraryCopy* library = LibraryCopy::Of(entry.library, target);
    if (library == nullptr) return;
    translate(translation.emplace(*library, operation));
    TheLayer().Before(operation, call);
  });
  if (!translation) return forward();
  if (call.blocked_with != 0) return InvalidValueOf(entry.library);
  scope.runtime_call = &call;
  operation.status = forward();
  scope.runtime_call = nullptr;
  if (operation.status == 0 && translation->wants_outcome) {
    translation->is_after = true;
    RunInternal([&] { translate(*translation); });
  }
  const bool is_pending = entry.library == Library::kNccl && operation.status == kNcclInProgress;
  if (operation.status != 0 && !is_pending)
    AfterRuntimeCall(operation, call, CUDA_ERROR_INVALID_VALUE);
  return operation.status;
}

}  // namespace cuvet
