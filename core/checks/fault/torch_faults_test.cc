#include "core/checks/fault/torch_faults.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

using testing::HasSubstr;
using testing::Not;

FailedAssertion InTorch(const std::string& function, const std::string& condition) {
  return {{.function = function, .framework = "torch"}, condition};
}

// A launch of one of PyTorch's kernels, with five pointers, a bool and some longs. Each word holds
// 100 plus its parameter's index.
KernelLaunch LaunchOf(const std::string& name, size_t longs) {
  KernelDescription description = {"_ZN2at6native" + std::to_string(name.size()) + name +
                                   "EPfPfPfPlPfb" + std::string(longs, 'l')};
  for (size_t i = 0; i < 6 + longs; ++i)
    description.parameters.push_back({8 * i, i == 5 ? 1U : 8U});
  KernelLaunch launch = {std::make_shared<Kernel>(description)};
  for (const ArgumentWord& word : launch.kernel->words)
    launch.words.push_back(100 + word.parameter);
  return launch;
}

TEST(MeaningOf, GivesTheLimitOnlyForAKnownLayout) {
  const std::string name = "nll_loss_forward_reduce_cuda_kernel_2d";
  const FailedAssertion assertion = InTorch(name, "t >= 0 && t < n_classes");
  const KernelLaunch known = LaunchOf(name, 4);
  const KernelLaunch changed = LaunchOf(name, 5);
  EXPECT_THAT(MeaningOf(assertion, &known, {}), HasSubstr("108 classes"));
  EXPECT_THAT(MeaningOf(assertion, &changed, {}),
              AllOf(HasSubstr("label"), Not(HasSubstr("classes"))));
}

TEST(MeaningOf, CallsAnIndexATokenOnlyInAnEmbedding) {
  const FailedAssertion assertion = InTorch("", "index out of bounds: 0 <= tmp4 < 1000");
  EXPECT_THAT(MeaningOf(assertion, nullptr, {}), HasSubstr("up to 999"));
  EXPECT_THAT(
      MeaningOf(assertion, nullptr, {.stack = {{.function = "embedding", .framework = "torch"}}}),
      HasSubstr("token"));
}

TEST(MeaningOf, LeavesTheUsersOwnAssertionAlone) {
  EXPECT_EQ(MeaningOf({.condition = "t < n_classes"}, nullptr, {}), "");
}

}  // namespace
}  // namespace cuvet
