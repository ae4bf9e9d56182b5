#ifndef CUVET_CORE_CHECKS_FAULT_FAULT_DRIVER_H_
#define CUVET_CORE_CHECKS_FAULT_FAULT_DRIVER_H_

#include <optional>
#include <string>

#include "core/checks/fault/assertion.h"
#include "core/state/driver.h"

namespace cuvet {

// Asks the real driver about a fault, bypassing cuvet's hooks. No method waits for the GPU.
class FaultDriver {
 public:
  virtual ~FaultDriver() = default;

  // The error that has killed the current context, if the driver has learnt of one.
  virtual Status CurrentError() = 0;

  // The failed assertion, in any context, that the driver has printed since the last call to this.
  virtual std::optional<FailedAssertion> TakeAssertion() = 0;

  // Whether the user or the program has enabled GPU core dumps. If the process survives a dump,
  // work queued after the fault has run, and a wait for that work may have succeeded.
  virtual bool AreCoreDumpsOn() = 0;

  // "GPU-5c4e... at PCI address 0000:1b:00.0"
  virtual std::string Identify(int device) = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_FAULT_DRIVER_H_
