// Faults and hangs, on the fake CUDA and on a real GPU.
#include <csignal>
#include <filesystem>
#include <future>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/e2e/harness/files.h"
#include "tests/e2e/harness/preload.h"

namespace cuvet::e2e {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Command Take(const std::string& steps, const std::string& settings = "") {
  Command command = {Split(steps, " ")};
  command.argv.insert(command.argv.begin(),
                      Absolute(OnRealGpu() ? "bin/faults" : "tests/e2e/faults/on_fake"));
  for (const std::string& setting : Split(settings, " ")) {
    const std::vector<std::string> sides = Split(setting, "=");
    command.environment[sides.at(0)] = sides.at(1);
  }
  return command;
}

struct Culprit {
  explicit Culprit(const std::string& err) {
    std::string word;
    std::string line;
    std::istringstream(err.substr(err.find("culprit "))) >> word >> kernel >> line;
    place = "program.cu:" + line;
  }

  std::string kernel;
  std::string place;
};

// The one finding of a run that must go as it does without cuvet.
Finding FaultOf(const Command& command) {
  const Vetted run = Vet(command);
  const Exit bare = Bare(command);
  EXPECT_EQ(run.out, bare.out);
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.log.Rules(), ElementsAre("kernel-fault"));
  const Finding& finding = run.log.findings.at(0);
  const Culprit culprit(run.err);
  EXPECT_EQ(finding.kernel, culprit.kernel) << finding;
  EXPECT_THAT(finding.places, Contains(culprit.place)) << finding;
  return finding;
}

TEST(Fault, IsBlamedOnItsLaunchWithItsArguments) {
  const Finding finding = FaultOf(Take("start among_others wait"));
  EXPECT_THAT(finding.message, AllOf(HasSubstr("Load, which ended in an illegal memory access"),
                                     HasSubstr("0x0, is null")));
  EXPECT_THAT(finding.record, AllOf(HasSubstr(R"("block":[64,1,1],"grid":[2,1,1])"),
                                    HasSubstr(R"("number":2,"offset":0,"value":"5")"),
                                    HasSubstr("first returned by cudaDeviceSynchronize")));
  EXPECT_THAT(finding.allocation, HasSubstr("argument 3"));
}

TEST(Fault, ReadsWellAsText) {
  const Exit exit = Preloaded(Take("start among_others wait wait free"));
  EXPECT_THAT(exit.err, ContainsRegex("  the fault was on the device\n    at Load"));
  EXPECT_THAT(exit.err, HasSubstr("had grid (2, 1, 1), block (64, 1, 1), on stream 0x"));
  EXPECT_THAT(exit.err, ContainsRegex("argument 3 .* = 0x.*, the start of 1,024 bytes of memory"));
  EXPECT_THAT(exit.err, HasSubstr("2 later calls failed"));
}

TEST(Fault, InAGraphIsBlamedOnItsNode) {
  EXPECT_THAT(FaultOf(Take("start in_graph wait")).record,
              HasSubstr("the graph was last replayed"));
}

TEST(Fault, KeepsItsError) {
  EXPECT_THAT(FaultOf(Take("start assert wait wait free")).message, HasSubstr("assertion"));
  EXPECT_THAT(FaultOf(Take("start trap wait wait")).message, HasSubstr("a trap"));
}

TEST(Fault, OfAThreadThatHasExitedReachesEveryKindOfWait) {
  for (const char* wait : {"wait", "wait_stream", "wait_event", "download", "free", "reset"}) {
    SCOPED_TRACE(wait);
    FaultOf(Take(std::string("start default_stream correct wait store ") + wait,
                 "FAKE_CUDA_THREADS_EXIT=1"));
  }
}

TEST(Fault, IsReturnedByABlockingLaunch) {
  const Vetted run = Vet(Take("start correct store last_error", "CUDA_LAUNCH_BLOCKING=1"));
  EXPECT_EQ(run.out, "last_error=700\n");
  EXPECT_THAT(run.log.findings.at(0).places, Contains(Culprit(run.err).place));
}

TEST(Fault, IsLoggedBeforeAnyThreadGetsIt) {
  const TemporaryFolder folder;
  const std::string log = folder / "log";
  const Exit exit = Preloaded(Take("start among_others wait_threads", "LOG=" + log),
                              "log_format=json:log_file=" + log);
  EXPECT_EQ(exit.out, "wait_threads=8\n");
  EXPECT_THAT(ParseLog(ReadFile(log)).Rules(), ElementsAre("kernel-fault"));
}

TEST(Fault, WithoutADumpNamesNoLaunchOnWeakEvidence) {
  const Vetted run = Vet(Take("start among_others wait"), "attribution=0");
  EXPECT_EQ(run.out, "wait=700\n");
  const Finding& finding = run.log.findings.at(0);
  EXPECT_EQ(finding.api, "cudaDeviceSynchronize");
  EXPECT_THAT(finding.message, AllOf(HasSubstr("cannot be proved"), HasSubstr("is null")));
  EXPECT_THAT(finding.record, HasSubstr("candidate: Load"));
  EXPECT_THAT(run.log.OnlySummary().unavailable, IsEmpty());
}

// The real driver loses about two of these dumps in three, in either of the fake's two ways.
TEST(Assertion, KeepsItsErrorAndItsLaunchWhenTheDumpIsLost) {
  for (const std::string loss : {"0", "1", "2", "1", "2"}) {
    const Finding finding =
        FaultOf(Take("start assert_in_warps wait wait", "FAKE_CUDA_LOSES_DUMPS=" + loss));
    EXPECT_THAT(finding.message,
                HasSubstr(OnRealGpu() ? "at program.cu:25, in thread" : "at fake.cu:7, in thread"));
    EXPECT_THAT(finding.message, HasSubstr(OnRealGpu() ? "is `value == 0`" : "is `false`"));
    if (OnRealGpu()) continue;
    EXPECT_EQ(finding.message.find("got no core dump") == std::string::npos, loss == "0");
    EXPECT_THAT(finding.message, HasSubstr(loss == "2" ? "the likely cause" : "which ended in"));
  }
}

// With the real driver, about one such exit in three crashes unless it waits for the dump's writer.
TEST(Assertion, InSeveralWarpsLeavesTheExitStatusAlone) {
  for (const std::string last_steps :
       {"", " wait", " wait reset", " wait exit_in_thread", " wait retain release_in_thread nap"}) {
    const Vetted run =
        Vet(Take("start assert_in_warps" + last_steps, "FAKE_CUDA_LATE_EXCEPTION=1"));
    EXPECT_EQ(run.status, 0) << last_steps << run.err;
    if (OnRealGpu() && last_steps.empty()) continue;  // The kernel may not have started.
    EXPECT_THAT(run.log.Rules(), ElementsAre("kernel-fault")) << last_steps;
  }
}

TEST(Assertion, KeepsItsErrorWhenAnotherContextEnds) {
  if (OnRealGpu()) GTEST_SKIP();
  EXPECT_EQ(Vet(Take("start assert own_context destroy wait", "FAKE_CUDA_LOSES_DUMPS=1")).out,
            "destroy=0\nwait=710\n");
}

TEST(Assertion, WhoseDumpIsLostLetsItsContextEnd) {
  for (const char* steps :
       {"start assert_in_warps wait reset", "start assert_in_warps wait release retain",
        "own_context start assert_in_warps wait destroy"}) {
    SCOPED_TRACE(steps);
    FaultOf(Take(steps, "FAKE_CUDA_LOSES_DUMPS=1"));
  }
}

TEST(Assertion, RulesOutLaunchesThatLackItsThread) {
  if (OnRealGpu()) GTEST_SKIP();
  const std::string message =
      FaultOf(Take("start correct assert_in_warps wait", "FAKE_CUDA_LOSES_DUMPS=2")).message;
  EXPECT_THAT(message, HasSubstr("work from 2 other places cannot be ruled out"));
}

TEST(Assertion, KeepsItsErrorOnEachDevice) {
  if (OnRealGpu()) GTEST_SKIP();
  EXPECT_EQ(Vet(Take("default_stream assert next_device assert wait first_device wait",
                     "FAKE_CUDA_LOSES_DUMPS=1 FAKE_CUDA_DEVICES=2"))
                .out,
            "wait=710\nwait=710\n");
}

TEST(Assertion, KeepsItsErrorOnceTheProgramsDumpsAreOffAgain) {
  const TemporaryFolder folder;
  EXPECT_THAT(Vet(Take("start own_dumps dumps_off assert_in_warps wait",
                       "FAKE_CUDA_LOSES_DUMPS=1 DUMP=" + folder / "dump"))
                  .out,
              HasSubstr("wait=710"));
}

TEST(Assertion, DoesNotColourALaterFault) {
  if (OnRealGpu()) GTEST_SKIP();  // There, cudaMalloc still fails after the reset.
  const Vetted run = Vet(Take("start assert wait reset start assert reset start trap wait",
                              "FAKE_CUDA_LOSES_DUMPS=1"));
  EXPECT_EQ(run.out, "wait=710\nreset=0\nreset=0\nwait=719\n");
}

TEST(DriversOutput, HasAssertionsButNothingOfCuvetsDump) {
  const Exit exit = Preloaded(Take("start assert wait shows_progress"));
  EXPECT_THAT(exit.err, AllOf(HasSubstr("] Assertion `"), Not(HasSubstr("coredump"))));
  EXPECT_EQ(exit.out, "wait=710\nshows_progress=0\n");
}

TEST(DriversOutput, HasTheProgressThatTheUserAskedFor) {
  const Exit exit =
      Preloaded(Take("start assert wait shows_progress", "CUDA_COREDUMP_SHOW_PROGRESS=1"));
  EXPECT_THAT(exit.err, HasSubstr("coredump:   #0"));
  EXPECT_EQ(exit.out, "wait=710\nshows_progress=1\n");
}

TEST(DriversOutput, IsLeftAloneForTheProgramsOwnDumps) {
  const TemporaryFolder folder;
  EXPECT_THAT(Preloaded(Take("start own_dumps assert wait", "DUMP=" + folder / "dump")).err,
              HasSubstr("Starting GPU coredump"));
}

TEST(DriversOutput, IsLeftAloneWithoutPatching) {
  const Exit exit = Preloaded(Take("start assert wait"), "patch=0:cupti=0");
  EXPECT_THAT(exit.err, AllOf(HasSubstr("Starting GPU coredump"), Not(HasSubstr("#0"))));
  EXPECT_EQ(exit.out, "wait=710\n");
}

TEST(Fault, WhoseDumpIsLostIsBlamedOnTheKernelThatTheDriverNamed) {
  const Finding finding =
      FaultOf(Take("start correct atomic correct wait", "FAKE_CUDA_LOSES_DUMPS=1"));
  EXPECT_THAT(finding.message, HasSubstr("Count, which ended in an illegal memory access"));
}

TEST(Fault, OfTheHardwareBlamesNoKernel) {
  if (OnRealGpu()) GTEST_SKIP();
  for (const std::string error : {"214", "220"}) {
    const Vetted run = Vet(Take("start store wait wait", "FAKE_CUDA_HARDWARE_ERROR=" + error));
    ASSERT_THAT(run.log.Rules(), ElementsAre("hardware-error"));
    EXPECT_THAT(run.log.findings[0].message,
                HasSubstr("GPU-5c4e0203-0405-0607-0809-0a0b0c0d0e00 at PCI address 0000:1B:00.0"));
    EXPECT_THAT(run.log.findings[0].record, Not(HasSubstr("Store")));
  }
}

TEST(UsersDumps, Win) {
  for (const char* steps :
       {"own_dumps start among_others wait", "start own_dumps among_others wait"}) {
    const TemporaryFolder folder;
    const Vetted run = Vet(Take(steps, "DUMP=" + folder / "dump"));
    EXPECT_EQ(run.signal, SIGABRT) << steps;
    EXPECT_TRUE(std::filesystem::exists(folder / "dump")) << steps;
  }
  const Vetted run = Vet(Take("start store wait", "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=0"));
  EXPECT_EQ(run.out, "wait=700\n");
  EXPECT_THAT(run.log.OnlySummary().unavailable, ElementsAre(HasSubstr("core-dump settings")));
}

TEST(UsersDumps, ThatAreNotOnLeaveNoFile) {
  for (const char* settings : {"own_file", "own_dumps dumps_off"}) {
    const TemporaryFolder folder;
    const Vetted run = Vet(
        Take("start " + std::string(settings) + " among_others wait", "DUMP=" + folder / "dump"));
    EXPECT_THAT(run.out, HasSubstr("wait=700")) << settings;
    EXPECT_FALSE(std::filesystem::exists(folder / "dump")) << settings;
  }
}

TEST(UsersDumps, SwitchedOffBreakNothing) {
  for (const char* order : {"dumps_off start", "start dumps_off"}) {
    EXPECT_EQ(Vet(Take(order + std::string(" correct last_error wait"))).out,
              "dumps_off=0\nlast_error=0\nwait=0\n");
  }
}

TEST(Hang, ListsWhatTheWaitIsFor) {
  const Vetted run = Vet(Take("start wait_through_event"), "hang_timeout=0.2");
  EXPECT_EQ(run.out, "wait_through_event=0\n");
  ASSERT_THAT(run.log.Rules(), Contains("hang-timeout"));
  const Finding& finding = run.log.findings.back();
  EXPECT_EQ(finding.api, "cudaStreamSynchronize");
  EXPECT_THAT(finding.functions, Contains(HasSubstr("WaitThroughEvent")));
  EXPECT_THAT(finding.record, AllOf(HasSubstr("Sleep, on stream"), Not(HasSubstr("Store"))));
}

class OnGpu : public testing::Test {
  void SetUp() override {
    if (!OnRealGpu()) GTEST_SKIP();
  }
};

TEST_F(OnGpu, TheKernelsLineIsShownThroughInlinedCalls) {
  EXPECT_THAT(
      FaultOf(Take("start atomic wait")).record,
      ContainsRegex(
          R"("device_stack":\[[^]]*[aA]tomicAdd[^]]*program.cu","function":"Count","line")"));
}

TEST_F(OnGpu, HintsFollowTheFacts) {
  EXPECT_THAT(FaultOf(Take("start overflow wait")).hint, HasSubstr("32-bit"));
  EXPECT_THAT(FaultOf(Take("start shared wait")).hint, HasSubstr("0 bytes for extern __shared__"));
}

TEST_F(OnGpu, AFaultThatIsNeverWaitedForDoesNoHarm) {
  for (const char* steps : {"start store", "start store nap"}) {
    EXPECT_EQ(Vet(Take(steps)).status, 0) << steps;
  }
}

// The fake faults only on the first two kinds of the six, which pass null.
TEST(PlantedFault, NamesTheRightKernelAndNeverAWrongLine) {
  constexpr int kKinds = 6;
  constexpr size_t kAtOnce = 5;
  std::vector<int> seeds;
  for (int seed = 0; seed < 50; ++seed) {
    if (OnRealGpu() || seed % kKinds < 2) seeds.push_back(seed);
  }
  std::vector<std::future<Vetted>> runs;
  int exact[kKinds] = {};
  int all[kKinds] = {};
  for (size_t i = 0; i < seeds.size(); ++i) {
    while (runs.size() < std::min(i + kAtOnce, seeds.size())) {
      const int seed = seeds[runs.size()];
      const Command command = Take(std::to_string(seed) + " wait",
                                   "FAKE_CUDA_THREADS_EXIT=" + std::to_string(seed % 2));
      runs.push_back(std::async(std::launch::async, [command] { return Vet(command); }));
    }
    SCOPED_TRACE(seeds[i]);
    const Vetted run = runs[i].get();
    EXPECT_EQ(run.out, "wait=700\n");
    EXPECT_EQ(run.status, 0);
    ASSERT_THAT(run.log.Rules(), ElementsAre("kernel-fault"));
    const Finding& finding = run.log.findings[0];
    const Culprit culprit(run.err);
    EXPECT_EQ(finding.kernel, culprit.kernel) << finding;
    ++all[seeds[i] % kKinds];
    if (finding.message.find("cannot be proved") == std::string::npos) {
      EXPECT_THAT(finding.places, Contains(culprit.place)) << finding;
      ++exact[seeds[i] % kKinds];
    } else {
      const std::string line = culprit.place.substr(culprit.place.find(':') + 1);
      EXPECT_THAT(finding.record, HasSubstr("\"line\":" + line + ","));
    }
  }
  EXPECT_EQ(exact[0] + exact[1], all[0] + all[1]);
  for (int kind = 0; kind < kKinds; ++kind) {
    std::cout << "kind " << kind << ": the line was exact " << exact[kind] << " times of "
              << all[kind] << "\n";
  }
}

}  // namespace
}  // namespace cuvet::e2e
