// Types and helpers that all repairs share.
#ifndef CUVET_CORE_CHECKS_REPAIR_REMEDY_H_
#define CUVET_CORE_CHECKS_REPAIR_REMEDY_H_

#include "absl/status/statusor.h"
#include "core/operations/call.h"
#include "core/operations/operations.h"

namespace cuvet {

// What is to become of a call, now that its repair has been tried.
enum class Remedy : uint8_t {
  kNone,          // No repair applies: go on as with repair=0.
  kCarriedOut,    // The work is enqueued, or was not needed: answer with success.
  kCleared,       // The call will work as it is: forward it.
  kLeftToDriver,  // Forward the runtime call, and repair the driver calls that it makes.
  kDefaultKind,   // Like kLeftToDriver, with the copy's kind changed to cudaMemcpyDefault.
};

// The outcome of a repair. An error means that it was tried and failed. That counts as kNone,
// except that a call which is expected to kill its context is then blocked.
using Attempt = absl::StatusOr<Remedy>;

inline Attempt CarriedOutIf(const absl::Status& status) {
  return status.ok() ? Attempt(Remedy::kCarriedOut) : Attempt(status);
}

// Marks the call as failed, so that a dry run also applies the rules that wait for CUDA's refusal.
inline Call AsIfRefused(Call call) {
  call.status = CUDA_ERROR_INVALID_VALUE;
  return call;
}

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_REPAIR_REMEDY_H_
