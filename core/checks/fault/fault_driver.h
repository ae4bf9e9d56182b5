#ifndef CUVET_CORE_CHECKS_FAULT_FAULT_DRIVER_H_
#define CUVET_CORE_CHECKS_FAULT_FAULT_DRIVER_H_

#include <chrono>
#include <mutex>
#include <string>
#include <vector>

#include "core/checks/fault/assertion.h"
#include "core/state/driver.h"

namespace cuvet {

// Asks the real driver about a fault, bypassing cuvet's hooks.
class FaultDriver {
 public:
  virtual ~FaultDriver() = default;

  // The error that has killed the current context, if the driver has learnt of one.
  virtual Status CurrentError() = 0;

  // Polls until the context's work so far has ended, for at most `timeout`. Returns its error, or
  // CUDA_ERROR_NOT_READY. Needs a driver for CUDA 12.5. No capture may be in progress until it
  // releases `no_capture`.
  virtual Status PollWork(CUcontext context, std::chrono::milliseconds timeout,
                          std::unique_lock<std::mutex> no_capture) = 0;

  // The failed assertions, in any context, that the driver has printed since the last call to this.
  virtual std::vector<FailedAssertion> TakeAssertions() = 0;

  // Whether the user or the program has enabled GPU core dumps. If the process survives a dump,
  // work queued after the fault has run, and a wait for that work may have succeeded.
  virtual bool AreCoreDumpsOn() = 0;

  // "GPU-5c4e... at PCI address 0000:1b:00.0"
  virtual std::string Identify(int device) = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_FAULT_DRIVER_H_
