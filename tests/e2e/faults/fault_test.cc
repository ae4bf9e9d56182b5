// Faults and hangs, on the fake CUDA and on a real GPU. It runs one process at a time.
#include <algorithm>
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
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// A program may be warned of its arguments before it faults.
const std::string kOnlyFaults = "disable=launch-misaligned-argument:";

Command Take(const std::string& steps, const std::string& settings = "",
             const std::string& program = "program") {
  Command command = {Split(steps, " ")};
  command.argv.insert(
      command.argv.begin(),
      Absolute(OnRealGpu() ? "bin/faults_" + program : "tests/e2e/faults/" + program + "_on_fake"));
  for (const std::string& setting : Split(settings, " ")) {
    const std::vector<std::string> sides = Split(setting, "=");
    command.environment[sides.at(0)] = sides.at(1);
  }
  return command;
}

// A run with one fault, and the launch that the program says was to blame.
struct Fault : Vetted {
  explicit Fault(const Command& command, const std::string& options = "")
      : Vetted(Vet(command, kOnlyFaults + options)) {
    EXPECT_THAT(log.Rules(), ElementsAre("kernel-fault")) << err;
    finding = log.findings.at(0);
    file = command.argv[0].find("planted") != std::string::npos ? "planted.cu:" : "program.cu:";
    std::tie(kernel, place) = Announced("culprit ");
  }

  std::pair<std::string, std::string> Announced(const std::string& label) const {
    std::string name;
    std::string line;
    std::istringstream(err.substr(err.find(label) + label.size())) >> name >> line;
    return {name, file + line};
  }

  bool NamesALaunch() const {
    return finding.message.find("cannot be proved") == std::string::npos;
  }

  std::vector<Finding::Related> Candidates() const {
    std::vector<Finding::Related> candidates = finding.related;
    std::erase_if(candidates,
                  [](const auto& call) { return !call.message.starts_with("candidate"); });
    return candidates;
  }

  const Fault& ExpectNamed(const std::string& how = ", which ended in ") const {
    EXPECT_EQ(finding.kernel, kernel) << finding;
    EXPECT_THAT(finding.places, Contains(place)) << finding;
    EXPECT_THAT(finding.message, HasSubstr(kernel + how));
    return *this;
  }
  const Fault& ExpectLikely() const { return ExpectNamed(", the likely cause of "); }

  // The culprit is named or listed, and no other launch is named.
  void ExpectNoWrongLaunch() const {
    if (NamesALaunch()) {
      ExpectNamed("");
    } else {
      EXPECT_THAT(Candidates(), Contains(Field(&Finding::Related::places, Contains(place))))
          << finding;
    }
  }

  Finding finding;
  std::string file;
  std::string kernel;
  std::string place;
};

class OnGpu : public testing::Test {
  void SetUp() override {
    if (!OnRealGpu()) GTEST_SKIP();
  }
};

class OnFake : public testing::Test {
  void SetUp() override {
    if (OnRealGpu()) GTEST_SKIP();
  }
};

// The driver's lines, which come in any order.
std::vector<std::string> AssertionsIn(const std::string& err) {
  std::vector<std::string> lines = Split(err, "\n");
  std::erase_if(lines, [](const std::string& line) { return !line.ends_with("` failed."); });
  std::ranges::sort(lines);
  return lines;
}

TEST(Fault, GoesAsItDoesWithoutCuvet) {
  for (const std::string kind :
       {"load", "store", "misaligned", "assert_in_warps", "trap", "shared"}) {
    if (kind == "shared" && !OnRealGpu()) continue;  // The fake has no shared memory.
    SCOPED_TRACE(kind);
    const Command command =
        Take("start delay " + kind +
             " behind wait_stream nap kernel_ran copy_ran callback query wait_event download "
             "last_error wait free reset exit_3");
    const Exit bare = Bare(command);
    EXPECT_THAT(bare.out, ContainsRegex("^wait_stream=7..\nkernel_ran=0\ncopy_ran=0\n"));
    for (const char* options : {"", "attribution=marks"}) {
      const Fault fault(command, options);
      EXPECT_EQ(fault.out, bare.out);
      EXPECT_EQ(AssertionsIn(fault.err), AssertionsIn(bare.err));
      EXPECT_EQ(std::pair(fault.status, fault.signal), std::pair(3, 0));
      fault.ExpectNamed("");
    }
    EXPECT_EQ(bare.status, 3);
  }
}

TEST(Fault, IsBlamedOnItsLaunchWithItsArguments) {
  const Fault fault(Take("start among_others wait"));
  const Finding& finding = fault.ExpectNamed().finding;
  EXPECT_THAT(finding.message, HasSubstr("0x0, is null"));
  EXPECT_THAT(finding.hint, HasSubstr("compute-sanitizer --kernel-name kns=Load"));
  EXPECT_THAT(finding.record, AllOf(HasSubstr(R"("block":[64,1,1],"grid":[2,1,1])"),
                                    HasSubstr(R"("number":2,"offset":0,"value":"5")"),
                                    HasSubstr("first returned by cudaDeviceSynchronize")));
  EXPECT_THAT(finding.allocation, HasSubstr("argument 3"));
  EXPECT_EQ(fault.log.OnlySummary().attribution, "the driver's progress counters");
}

TEST(Fault, ReadsWellAsText) {
  const Exit exit = Preloaded(Take("start among_others wait wait free"), "verbose=1");
  EXPECT_THAT(exit.err, HasSubstr("had grid (2, 1, 1), block (64, 1, 1), on stream 0x"));
  EXPECT_THAT(exit.err, ContainsRegex("argument 3 .* = 0x.*, the start of 1,024 bytes of memory"));
  EXPECT_THAT(exit.err, HasSubstr("2 later calls failed"));
  EXPECT_THAT(exit.err, HasSubstr("launches were followed by the driver's progress counters"));
}

TEST(Fault, IsFoundOnEveryKindOfStream) {
  for (const std::string steps :
       {"start default_stream", "start per_thread_stream", "start green", "own_context start",
        "start default_stream correct reset start default_stream", "start crowd",
        "start correct retain release correct",
        "start other_green wait destroy_other_green other_stream",
        "own_context start attach detach correct detach own_context start default_stream"}) {
    SCOPED_TRACE(steps);
    Fault(Take(steps + " among_others wait")).ExpectNamed();
  }
}

TEST(Fault, IsFoundWhateverSurroundsItsLaunch) {
  for (const std::string steps :
       {"delay fill store followers wait", "delay store fill wait", "delay before_graph wait",
        "default_stream delay store download", "delay store wait_event",
        "delay among_others_in_thread correct wait", "delay store correct_in_thread wait",
        "default_stream correct blocking_stream among_others wait",
        "blocking_stream correct default_stream among_others wait"}) {
    SCOPED_TRACE(steps);
    Fault(Take("start " + steps)).ExpectNamed();
  }
}

TEST(Fault, ReachesAThreadWithASmallStack) {
  const Command command = Take("start store wait_on_small_stack");
  if (Bare(command).signal != 0) GTEST_SKIP() << "the driver itself needs a larger stack";
  EXPECT_EQ(Fault(command).ExpectNamed().out, "wait_on_small_stack=700\n");
}

TEST(Fault, IsNotClearedByAWaitForAnotherGreenContext) {
  for (const char* options : {"", "attribution=0"}) {
    const Fault fault(Take("start other_green green delay wait delay store wait_other_green wait"),
                      options);
    EXPECT_THAT(fault.out, HasSubstr("wait_other_green=0\nwait=700\n"));
    fault.ExpectNoWrongLaunch();
  }
}

TEST(Fault, IsNotBlamedOnALaunchThatMayOverlapIt) {
  Fault(Take("start delay overlapping wait")).ExpectNoWrongLaunch();
}

TEST(Fault, OnOneOfTwoBusyStreamsLeavesTwoCandidates) {
  const Fault fault(Take("start correct correct other_stream among_others wait"));
  EXPECT_EQ(fault.Candidates().size(), 2U) << fault.finding;
  fault.ExpectNoWrongLaunch();
  Fault(Take("start correct other_stream assert wait")).ExpectLikely();
}

TEST(Fault, MayBeOfAnotherContextThanTheOneThatReturnsIt) {
  const Fault fault(Take("start correct own_context start store wait"));
  EXPECT_EQ(fault.Candidates().size(), 2U) << fault.finding;
  fault.ExpectNoWrongLaunch();
}

TEST(Fault, IsNotCertainWhileAForgottenLaunchMayBeRunning) {
  const Fault fault(Take("start correct other_stream outlast store wait"));
  EXPECT_THAT(fault.finding.message, HasSubstr("no longer remembers"));
  EXPECT_FALSE(fault.NamesALaunch());
  Fault(Take("start correct other_stream outlast wait store wait")).ExpectNamed();
}

TEST(Fault, InAGraphIsBlamedOnItsReplay) {
  const Fault fault(Take("start in_graph wait"));
  EXPECT_THAT(fault.finding.message, HasSubstr("replayed a graph, which ended in"));
  EXPECT_THAT(fault.finding.places, Contains(fault.Announced("replay ").second));
  EXPECT_THAT(fault.Candidates().at(0).places, Contains(fault.place));
}

TEST(Fault, InAGraphIsBlamedOnTheNodeThatAsserted) {
  for (const std::string graph : {"assert_in_graph", "assert_in_branch"}) {
    const Fault fault(Take("start " + graph + " wait"));
    EXPECT_THAT(fault.ExpectLikely().finding.related.at(0).places,
                Contains(fault.Announced("replay ").second));
  }
}

TEST(Fault, IsReturnedByABlockingLaunch) {
  const Fault fault(Take("start correct store last_error", "CUDA_LAUNCH_BLOCKING=1"));
  EXPECT_EQ(fault.ExpectNamed("").out, "last_error=700\n");
}

TEST(Fault, IsLoggedBeforeAnyThreadGetsIt) {
  const TemporaryFolder folder;
  const std::string log = folder / "log";
  const Exit exit = Preloaded(Take("start among_others wait_threads", "LOG=" + log),
                              "log_format=json:log_file=" + log);
  EXPECT_EQ(exit.out, "wait_threads=8\n");
  EXPECT_THAT(ParseLog(ReadFile(log)).Rules(), ElementsAre("kernel-fault"));
}

TEST(Fault, ThatNoCallReturnsIsReportedAtTheEnd) {
  for (const std::string end : {"", " reset", " exit_now", " quick_exit"}) {
    EXPECT_EQ(Fault(Take("start store nap" + end, "FAKE_CUDA_FAULTS_SHOW_AT_ONCE=1"))
                  .ExpectNamed()
                  .status,
              0);
  }
}

TEST(Fault, WithoutAttributionNamesNoLaunchOnWeakEvidence) {
  const Fault fault(Take("start among_others wait"), "attribution=0");
  EXPECT_EQ(fault.finding.api, "cudaDeviceSynchronize");
  EXPECT_THAT(fault.finding.message, AllOf(HasSubstr("cannot be proved"), HasSubstr("is null")));
  EXPECT_EQ(fault.Candidates().size(), 3U);
  EXPECT_EQ(fault.log.OnlySummary().attribution, "");
  EXPECT_THAT(fault.log.OnlySummary().unavailable, IsEmpty());
}

TEST(Assertion, IsShownWithItsLineAndThread) {
  const Fault fault(Take("start assert_in_warps wait"));
  EXPECT_THAT(
      fault.ExpectNamed().finding.message,
      AllOf(HasSubstr(OnRealGpu() ? "at program.cu:20, in thread" : "at fake.cu:7, in thread"),
            HasSubstr(OnRealGpu() ? "is `value == 0`" : "is `false`")));
}

TEST(Assertion, IsNotReadWithoutPatching) {
  const Fault fault(Take("start assert wait"), "patch=0");
  EXPECT_THAT(fault.ExpectNamed().finding.message, Not(HasSubstr("the assertion is")));
}

TEST(Marks, FollowEveryLaunchOfAStreamWithABacklog) {
  const Fault fault(Take("start delay among_others wait"), "attribution=marks");
  EXPECT_EQ(fault.ExpectLikely().log.OnlySummary().attribution, "marks in their streams");
  Fault(Take("start correct reset start green delay among_others wait"), "attribution=marks")
      .ExpectLikely();
}

TEST_F(OnFake, MarksTakeOverFromCountersThatAreMissingOrWrong) {
  const struct {
    std::string counters;
    std::string steps;
    const char* why;
  } ways[] = {{"1", "start", "were not found"},
              // The many launches use up the time allowed for marks, and the nap earns it back.
              {"2", "start outlast wait nap", "disagreed"},
              {"3", "start correct wait correct wait correct wait", "disagreed"}};
  for (const auto& [counters, steps, why] : ways) {
    const Fault fault(Take(steps + " among_others wait", "FAKE_CUDA_COUNTERS=" + counters));
    EXPECT_THAT(fault.ExpectLikely().log.OnlySummary().attribution, HasSubstr(why));
  }
}

TEST_F(OnFake, CountersThatContradictOneWaitNameNoLaunch) {
  const Fault fault(Take("start among_others wait", "FAKE_CUDA_COUNTERS=3"));
  EXPECT_EQ(fault.Candidates().size(), 3U) << fault.finding;
}

TEST_F(OnFake, AnUntriedGpuGetsLikelyAndTheNeighbours) {
  const Fault fault(Take("start among_others wait", "FAKE_CUDA_COMPUTE_MAJOR=12"));
  EXPECT_THAT(
      fault.ExpectLikely().finding.record,
      AllOf(HasSubstr("not tried on this GPU"), HasSubstr("just before it on its stream: Load"),
            HasSubstr("just after it on its stream: Load")));
}

TEST_F(OnFake, TheUsersCoreDumpsClearNoLaunch) {
  const Fault fault(Take("start among_others wait", "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1"));
  EXPECT_THAT(fault.finding.message, AllOf(HasSubstr("cannot be proved"), HasSubstr("core dumps")));
  fault.ExpectNoWrongLaunch();
}

TEST_F(OnFake, EachDeviceHasItsOwnCounters) {
  Fault(Take("start next_device start default_stream among_others wait", "FAKE_CUDA_DEVICES=2"))
      .ExpectNamed();
}

TEST_F(OnFake, AForgottenCulpritLeavesOthersUnnamed) {
  const Fault fault(Take("start store outlast_elsewhere correct wait"));
  EXPECT_THAT(fault.finding.message, HasSubstr("no longer remembers"));
  EXPECT_EQ(fault.finding.kernel, "");
}

TEST(Fault, IsFoundAfterAContextCameOrWentUnseen) {
  for (const char* options : {"", "attribution=marks"}) {
    for (const std::string steps :
         {"unseen_context start destroy", "default_stream correct reset_unseen wait",
          "reset_unseen release"}) {
      SCOPED_TRACE(steps);
      Fault(Take("start " + steps + " start default_stream among_others wait"), options)
          .ExpectNoWrongLaunch();
    }
  }
}

TEST_F(OnFake, AFaultReachesAThreadThatIsBeingCancelled) {
  EXPECT_EQ(Fault(Take("start store wait_cancelled")).out, "wait_cancelled=700\n");
}

TEST_F(OnFake, AFaultOfTheHardwareBlamesNoKernel) {
  for (const std::string error : {"214", "220"}) {
    const Vetted run = Vet(Take("start store wait wait", "FAKE_CUDA_HARDWARE_ERROR=" + error));
    ASSERT_THAT(run.log.Rules(), ElementsAre("hardware-error"));
    EXPECT_THAT(run.log.findings[0].message,
                HasSubstr("GPU-5c4e0203-0405-0607-0809-0a0b0c0d0e00 at PCI address 0000:1B:00.0"));
    EXPECT_THAT(run.log.findings[0].record, Not(HasSubstr("Store")));
  }
}

TEST_F(OnGpu, StreamsMayShareOneChannel) {
  Fault(Take("start crowd among_others wait", "CUDA_DEVICE_MAX_CONNECTIONS=1")).ExpectNamed();
  Fault(Take("start delay other_stream among_others wait", "CUDA_DEVICE_MAX_CONNECTIONS=1"))
      .ExpectNoWrongLaunch();
  Fault(Take("start crowd default_stream wait among_others wait", "CUDA_DEVICE_MAX_CONNECTIONS=32"))
      .ExpectNamed();
}

TEST_F(OnGpu, AnOverflowIsHintedAt) {
  EXPECT_THAT(Fault(Take("start overflow wait")).finding.hint, HasSubstr("32-bit"));
}

TEST(Hang, NamesTheLaunchThatIsRunning) {
  const Vetted run = Vet(Take("start wait_through_event"), "hang_timeout=0.5");
  EXPECT_EQ(run.out, "wait_through_event=0\n");
  ASSERT_THAT(run.log.Rules(), Contains("hang-timeout"));
  const Finding& finding = run.log.findings.back();
  EXPECT_EQ(finding.api, "cudaStreamSynchronize");
  EXPECT_EQ(finding.kernel, "Sleep");
  EXPECT_THAT(finding.functions, Contains(HasSubstr("WaitThroughEvent")));
  EXPECT_THAT(finding.message,
              AllOf(HasSubstr("Sleep is running"), HasSubstr("1 launch has yet to")));
  EXPECT_THAT(finding.record,
              AllOf(HasSubstr("running: Sleep, on stream"), Not(HasSubstr("Store"))));
}

// Returns the share of the runs that named the launch. The fake faults only on the first two kinds
// of the six, which pass null.
double RunPlanted(int seeds, size_t streams, const std::string& options = "") {
  int runs = 0;
  int named = 0;
  size_t most_candidates = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    if (!OnRealGpu() && seed % 6 >= 2) continue;
    SCOPED_TRACE(seed);
    const Fault fault(Take(std::to_string(seed) + " " + std::to_string(streams), "", "planted"),
                      options);
    EXPECT_EQ(fault.out, "wait=700\n");
    EXPECT_EQ(fault.status, 0);
    ++runs;
    named += fault.NamesALaunch() ? 1 : 0;
    most_candidates = std::max(most_candidates, fault.Candidates().size());
    // Marks may leave more candidates than are listed.
    if (options.empty() || fault.NamesALaunch()) fault.ExpectNoWrongLaunch();
  }
  if (options.empty()) {
    EXPECT_LE(most_candidates, streams);
  }
  std::cout << streams << " busy streams " << options << ": the line was exact " << named
            << " times of " << runs << ", with at most " << most_candidates << " candidates\n";
  return static_cast<double>(named) / runs;
}

TEST(PlantedFault, IsAlwaysNamedOnOneStream) { EXPECT_EQ(RunPlanted(50, 1), 1); }

TEST(PlantedFault, HasOneCandidateForEachOfFourStreams) { RunPlanted(50, 4); }

TEST(PlantedFault, IsNeverMisnamedByMarks) { RunPlanted(12, 1, "attribution=marks"); }

}  // namespace
}  // namespace cuvet::e2e
