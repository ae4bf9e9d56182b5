// Every way in which a program can reach CUDA, and every version of it.
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/e2e/harness/files.h"
#include "tests/e2e/harness/preload.h"

namespace cuvet::e2e {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

// Runs the command with cuvet, which must not change what it prints.
Vetted VetUnharmed(const Command& command, const std::string& options = "") {
  Vetted run = Vet(command, options);
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.out, Bare(command).out);
  return run;
}

TEST(Client, SharedRuntime) {
  const Vetted run = VetUnharmed({{Program("steps"), "correct", "overrun", "bad_kind"}});
  ASSERT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds", "copy-invalid-kind"));
  const Finding& finding = run.log.findings[0];
  EXPECT_EQ(finding.api, "cudaMemcpy");
  EXPECT_THAT(finding.functions.at(0), HasSubstr("Upload"));
  EXPECT_THAT(finding.functions, Contains("main"));
  EXPECT_THAT(finding.allocation, HasSubstr("MakeBuffer"));
  EXPECT_THAT(run.log.OnlySummary().unavailable, IsEmpty());
}

TEST(Client, StaticRuntime) {
  const Vetted run = VetUnharmed({{Program("steps_static"), "correct", "overrun"}});
  ASSERT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds"));
  EXPECT_THAT(run.log.findings[0].places, Contains(StartsWith("steps.cc:")));
}

TEST(Client, DlsymOnEitherLibrary) {
  for (const char* library :
       {"libcuda.so.1", "libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13"}) {
    SCOPED_TRACE(library);
    const Vetted run = VetUnharmed({{Program("dlsym_client"), library}});
    ASSERT_THAT(run.log.Rules(), ElementsAre("fill-out-of-bounds"));
    const bool is_driver = std::string(library) == "libcuda.so.1";
    EXPECT_EQ(run.log.findings[0].api, is_driver ? "cuMemsetD8" : "cudaMemset");
  }
}

TEST(Client, LinkedToTheDriver) {
  const Vetted run = VetUnharmed({{Program("driver_client")}});
  EXPECT_EQ(run.out, "copy=0 launch=0\ncopy=1 launch=1\n");
  EXPECT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds", "launch-invalid-block"));
}

TEST(Client, EachRuntimeHasItsOwnPrefetchSignature) {
  for (const std::string major : {"11", "12", "13"}) {
    SCOPED_TRACE(major);
    const Vetted run = VetUnharmed({{Program("client" + major)}}, "print_limit=0");
    EXPECT_THAT(run.out, StartsWith("runtime=" + major + " to_device=0 to_host=0 "));
    ASSERT_THAT(run.log.Rules(), ElementsAre("prefetch-out-of-bounds", "invalid-device"));
    EXPECT_EQ(run.log.findings[1].api, "cudaMemPrefetchAsync");
    EXPECT_THAT(run.log.findings[1].message, HasSubstr("99"));
  }
}

Command OnOldDriver(const std::string& program) {
  return {{Program(program)}, {{"LD_LIBRARY_PATH", FakeCudaFolder() + "/old:" + FakeCudaFolder()}}};
}

TEST(OldDriver, KeepsTheChecksThatRemainAndNamesTheRest) {
  const Vetted run = VetUnharmed(OnOldDriver("driver_client"));
  EXPECT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds", "launch-invalid-block"));
  EXPECT_THAT(run.log.OnlySummary().unavailable, Contains(HasSubstr("argument")));
}

TEST(OldDriver, ServesAnOldRuntime) {
  const Vetted run = VetUnharmed(OnOldDriver("client11"), "print_limit=0");
  EXPECT_THAT(run.log.Rules(), ElementsAre("prefetch-out-of-bounds", "invalid-device"));
}

// The driver never sees the first mistake, but does see the second.
Command RejectedThenForwarded() { return {{Program("steps_static"), "bad_kind", "overrun"}}; }

TEST(CuptiTap, SeesWhatAStaticRuntimeRejects) {
  const Vetted run = VetUnharmed(RejectedThenForwarded());
  ASSERT_THAT(run.log.Rules(), ElementsAre("copy-invalid-kind", "copy-out-of-bounds"));
  EXPECT_EQ(run.log.findings[0].api, "cudaMemcpy");
  EXPECT_THAT(run.log.findings[0].places, Contains(StartsWith("steps.cc:")));
  EXPECT_THAT(run.log.OnlySummary().unavailable, IsEmpty());
}

TEST(CuptiTap, SeesALaunchThatAnOldStaticRuntimeRejects) {
  const Vetted run = VetUnharmed({{Program("empty_grid_static12")}});
  ASSERT_THAT(run.log.Rules(), ElementsAre("launch-invalid-grid"));
  EXPECT_THAT(run.log.findings[0].places, Contains("empty_grid.cu:6"));
}

// A real runtime would read the destroyed stream for CUPTI, and crash.
TEST(CuptiTap, LeavesStreamsAloneWhileOneIsDestroyed) {
  const Vetted run = VetUnharmed({{Program("steps_static"), "drop_stream", "bad_kind_async",
                                   "bad_kind", "new_stream", "bad_kind_async"}},
                                 "print_limit=0");
  ASSERT_THAT(run.log.Rules(), ElementsAre("copy-invalid-kind", "copy-invalid-kind"));
  EXPECT_EQ(run.log.findings[0].api, "cudaMemcpy");
  EXPECT_EQ(run.log.findings[1].api, "cudaMemcpyAsync");
}

TEST(CuptiTap, CanBeTurnedOff) {
  const Vetted run = VetUnharmed(RejectedThenForwarded(), "cupti=0");
  EXPECT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds"));
}

TEST(CuptiTap, IsNamedWhenAbsent) {
  const TemporaryFolder folder;
  folder.Write("libcupti.so.13", "");  // Cannot be loaded, and hides any that could.
  Command command = RejectedThenForwarded();
  command.environment["LD_LIBRARY_PATH"] = folder.path() + ":" + FakeCudaFolder();
  const Vetted run = VetUnharmed(command);
  EXPECT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds"));
  EXPECT_THAT(run.log.OnlySummary().unavailable, Contains(ContainsRegex("CUPTI|cupti")));
}

TEST(CuptiTap, IsLoadedOnlyForAStaticRuntime) {
  const auto loader_trace = [](const std::string& program) {
    return Vet({{Program(program), "correct"}, {{"LD_DEBUG", "files"}}}).err;
  };
  EXPECT_THAT(loader_trace("steps_static"), HasSubstr("libcupti"));
  EXPECT_THAT(loader_trace("steps"), Not(HasSubstr("libcupti")));
}

TEST(CuptiTap, YieldsToAProfiler) {
  for (const std::string way : {"linked", "dlsym"}) {
    for (const char* when : {"early", "late"}) {
      SCOPED_TRACE(way + " " + when);
      const Vetted run = VetUnharmed({{Program("profiler"), way, when}});
      EXPECT_EQ(run.out, "subscribe=0 callbacks=2\n");
      EXPECT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds"));
      EXPECT_THAT(run.log.OnlySummary().unavailable, Contains(ContainsRegex("CUPTI|cupti")));
    }
  }
}

TEST(ProcessWithoutCuda, GetsNoOutputThreadOrFile) {
  const TemporaryFolder folder;
  for (const std::string& options : {std::string(), "leak_check=1:log_file=" + folder / "log"}) {
    const Exit exit = Preloaded({{Program("lookup"), "default", "puts"}}, options);
    EXPECT_EQ(exit.out, "puts in libc.so.6\nthreads=1\n");
    EXPECT_EQ(exit.err, "");
  }
  EXPECT_EQ(Bare({{"ls", folder.path()}}).out, "");
}

}  // namespace
}  // namespace cuvet::e2e
