// The hooks of a framework's allocator, and of libraries inside a plug-in.
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/e2e/harness/files.h"
#include "tests/e2e/harness/preload.h"

namespace cuvet::e2e {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Command Allocator() { return {{Program("plugin_host"), Program("libc10_cuda.so")}}; }

TEST(Tensors, HaveExactSizesOnlyUnderBounds) {
  EXPECT_THAT(Vet(Allocator()).log.Rules(), ElementsAre("out-of-memory"));
  const Vetted run = Vet(Allocator(), "bounds=1");
  EXPECT_THAT(run.log.Rules(), ElementsAre("fill-out-of-bounds", "out-of-memory"));
  EXPECT_THAT(run.log.OnlySummary().unavailable, IsEmpty());
  EXPECT_THAT(
      Preloaded(Allocator(), "bounds=1").err,
      HasSubstr("dst is the start of a tensor of 400 bytes on device 0, from PyTorch's allocator"));
}

TEST(Tensors, AreToldFromCachedSpaceWhenMemoryRunsOut) {
  const TemporaryFolder folder;
  Preloaded(Allocator(), "log_file=" + folder / "run.jsonl");
  EXPECT_THAT(
      Bare({{Absolute("tools/cli/cuvet"), "report", "--format=html", folder / "run.jsonl"}}).out,
      AllOf(HasSubstr("live tensors hold 4,608 bytes"),
            HasSubstr("3,584 bytes more are cached, in pieces of up to 2,048"),
            HasSubstr("cached or fragmented<td>3,584 B")));
}

TEST(Tensors, OfAnUnknownReleaseAreAGap) {
  const TemporaryFolder folder;
  const Vetted run =
      Vet({{Program("plugin_host"), folder.Copy(Program("client13.so"), "libc10_cuda.so")}});
  EXPECT_THAT(run.log.OnlySummary().unavailable, ElementsAre(HasSubstr("PyTorch's tensors")));
}

TEST(Libraries, AJumpToAPluginsOwnNcclArrives) {
  EXPECT_EQ(Preloaded({{Program("plugin_host"), Program("nccl_plugin.so")}}).out, "started\n");
}

}  // namespace
}  // namespace cuvet::e2e
