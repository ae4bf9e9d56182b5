// The options of CUVET_OPTIONS, and the two formats of the log.
#include <unistd.h>

#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/e2e/harness/files.h"
#include "tests/e2e/harness/preload.h"

namespace cuvet::e2e {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr char kOverrun[] = "copy-out-of-bounds";

Command Steps(std::vector<std::string> steps) {
  steps.insert(steps.begin(), Program("steps"));
  return {std::move(steps)};
}

TEST(TextLog, ExplainsOnStderr) {
  const Exit exit = Preloaded(Steps({"overrun"}));
  EXPECT_EQ(exit.status, 0);
  EXPECT_EQ(exit.out, "overrun=1\n");
  EXPECT_THAT(exit.err, ContainsRegex("^cuvet: error: cudaMemcpy writes 1 byte past the end of dst "
                                      "\\[copy-out-of-bounds\\]\n"));
  EXPECT_THAT(exit.err, ContainsRegex("\n    at [^\n]*Upload +[^\n]*steps.cc:[0-9]+\n"));
  EXPECT_THAT(exit.err, HasSubstr("dst is the start of 64 bytes on device 0, from cudaMalloc"));
  EXPECT_THAT(exit.err, ContainsRegex("\n    at [^\n]*MakeBuffer +[^\n]*steps.cc:[0-9]+\n"));
}

TEST(JsonLog, SummaryCountsTheProcess) {
  const Vetted run = Vet(Steps({"correct", "overrun", "overlap", "mislabel", "exhaust"}));
  const Summary& summary = run.log.OnlySummary();
  EXPECT_EQ(summary.errors, 2);
  EXPECT_EQ(summary.warnings, 1);
  EXPECT_EQ(summary.pid, run.pid);
  EXPECT_EQ(run.log.findings.at(0).pid, run.pid);
  EXPECT_EQ(run.err, "");
}

TEST(JsonLog, CountsEachCallOnce) {
  const auto calls = [](std::vector<std::string> steps) {
    return Vet(Steps(std::move(steps))).log.OnlySummary().calls;
  };
  // An allocation, a copy and a free, though each passes both the runtime and the driver.
  EXPECT_EQ(calls({"correct", "correct"}) - calls({"correct"}), 3);
}

TEST(LogFile, ExpandsProcessHostAndVariable) {
  const TemporaryFolder folder;
  char host[256] = {};
  gethostname(host, sizeof(host) - 1);
  Command command = Steps({"overrun"});
  command.environment["RANK"] = "7";
  const Exit exit = Preloaded(command, "log_file=" + folder / "%h-%q{RANK}-%p.txt");
  const std::string name = std::string(host) + "-7-" + std::to_string(exit.pid) + ".txt";
  EXPECT_THAT(ReadFile(folder / name), HasSubstr(kOverrun));
  EXPECT_EQ(exit.err, "");
}

TEST(LogFile, IsAppendedTo) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("log", "earlier\n");
  Preloaded(Steps({"overrun"}), "log_file=" + path);
  EXPECT_THAT(ReadFile(path), ContainsRegex("^earlier\ncuvet: error"));
}

TEST(LogFile, FallsBackToStderr) {
  const TemporaryFolder folder;
  const Exit exit = Preloaded(Steps({"overrun"}), "log_file=" + folder / "missing/log");
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.err, AllOf(HasSubstr("missing/log"), HasSubstr(kOverrun)));
}

TEST(OnError, ContinueForwards) {
  const Vetted run = Vet(Steps({"overlap"}), "on_error=continue");
  EXPECT_EQ(run.out, "overlap=0\n");
  EXPECT_FALSE(run.log.findings.at(0).blocked);
}

TEST(OnError, BlockRefusesOnlyTheError) {
  const Vetted run = Vet(Steps({"overlap", "mislabel", "correct"}), "on_error=block");
  EXPECT_EQ(run.out, "overlap=1\nmislabel=0\ncorrect=0\n");
  ASSERT_THAT(run.log.findings, SizeIs(2));
  EXPECT_TRUE(run.log.findings[0].blocked);
  EXPECT_FALSE(run.log.findings[1].blocked);
}

TEST(OnError, BlockOutlastsThePrintLimit) {
  EXPECT_EQ(Vet(Steps({"overlap", "overlap"}), "on_error=block").out, "overlap=1\noverlap=1\n");
}

TEST(OnError, AbortAndTrapStopAtTheFirstError) {
  for (const auto& [action, signal] : {std::pair{"abort", SIGABRT}, {"trap", SIGTRAP}}) {
    const Vetted run = Vet(Steps({"mislabel", "overrun"}), std::string("on_error=") + action);
    EXPECT_EQ(run.signal, signal);
    EXPECT_EQ(run.out, "mislabel=0\n");
    EXPECT_THAT(run.log.Rules(), ElementsAre("copy-wrong-direction", kOverrun));
  }
}

TEST(Repair, ShowsInTheTextLog) {
  const Exit exit = Preloaded(Steps({"swapped", "overrun"}), "repair=1");
  EXPECT_EQ(exit.out, "swapped=0\noverrun=1\n");
  EXPECT_THAT(exit.err, ContainsRegex("\n  the call was repaired\n    at "));
  EXPECT_THAT(exit.err, HasSubstr("2 errors, 0 warnings, 1 repaired;"));
}

TEST(Repair, SparesTheCallOnErrorButNotTheExitCode) {
  const Vetted run =
      Vet(Steps({"swapped", "bad_kind"}), "repair=1:on_error=abort:error_exitcode=42");
  EXPECT_EQ(run.out, "swapped=0\nbad_kind=0\n");
  EXPECT_EQ(run.status, 42);
  EXPECT_EQ(run.log.OnlySummary().errors, 2);
  EXPECT_EQ(run.log.OnlySummary().repaired, 2);
  EXPECT_EQ(Vet(Steps({"overrun"}), "repair=1:on_error=abort").signal, SIGABRT);
}

TEST(Repair, OutlastsThePrintLimit) {
  const Vetted run = Vet(Steps({"bad_kind", "bad_kind"}), "repair=1");
  EXPECT_EQ(run.out, "bad_kind=0\nbad_kind=0\n");
  EXPECT_THAT(run.log.findings, SizeIs(1));
}

TEST(Repair, LeavesDisabledRulesAlone) {
  const Command command = Steps({"swapped", "bad_kind"});
  const Vetted run = Vet(command, "repair=1:disable=copy-wrong-direction,copy-invalid-kind");
  EXPECT_EQ(run.out, Bare(command).out);
  EXPECT_THAT(run.log.findings, IsEmpty());
}

TEST(Repair, ReachesTheFirstCallOfAProcess) {
  EXPECT_EQ(Vet(Steps({"bad_kind_on_host"}), "repair=1").out, "bad_kind_on_host=0\n");
}

TEST(Repair, OnlyExplainsWhatAStaticRuntimeRejects) {
  const Vetted run = Vet({{Program("steps_static"), "bad_kind", "swapped"}}, "repair=1:cupti=1");
  EXPECT_EQ(run.out, "bad_kind=21\nswapped=0\n");
  ASSERT_THAT(run.log.Rules(), ElementsAre("copy-invalid-kind", "copy-wrong-direction"));
  EXPECT_FALSE(run.log.findings[0].repaired);
  EXPECT_TRUE(run.log.findings[1].repaired);
}

// The fake loads cuvet's kernels only if it is given their stand-ins for the CPU.
TEST(Repair, WithoutItsKernelsSaysSoOnceAndForwards) {
  for (const char* program : {"steps", "steps_static"}) {
    SCOPED_TRACE(program);
    const Command command = {{Program(program), "overlap", "overlap_rows", "bad_kind_and_overlap"}};
    const Vetted run = Vet(command, "repair=1:cupti=1");
    EXPECT_EQ(run.out, Bare(command).out);
    EXPECT_THAT(run.log.Rules(), ElementsAre("copy-overlap", "copy-overlap", "copy-invalid-kind"));
    EXPECT_THAT(run.log.notices, ElementsAre(HasSubstr("kernels did not load")));
    EXPECT_THAT(run.log.OnlySummary().unavailable, testing::Contains(HasSubstr("repair")));
    EXPECT_EQ(run.log.OnlySummary().repaired, 0);
    EXPECT_THAT(Vet(command, "repair=1:on_error=block").out,
                HasSubstr("overlap=1\noverlap_rows=1\n"));
  }
}

TEST(Repair, NamesAKernelFileThatIsMissingOrDamaged) {
  const std::string image = ReadFile(Absolute("shim/cuvet_kernels.fatbin"));
  const TemporaryFolder folder;
  Command command = Steps({"overlap"});
  command.environment = {{"FAKE_CUDA_HOST_KERNELS", HostKernelsPath()},
                         {"LD_PRELOAD", folder.Copy(LibraryPath(), "libcuvet.so")}};
  const auto expect_notice = [&](const std::string& text) {
    const Vetted run = Vet(command, "repair=1");
    EXPECT_EQ(run.out, "overlap=0\n");
    EXPECT_THAT(run.log.notices, ElementsAre(HasSubstr("/cuvet_kernels.fatbin" + text)));
    EXPECT_EQ(run.log.OnlySummary().repaired, 0);
  };

  EXPECT_THAT(Vet(command).log.notices, IsEmpty());
  expect_notice(": No such file");
  for (const std::string& damaged :
       {std::string(), image.substr(0, image.size() / 2), image.substr(1)}) {
    folder.Write("cuvet_kernels.fatbin", damaged);
    expect_notice(" is damaged");
  }
  folder.Write("cuvet_kernels.fatbin", image);
  EXPECT_EQ(Vet(command, "repair=1").log.OnlySummary().repaired, 1);
}

TEST(Repair, FindsItsKernelsThroughALinkToTheLibrary) {
  const TemporaryFolder folder;
  const std::string link = folder / "libcuvet.so";
  ASSERT_EQ(symlink(LibraryPath().c_str(), link.c_str()), 0);
  Command command = Steps({"overlap"});
  command.environment = {{"FAKE_CUDA_HOST_KERNELS", HostKernelsPath()}, {"LD_PRELOAD", link}};
  EXPECT_EQ(Vet(command, "repair=1").log.OnlySummary().repaired, 1);
}

TEST(ErrorExitcode, ReplacesOnlySuccessAfterAnError) {
  const auto status = [](std::vector<std::string> steps) {
    return Vet(Steps(std::move(steps)), "error_exitcode=42").status;
  };
  EXPECT_EQ(status({"overrun"}), 42);
  EXPECT_EQ(status({"overrun", "exit_3"}), 3);
  EXPECT_EQ(status({"correct", "mislabel", "exhaust"}), 0);
}

TEST(ErrorExitcode, KeepsBufferedOutput) {
  const Vetted run = Vet({{Program("driver_client")}}, "error_exitcode=42");
  EXPECT_EQ(run.status, 42);
  EXPECT_EQ(run.out, "copy=0 launch=0\ncopy=1 launch=1\n");
}

TEST(PrintLimit, AppliesToEachSiteAndTheRestAreCounted) {
  const Command command = Steps({"overrun", "overrun", "overrun", "overrun_elsewhere"});
  for (const auto& [options, printed] :
       {std::pair{"", 2}, {"print_limit=2", 3}, {"print_limit=0", 4}}) {
    const Vetted run = Vet(command, options);
    EXPECT_THAT(run.log.findings, SizeIs(printed)) << options;
    EXPECT_EQ(run.log.OnlySummary().errors, 4) << options;
  }
}

TEST(PrintLimit, HoldsBackRetriedAllocations) {
  const Vetted run = Vet(Steps({"leak", "exhaust", "exhaust", "exhaust"}));
  ASSERT_THAT(run.log.Rules(), ElementsAre("out-of-memory"));
  EXPECT_THAT(run.log.findings[0].record, HasSubstr("MakeBuffer"));
}

TEST(Disable, SilencesTheNamedRules) {
  const Vetted run = Vet(Steps({"overrun", "overlap", "mislabel"}),
                         "disable=copy-out-of-bounds,copy-overlap:on_error=block:error_exitcode=9");
  EXPECT_THAT(run.log.Rules(), ElementsAre("copy-wrong-direction"));
  EXPECT_THAT(run.out, HasSubstr("overlap=0"));
  EXPECT_EQ(run.status, 0);
}

Vetted VetSuppressing(const Command& command, const std::string& entries) {
  const TemporaryFolder folder;
  return Vet(command, "suppressions=" + folder.Write("suppressions", entries));
}

TEST(Silencing, HidesNoOtherMistakeOfTheSameCall) {
  const Command command = Steps({"overlap_and_overrun"});
  EXPECT_THAT(Vet(command).log.Rules(), ElementsAre(kOverrun));
  EXPECT_THAT(VetSuppressing(command, "rule=copy-out-of-bounds").log.Rules(),
              ElementsAre("copy-overlap"));
  const Vetted blocking = Vet(command, "disable=copy-out-of-bounds:on_error=block");
  ASSERT_THAT(blocking.log.Rules(), ElementsAre("copy-overlap"));
  EXPECT_TRUE(blocking.log.findings[0].blocked);
}

TEST(Silencing, DoesNotBringTheMistakeBackUnderAnotherRule) {
  const Command command = Steps({"missing_device"});
  EXPECT_THAT(Vet(command).log.Rules(), ElementsAre("invalid-device"));
  EXPECT_THAT(Vet(command, "disable=invalid-device").log.findings, IsEmpty());
}

TEST(Suppressions, NeedEveryFieldOfAnEntryToMatch) {
  const std::pair<const char*, int> errors_left[] = {
      {"# rule=*\n\n", 2},
      {"rule=copy-*", 0},
      {"rule=fill-*", 2},
      {"function=*OverrunElsewhere", 1},
      {"function=main", 0},
      {"file=*steps.cc", 0},
      {"file=*other.cc", 2},
      {"library=*steps", 0},
      {"library=*libtorch*", 2},
      {"kernel=Idle", 2},
      {"rule=copy-out-of-bounds function=*Upload", 1},
      {"rule=double-free function=*Upload", 2},
      {"function=*Upload\nfunction=*Elsewhere\n", 0},
  };
  for (const auto& [entries, left] : errors_left) {
    const Vetted run = VetSuppressing(Steps({"overrun", "overrun_elsewhere"}), entries);
    EXPECT_THAT(run.log.findings, SizeIs(left)) << entries;
    EXPECT_EQ(run.log.OnlySummary().errors, left) << entries;
    EXPECT_THAT(run.log.notices, IsEmpty()) << entries;
  }
}

TEST(Suppressions, MatchAKernel) {
  const Vetted run = VetSuppressing({{Program("driver_client")}}, "kernel=Id*");
  EXPECT_THAT(run.log.Rules(), ElementsAre(kOverrun));
}

TEST(Suppressions, BadEntryIsNamedAndHidesNothing) {
  const Vetted run = VetSuppressing(Steps({"overrun"}), "rule=copy-* funtcion=main");
  EXPECT_THAT(run.log.notices, ElementsAre(HasSubstr("funtcion")));
  EXPECT_THAT(run.log.Rules(), ElementsAre(kOverrun));
}

TEST(LeakCheck, IsOffByDefault) {
  EXPECT_THAT(Vet(Steps({"leak"})).log.findings, IsEmpty());
  const Vetted run = Vet(Steps({"correct", "leak"}), "leak_check=1:error_exitcode=42");
  EXPECT_THAT(run.log.Rules(), ElementsAre("memory-leak"));
  EXPECT_EQ(run.status, 42);
}

TEST(BadOption, IsNamedAndTheProgramStillRuns) {
  const struct {
    const char* options;
    const char* named;
    const char* offered;
  } cases[] = {
      {"leak_chek=1", "leak_chek", "leak_check"},
      {"on_error=blok", "blok", "block"},
      {"disable=copy-out-of-bonds", "copy-out-of-bonds", kOverrun},
      {"print_limit=many", "many", "print_limit"},
      {"error_exitcode=256", "256", "error_exitcode"},
      {"suppressions=no-such-file", "no-such-file", "suppression"},
  };
  for (const auto& [options, named, offered] : cases) {
    SCOPED_TRACE(options);
    const Vetted run = Vet(Steps({"overrun"}), options);
    EXPECT_THAT(run.log.notices, ElementsAre(AllOf(HasSubstr(named), HasSubstr(offered))));
    EXPECT_THAT(run.err, HasSubstr(named));
    EXPECT_THAT(run.log.Rules(), ElementsAre(kOverrun));
    EXPECT_EQ(run.status, 0);
  }
}

}  // namespace
}  // namespace cuvet::e2e
