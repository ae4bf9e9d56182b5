// What bounds=1 does besides its findings, which scenarios/bounds.cu has.
#include <filesystem>
#include <fstream>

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
using ::testing::Not;

constexpr char kOverrun[] = "kernel-out-of-bounds";

class Bounds : public testing::Test {
 protected:
  Command Running(Command command) const {
    RunKernelsOf(command, folder_ / "cache");
    return command;
  }
  Command Overrun() const { return Running({{Program("ptx_client"), "set_second"}}); }
  Command Scenario(const std::string& variant, const std::string& name) const {
    return Running({{Absolute("tests/e2e/scenarios/shared"), variant, name}});
  }

  TemporaryFolder folder_;
};

TEST_F(Bounds, ChecksModulesAndLibrariesWhoseImageIsGone) {
  const Vetted run = Vet(Overrun(), "bounds=1:print_limit=0");
  EXPECT_EQ(run.status, 0);
  ASSERT_THAT(run.log.Rules(), ElementsAre(kOverrun, kOverrun));
  EXPECT_THAT(run.log.findings[0].hint, HasSubstr("-lineinfo"));
}

TEST_F(Bounds, IsOnUnderStrictUnlessSwitchedOff) {
  EXPECT_THAT(Vet(Overrun()).log.findings, IsEmpty());
  EXPECT_THAT(Vet(Overrun(), "bounds=0:strict=1").log.findings, IsEmpty());
  EXPECT_FALSE(std::filesystem::exists(folder_ / "cache"));
  EXPECT_THAT(Preloaded(Overrun(), "strict=1").err,
              AllOf(HasSubstr(kOverrun), Not(HasSubstr("--stream-order"))));
}

TEST_F(Bounds, CachesEachCopyOnceAndSurvivesDamage) {
  Preloaded(Overrun(), "bounds=1");
  const std::filesystem::directory_iterator listing(folder_ / "cache/cuvet/kernels");
  const std::vector<std::filesystem::path> entries(begin(listing), end(listing));
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(Vet(Overrun(), "bounds=1").log.OnlySummary().errors, 2);
  std::ofstream(entries[0]) << "damaged";
  EXPECT_EQ(Vet(Overrun(), "bounds=1").log.OnlySummary().errors, 2);
}

TEST_F(Bounds, SummarySaysWhyAKernelRanUnchanged) {
  const Exit run = Preloaded({{Program("ptx_client"), "call_pointer"}}, "bounds=1");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err,
              AllOf(HasSubstr("bounds: 0 of 2 launches checked (0%)"),
                    HasSubstr("accesses in call_pointer, because line 17 of its PTX calls")));
}

TEST_F(Bounds, SummaryCountsReplaysAndLoadedPointers) {
  EXPECT_THAT(Preloaded(Scenario("fixed", "OverrunInAReplay"), "bounds=1").err,
              HasSubstr("bounds: 3 of 3 launches checked (100%);"));
  Command command = Scenario("fixed", "OtherFaultIsStillReported");
  command.argv.insert(command.argv.begin(), {Absolute("tools/cli/cuvet"), "run", "--strict"});
  command.environment["CUVET_LIBRARY"] = LibraryPath();
  EXPECT_THAT(Bare(command).err, HasSubstr("1 of 1 launches checked (100%), 1 of them in part"));
}

TEST_F(Bounds, BlockingLaunchGivesOneFindingForItsFault) {
  Command command = Scenario("mistake", "AccessThatKillsTheContext");
  command.environment["CUDA_LAUNCH_BLOCKING"] = "1";
  EXPECT_THAT(Vet(command, "bounds=1").log.Rules(), ElementsAre(kOverrun));
}

TEST_F(Bounds, SilencingItsFindingLeavesTheFault) {
  EXPECT_THAT(
      Vet(Scenario("mistake", "AccessThatKillsTheContext"), "bounds=1:disable=kernel-out-of-bounds")
          .log.Rules(),
      ElementsAre("kernel-fault"));
}

TEST_F(Bounds, AsksOnlyJaxForLines) {
  Command command = {{Program("plugin_host"), Program("libjax_common.so")}};
  command.environment["XLA_FLAGS"] = "--own";
  EXPECT_THAT(Preloaded(command).out, HasSubstr("; --own\n--own\n"));
  EXPECT_THAT(Preloaded(command, "bounds=1").out,
              HasSubstr("; --xla_gpu_generate_line_info --own\n--own\n"));
}

TEST_F(Bounds, AsksNvrtcForLinesAndMovesTheCache) {
  Command command = Running({{Program("plugin_host"), Program("libnvrtc.so")}});
  command.environment["CUPY_CACHE_DIR"] = "own";
  EXPECT_EQ(Preloaded(command).out, "-ftz=true \n-ftz=true -G \nown\n");
  EXPECT_EQ(Preloaded(command, "bounds=1").out,
            "-ftz=true -lineinfo \n-ftz=true -G \n" + folder_ / "cache/cuvet/cupy\n");
}

}  // namespace
}  // namespace cuvet::e2e
