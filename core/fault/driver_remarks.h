// What the driver prints about a fault. It is all that remains when the driver fails to write the
// dump, and it has an assertion's line even where the kernel has no line information.
#ifndef CUVET_CORE_FAULT_DRIVER_REMARKS_H_
#define CUVET_CORE_FAULT_DRIVER_REMARKS_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/fault/core_dump.h"

namespace cuvet {

struct FailedAssertion {
  // Whether it stands in a function of this name, whatever the scope and template arguments.
  bool IsIn(std::string_view function) const;

  SourceFrame place;
  std::string condition;
  CoreDump::Thread thread;
};

struct DriverRemarks {
  // Takes a line without its end. Returns whether it told of a dump's progress.
  bool Read(std::string_view line);

  bool has_failed_assertion = false;
  // The first thread's. Empty if different ones failed, which may be in different kernels.
  std::optional<FailedAssertion> assertion;
  // The symbol at the bottom of a faulting warp's stack: the kernel's, unless the stack was cut.
  std::string outermost_function;
};

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_DRIVER_REMARKS_H_
