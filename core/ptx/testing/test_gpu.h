#ifndef CUVET_CORE_PTX_TESTING_TEST_GPU_H_
#define CUVET_CORE_PTX_TESTING_TEST_GPU_H_

// Does what the bounds check does around a launch, on the interpreter.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ptx/launch_bounds.h"
#include "core/ptx/record.h"
#include "core/ptx/rewriter.h"
#include "core/ptx/testing/interpreter.h"

namespace cuvet::ptx::testing {

template <typename... Values>
std::vector<std::string> Arguments(const Values&... values) {
  return {std::string(reinterpret_cast<const char*>(&values), sizeof(values))...};
}

struct Outcome {
  CheckedKernel kernel;
  bool has_faulted = false;
  std::optional<BadAccess> bad;
  // Such as "write of 4 at 128 in argument 1", or "nothing".
  std::string summary = "nothing";

  const Site& site() const { return kernel.sites.at(bad.value().site); }
};

class TestGpu {
 public:
  // Tensors follow each other with no gap, unless one is asked for. Each starts as 1, 2, 3 ... in
  // 32-bit words. The gaps and a megabyte on either side are mapped too.
  Address NewTensor(uint64_t bytes, uint64_t gap_before = 0);
  // The same for a variable of the original module.
  Address NewVariable(std::string_view name, uint64_t bytes);
  Memory& memory() { return memory_; }

  // Runs the checked copy. Unless that skips accesses, it fails the test if the original has
  // another effect.
  Outcome Run(const std::string& ptx, std::string_view kernel, Launch launch,
              RewriteOptions options = {});

 private:
  static constexpr Address kFirstTensor = (uint64_t{0x7f01} << 32) - 256;
  static constexpr uint64_t kMargin = 1 << 20;

  std::optional<Extent> Find(Address address) const;
  std::vector<RootBounds> BoundsOf(const CheckedKernel& kernel, const Launch& launch) const;

  Memory memory_;
  std::vector<Extent> tensors_;
  std::map<std::string, uint64_t, std::less<>> variables_;
  Address end_ = kFirstTensor;
};

}  // namespace cuvet::ptx::testing

#endif  // CUVET_CORE_PTX_TESTING_TEST_GPU_H_
