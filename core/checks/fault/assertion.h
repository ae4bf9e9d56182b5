// Parses the message that the driver prints when a device assertion fails. The message gives the
// source line even if the kernel was built without line information.
#ifndef CUVET_CORE_CHECKS_FAULT_ASSERTION_H_
#define CUVET_CORE_CHECKS_FAULT_ASSERTION_H_

#include <string>
#include <string_view>
#include <vector>

#include "core/operations/operations.h"
#include "core/stack/symbolizer.h"

namespace cuvet {

// Whether the names are equal but for their scopes and template arguments.
bool HaveSameBareName(std::string_view a, std::string_view b);

struct FailedAssertion {
  SourceFrame place;
  std::string condition;
  Dim block;
  Dim thread;
};

// Collects the assertions of one fault from the lines that the driver prints, one for each thread.
class AssertionReader {
 public:
  // Takes one line of the driver's output, without its newline.
  void Read(std::string_view line);

  // Each distinct assertion, with the first thread that failed it. Several may come from one
  // kernel, or from kernels that ran at the same time.
  const std::vector<FailedAssertion>& assertions() const { return assertions_; }

 private:
  static constexpr size_t kMostAssertions = 4;

  std::vector<FailedAssertion> assertions_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_ASSERTION_H_
