// How a run ends: the verdict, and the crashes that cuvet explains.
#include <csignal>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/e2e/harness/files.h"
#include "tests/e2e/harness/preload.h"

namespace cuvet::e2e {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;
using ::testing::Not;
using ::testing::StartsWith;

Command Crasher(const std::string& steps) { return {Split(Program("crasher") + " " + steps, " ")}; }

Exit UnderCuvetRun(const std::string& script, const std::string& flag = "--") {
  return Bare({{Absolute("tools/cli/cuvet"), "run", flag, "sh", "-c", script},
               {{"CUVET_LIBRARY", LibraryPath()}}});
}

std::vector<std::string> LastLines(const std::string& text, ptrdiff_t count) {
  const std::vector<std::string> lines = Split(text, "\n");
  return {lines.end() - std::min(count, std::ssize(lines)), lines.end()};
}

TEST(Verdict, OfACleanTreeIsOneLine) {
  const std::string correct = Program("steps") + " correct; ";
  EXPECT_THAT(
      Split(UnderCuvetRun(correct + correct).err, "\n"),
      ElementsAre(MatchesRegex("cuvet: 8 CUDA calls checked: 0 errors, 0 warnings, in 2 "
                               "processes; not checked: .*--guard.*--bounds.*--stream-order.*")));
}

TEST(Verdict, ComesLastThoughRanksWereKilled) {
  const std::string killed = Program("crasher") + " start overrun kill; ";
  const Exit exit = UnderCuvetRun("RANK=1 " + killed + "RANK=0 " + killed + "RANK=2 " +
                                  Program("steps") + " overlap mislabel; echo a traceback >&2");
  EXPECT_THAT(
      LastLines(exit.err, 7),
      ElementsAre(
          HasSubstr("3 errors, 1 warning, in 3 processes; the calls of 2 that ended abruptly"),
          StartsWith("cuvet: error 1 of 2, in ranks 0–1: cudaMemset writes 1 byte past"),
          HasSubstr("needs 65 bytes"), MatchesRegex("  at .*crasher.cc:[0-9]+.*"),
          StartsWith("cuvet: error 2 of 2, in rank 2: cudaMemcpy copies between"),
          HasSubstr("not memmove"), MatchesRegex("  at .*steps.cc:[0-9]+.*")));
}

TEST(Verdict, SaysThatTheProgramWasKilled) {
  EXPECT_THAT(UnderCuvetRun("exec " + Program("crasher") + " start overrun kill").err,
              HasSubstr("cuvet: 1 error, 0 warnings, in a process that ended abruptly; the program "
                        "died of signal 9;"));
}

TEST(Verdict, GivesWarningsOnlyWithoutErrors) {
  EXPECT_THAT(UnderCuvetRun(Program("steps") + " mislabel").err,
              HasSubstr("cuvet: warning 1 of 1: "));
}

TEST(Verdict, OfAFailedRunHasNotesBesideWarnings) {
  const std::string script = Program("steps") + " mislabel; " + Program("crasher") + " greedy; ";
  EXPECT_THAT(UnderCuvetRun(script + "false").err, HasSubstr("cuvet: note 2 of 2"));
  EXPECT_THAT(UnderCuvetRun(script + "true").err, HasSubstr("cuvet: warning 1 of 1"));
}

TEST(Verdict, CanBeTurnedOffAndStaysOutOfJson) {
  for (const char* flag : {"--verdict=0", "--log-format=json"}) {
    const Exit exit = UnderCuvetRun(Program("steps") + " overrun", flag);
    EXPECT_THAT(exit.err, Not(HasSubstr("1 of 1")));
    EXPECT_THAT(LastLines(exit.err, 1), ElementsAre(HasSubstr("calls")));
  }
}

TEST(Verdict, OfABarePreloadSurvivesAnAbruptEnd) {
  for (const auto& [end, signal] : {std::pair("", 0),
                                    {" abort", SIGABRT},
                                    {" trap", SIGILL},
                                    {" divide", SIGFPE},
                                    {" read_past_file", SIGBUS},
                                    {" exit_now", 0},
                                    {" quick_exit", 0}}) {
    SCOPED_TRACE(end);
    const std::string steps = std::string("start overrun") + end;
    const Exit exit = Preloaded(Crasher(steps));
    EXPECT_EQ(exit.signal, signal);
    EXPECT_THAT(LastLines(exit.err, 3)[0], StartsWith("cuvet: error 1 of 1: cudaMemset"));
  }
}

TEST(Fork, AWarningDoesNotHideTheError) {
  EXPECT_THAT(Vet(Crasher("start fork ask start")).log.Rules(),
              Contains("cuda-after-fork").Times(2));
}

TEST(LogFile, IsJsonByItsEnding) {
  const TemporaryFolder folder;
  Preloaded(Crasher("start"), "log_file=" + folder / "a.jsonl");
  Preloaded(Crasher("start"), "log_format=text:log_file=" + folder / "b.jsonl");
  EXPECT_THAT(ReadFile(folder / "a.jsonl"), StartsWith("{"));
  EXPECT_THAT(ReadFile(folder / "b.jsonl"), StartsWith("cuvet: "));
}

// Returns the rules of the findings.
std::vector<std::string> ExpectSameEnd(const std::string& steps) {
  const Exit bare = Bare(Crasher(steps));
  const Vetted run = Vet(Crasher(steps));
  EXPECT_EQ(std::tie(run.status, run.signal, run.out), std::tie(bare.status, bare.signal, bare.out))
      << steps;
  EXPECT_NE(bare.status, 0);
  return run.log.Rules();
}

TEST(Crash, OnDeviceMemoryIsExplainedOnce) {
  EXPECT_THAT(ExpectSameEnd("start look touch"), ElementsAre("host-access-to-device"));
  EXPECT_THAT(ExpectSameEnd("start crowd"), ElementsAre("host-access-to-device"));
}

TEST(Crash, StopsTheOtherThreads) {
  EXPECT_THAT(ExpectSameEnd("start outlive"), ElementsAre("host-access-to-device"));
}

TEST(Crash, KeepsThemStoppedWhileItsReaderIsSlow) {
  const std::string script =
      "{ head -c 65536 /dev/zero; LD_PRELOAD=$1 $0 start spin; echo status $?; } 2>&1 | "
      "{ sleep 1; tr -d '\\0'; }";
  EXPECT_THAT(Bare({{"/bin/sh", "-c", script, Program("crasher"), LibraryPath()}}).out,
              testing::AllOf(HasSubstr("host-access-to-device"), HasSubstr("status 139")));
}

TEST(Crash, IsExplainedThoughAStoppedThreadHoldsALock) {
  for (int run = 0; run < 3; ++run) {
    for (const char* steps : {"start allocate touch", "start walk touch"})
      EXPECT_THAT(ExpectSameEnd(steps), ElementsAre("host-access-to-device"));
  }
}

TEST(Crash, IsExplainedHoweverLongThatTakesUnlessItIsStuck) {
  for (const char* steps : {"start slow_disk touch", "alternate_stack start slow_disk touch"})
    EXPECT_THAT(ExpectSameEnd(steps), ElementsAre("host-access-to-device"));
  EXPECT_THAT(ExpectSameEnd("start dead_disk touch"), IsEmpty());
}

TEST(Crash, IsExplainedIfTheProgramsHandlerEndsTheProcess) {
  for (const char* steps :
       {"handle start look touch", "start handle touch", "start then_abort touch",
        "start then_exit free_at_exit touch", "alternate_stack start then_exit_now touch",
        "handle_once start touch", "start handle_once touch", "start handle_as_in_c touch",
        "start cramp refault_on_alternate_stack touch", "start collect_signals handle touch",
        "start vfork_aborts touch", "start then_probe touch"}) {
    SCOPED_TRACE(steps);
    EXPECT_THAT(ExpectSameEnd(steps), ElementsAre("host-access-to-device"));
  }
}

TEST(Crash, IsNoMistakeIfTheProgramExpectsIt) {
  const Vetted run = Vet(Crasher("start then_succeed touch"));
  EXPECT_EQ(std::pair(run.status, run.signal), std::pair(0, 0));
  EXPECT_THAT(run.log.findings, IsEmpty());
  for (const char* steps : {"start probe raise", "start probe abort", "start probe exit_now",
                            "start probe terminate", "start probe time_out"})
    EXPECT_THAT(ExpectSameEnd(steps), IsEmpty());
}

TEST(ImmediateExit, KeepsItsStatusThoughCuvetIsStuck) {
  EXPECT_THAT(ExpectSameEnd("start hold_loader exit_now"), IsEmpty());
  ExpectSameEnd("start handle spoil_heap touch");
}

TEST(ImmediateExit, LeavesOtherThreadsTheirRoutineFaults) {
  for (const char* steps : {"start fault_routinely exit_now", "start fault_routinely quick_exit"})
    EXPECT_THAT(ExpectSameEnd(steps), IsEmpty());
}

TEST(Exit, OfSeveralThreadsAtOnceKeepsItsStatusAndSummary) {
  for (int run = 0; run < 5; ++run) {
    const Vetted together = Vet(Crasher("start exit_together"));
    EXPECT_EQ(together.status, 7);
    EXPECT_EQ(together.log.summaries.size(), 1U);
  }
}

TEST(Exit, OfASecondThreadKeepsItsStatusAndItsCrash) {
  const int status = Bare(Crasher("start exit_late")).status;  // 0 from glibc 2.41 on.
  EXPECT_EQ(Vet(Crasher("start exit_late")).status, status);
  const Command stuck = Crasher("start exit_past_stuck_handler");
  EXPECT_EQ(Vet(stuck).out, Bare(stuck).out);
  const Vetted crashed = Vet(Crasher("start then_exit touch_late"));
  EXPECT_EQ(crashed.status, status);
  EXPECT_THAT(crashed.log.Rules(), ElementsAre("host-access-to-device"));
}

TEST(Exit, OfAThreadThatOnlyCuvetKeptAliveDoesNotCount) {
  const Vetted run = Vet(Crasher("start_driver exit_while_reading"), "leak_check=1");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.log.Rules(), ElementsAre("memory-leak"));
}

TEST(Exit, OnASmallStackStillHasItsCallsChecked) {
  const Vetted run = Vet(Crasher("small_alternate_stack start free_at_exit then_exit raise"),
                         "guard=1:leak_check=1");
  EXPECT_EQ(run.status, 7);
  EXPECT_THAT(run.log.findings, IsEmpty());
}

TEST(Exit, FromInsideTheDriverAsksItNothing) {
  for (const std::string call : {"fault_in_allocation", "fault_in_query"}) {
    const Vetted run = Vet(Crasher("start_driver then_exit " + call), "leak_check=1");
    EXPECT_EQ(run.status, 7) << call;
    EXPECT_THAT(run.log.Rules(), ElementsAre("memory-leak"));
    EXPECT_THAT(run.log.OnlySummary().unavailable, Contains(HasSubstr("signal handler")));
  }
}

TEST(Exit, DoesNotWaitForAThreadThatHoldsTheDriver) {
  for (const char* options : {"", "guard=1"}) {
    const Vetted run = Vet(Crasher("start_driver hold_driver exit"), options);
    EXPECT_EQ(run.status, 7);
    EXPECT_EQ(run.log.summaries.size(), 1U);
  }
}

TEST(Exit, FromInsideCuvetIsAnAbruptEnd) {
  const Vetted run = Vet(Crasher("start_driver then_exit fault_in_finding"));
  EXPECT_EQ(run.status, 7);
  EXPECT_THAT(run.log.summaries, IsEmpty());
}

TEST(Fork, AChildMayResetTheHandlerThatCuvetStandsInFor) {
  EXPECT_EQ(Vet(Crasher("handle start pin fork_and_reset lose touch"), "stream_order=1").status,
            SIGSEGV);
}

TEST(QuickExit, LeavesLaterHandlersTheirOwnEnd) {
  const Command command = {{Program("crasher"), "start", "quick_exit"},
                           {{"LD_PRELOAD", LibraryPath() + ":" + Program("quick_crasher.so")}}};
  EXPECT_EQ(Execute(command).signal, SIGILL);
}

TEST(Crash, IsExplainedIfThatHandlerLeavesItToTheDefault) {
  for (const std::string handler : {"raise_again", "raise_on_return", "fault_again"}) {
    EXPECT_THAT(ExpectSameEnd("start " + handler + " lose touch"), IsEmpty());
    const Vetted run = Vet(Crasher(handler + " start touch"));
    EXPECT_EQ(run.signal, SIGSEGV);
    ASSERT_THAT(run.log.Rules(), ElementsAre("host-access-to-device")) << handler;
    EXPECT_THAT(run.log.findings[0].functions.at(0), HasSubstr("Touch"));
  }
}

TEST(Crash, OfAnotherKindGoesAsItWould) {
  for (const char* steps :
       {"start lose touch", "start send", "start abort",
        "start cramp abort_on_alternate_stack abort", "start cramp then_exit_now lose touch",
        "start cramp then_abort lose touch", "start cramp then_trap lose touch",
        "start cramp then_raise_abort lose touch",
        "start cramp raise_on_alternate_stack lose touch", "start cramp divide",
        "start cramp then_exit lose touch", "start handle_once lose touch"})
    EXPECT_THAT(ExpectSameEnd(steps), IsEmpty());
}

TEST(Backward, AFindingOnAnAutogradThreadHasTheCallersLine) {
  const Vetted run = Vet({{Program("trainer")}});
  EXPECT_EQ(run.out, "refused\n2\n");
  ASSERT_EQ(run.log.findings.size(), 2U);
  EXPECT_THAT(run.log.findings[0].places, Contains("trainer.cc:14"));
  EXPECT_THAT(run.log.findings[1].places, Contains("trainer.cc:18"));
  EXPECT_THAT(Preloaded({{Program("trainer")}}).err, HasSubstr(", through MulBackward0)"));
}

}  // namespace
}  // namespace cuvet::e2e
