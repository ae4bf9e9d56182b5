#ifndef CUVET_CORE_CHECKS_FAULT_FAULT_DRIVER_H_
#define CUVET_CORE_CHECKS_FAULT_FAULT_DRIVER_H_

#include <optional>
#include <string>

#include "core/checks/fault/assertion.h"
#include "core/state/driver.h"

namespace cuvet {

// What the real driver can tell of a fault, past every hook. None of it waits.
class FaultDriver {
 public:
  virtual ~FaultDriver() = default;

  // The error that has killed the current context, if the driver has learnt of one.
  virtual Status CurrentError() = 0;

  // The assertion that the driver has printed since this was last asked, of any context.
  virtual std::optional<FailedAssertion> TakeAssertion() = 0;

  // Whether the user or the program has asked for GPU core dumps. If the process outlives one, work
  // behind the fault has run and a wait for it may have succeeded.
  virtual bool AreCoreDumpsOn() = 0;

  // "GPU-5c4e... at PCI address 0000:1b:00.0"
  virtual std::string Identify(int device) = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_FAULT_DRIVER_H_
