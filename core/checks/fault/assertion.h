// Parses the message that the driver prints when a device assertion fails. The message gives the
// source line even if the kernel was built without line information.
#ifndef CUVET_CORE_CHECKS_FAULT_ASSERTION_H_
#define CUVET_CORE_CHECKS_FAULT_ASSERTION_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/operations/operations.h"
#include "core/stack/symbolizer.h"

namespace cuvet {

// The name without scope or template arguments: "Fill" for "ns::Fill<int>". Empty for an operator.
std::string_view BareName(std::string_view function);

// Whether the names are equal but for their scopes and template arguments.
bool HaveSameBareName(std::string_view a, std::string_view b);

struct FailedAssertion {
  SourceFrame place;
  std::string condition;
  Dim block;
  Dim thread;
};

// Collects the assertion of one fault from the lines that the driver prints, one for each thread.
class AssertionReader {
 public:
  // Takes one line of the driver's output, without its newline.
  void Read(std::string_view line);

  // The first thread's assertion. Empty if different ones failed, perhaps in different kernels.
  const std::optional<FailedAssertion>& assertion() const { return assertion_; }

 private:
  bool has_read_one_ = false;
  std::optional<FailedAssertion> assertion_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_ASSERTION_H_
