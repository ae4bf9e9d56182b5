// What the driver prints about a fault. It is all that remains when the driver fails to write the
// dump, and it has an assertion's line even where the kernel has no line information.
#ifndef CUVET_CORE_FAULT_DRIVER_REMARKS_H_
#define CUVET_CORE_FAULT_DRIVER_REMARKS_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/fault/core_dump.h"

namespace cuvet {

// Whether the names are equal but for their scopes and template arguments.
bool HaveSameBareName(std::string_view a, std::string_view b);

struct FailedAssertion {
  SourceFrame place;
  std::string condition;
  CoreDump::Thread thread;
};

struct DriverRemarks {
  // Takes a line without its end. Returns whether it told of a dump's progress.
  bool Read(std::string_view line);

  // Empty if the stack may be of another kernel than the assertion.
  std::span<const std::string> FaultingFunctions() const;

  bool has_failed_assertion = false;
  // The first thread's. Empty if different ones failed, which may be in different kernels.
  std::optional<FailedAssertion> assertion;

  // Of the faulting warp at which the latest dump arrived, if it came that far.
  dump::Exception exception = dump::Exception::kNone;
  std::vector<std::string> functions;  // Symbols, but with -G bare names.
};

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_DRIVER_REMARKS_H_
