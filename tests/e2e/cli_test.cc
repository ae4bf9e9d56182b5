// `cuvet run`.
#include <csignal>
#include <map>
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
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kNoCall[] = "no CUDA call";
constexpr char kOverrun[] = "[copy-out-of-bounds]";

std::string Cuvet() { return Absolute("tools/cli/cuvet"); }

Exit CuvetRun(std::vector<std::string> arguments,
              std::map<std::string, std::string> environment = {}) {
  arguments.insert(arguments.begin(), {Cuvet(), "run"});
  environment.try_emplace("CUVET_LIBRARY", LibraryPath());
  return Bare({std::move(arguments), std::move(environment)});
}

TEST(CuvetRun, ExplainsAMistake) {
  const Exit exit = CuvetRun({"--", Program("steps"), "overrun"});
  EXPECT_EQ(exit.status, 0);
  EXPECT_EQ(exit.out, "overrun=1\n");
  EXPECT_THAT(exit.err, AllOf(HasSubstr(kOverrun), Not(HasSubstr(kNoCall))));
}

TEST(CuvetRun, LeavesTheProgramItsArguments) {
  const Exit exit = CuvetRun({"printf", "%s|", "--help", "--leak-check", "two words", "--", ""});
  EXPECT_EQ(exit.out, "--help|--leak-check|two words|--||");
}

TEST(CuvetRun, PassesTheExitStatusOn) {
  EXPECT_EQ(CuvetRun({Program("steps"), "correct", "exit_3"}).status, 3);
}

TEST(CuvetRun, DiesOfTheSignalThatEndedTheProgram) {
  EXPECT_EQ(CuvetRun({"--on-error=abort", Program("steps"), "overrun"}).signal, SIGABRT);
}

TEST(CuvetRun, PassesSignalsToTheProgram) {
  // The outer shell becomes cuvet, so the program knows whom a third process is to signal.
  constexpr char kBecomeCuvet[] = R"(exec "$0" run sh -c "$1" $$ "$2")";
  constexpr char kProgram[] =
      R"(trap 'exit 7' $1; sh -c "kill -$1 $0" & while kill -0 $0; do sleep 0.01; done)";
  for (const char* signal : {"TERM", "INT", "HUP", "USR1"}) {
    const Exit exit = Bare({{"sh", "-c", kBecomeCuvet, Cuvet(), kProgram, signal},
                            {{"CUVET_LIBRARY", LibraryPath()}}});
    EXPECT_EQ(exit.status, 7) << signal;
  }
}

TEST(CuvetRun, DoesNotRepeatASignalToTheWholeGroup) {
  // cuvet takes its signals in order, so a repeated USR1 would come before the USR2.
  constexpr char kProgram[] = R"(
      trap 'echo USR1' USR1
      trap 'exit 7' USR2
      sh -c "trap '' USR1; kill -USR1 0"
      sh -c "kill -USR2 $PPID"
      while kill -0 $PPID; do sleep 0.01; done)";
  const Exit exit = Bare(
      {{"setsid", "-w", Cuvet(), "run", "sh", "-c", kProgram}, {{"CUVET_LIBRARY", LibraryPath()}}});
  EXPECT_EQ(exit.out, "USR1\n");
  EXPECT_EQ(exit.status, 7);
}

TEST(CuvetRun, CoversChildProcesses) {
  const Exit exit = CuvetRun({"--error-exitcode=42", "sh", "-c",
                              R"("$0" overrun; "$0" correct; exit 0)", Program("steps")});
  EXPECT_THAT(exit.err, AllOf(HasSubstr(kOverrun), Not(HasSubstr(kNoCall))));
  EXPECT_EQ(exit.status, 42);
}

TEST(CuvetRun, ErrorExitcodeReplacesOnlySuccessAfterAnError) {
  EXPECT_EQ(CuvetRun({"--error-exitcode=42", Program("steps"), "overrun", "exit_3"}).status, 3);
  EXPECT_EQ(CuvetRun({"--error-exitcode=42", Program("steps"), "mislabel"}).status, 0);
}

TEST(CuvetRun, SaysOnceThatItSawNoCall) {
  const Exit exit = CuvetRun({"sh", "-c", R"("$0"; "$0"; echo done)", Program("steps")});
  EXPECT_EQ(exit.status, 0);
  EXPECT_EQ(exit.out, "done\n");
  EXPECT_EQ(Occurrences(exit.err, kNoCall), 1) << exit.err;
}

TEST(CuvetRun, TakesEachOptionAsAFlag) {
  const TemporaryFolder folder;
  const std::string log = folder / "a log: with separators";
  const Exit exit =
      CuvetRun({"--log-file=" + log, "--log-format=json", "--on-error=block", "--error-exitcode=42",
                "--print-limit=2", "--leak-check=1", "--cupti=0", "--disable=copy-invalid-kind",
                "--suppressions=" + folder.Write("known", "function=*Elsewhere"), Program("steps"),
                "bad_kind", "overrun_elsewhere", "overrun", "overrun", "overrun", "leak"});
  EXPECT_EQ(exit.status, 42) << exit.err;
  const Log parsed = ParseLog(ReadFile(log));
  ASSERT_THAT(parsed.Rules(),
              ElementsAre("copy-out-of-bounds", "copy-out-of-bounds", "memory-leak"));
  EXPECT_TRUE(parsed.findings[0].blocked);
}

TEST(CuvetRun, FlagsOverrideTheEnvironment) {
  const Exit exit = CuvetRun({"--error-exitcode=42", Program("steps"), "overrun"},
                             {{"CUVET_OPTIONS", "error_exitcode=9:log_format=json"}});
  EXPECT_EQ(exit.status, 42);
  EXPECT_THAT(ParseLog(exit.err).findings, SizeIs(1));
}

TEST(CuvetRun, RejectsABadFlagBeforeRunning) {
  for (const auto& [flag, offered] :
       {std::pair{"--leak-chek=1", "leak-check"}, {"--on-error=blok", "block"}}) {
    const Exit exit = CuvetRun({flag, "echo", "ran"});
    EXPECT_EQ(exit.status, 2) << flag;
    EXPECT_EQ(exit.out, "") << flag;
    EXPECT_THAT(exit.err, HasSubstr(offered));
  }
}

TEST(CuvetRun, NamesAMissingProgram) {
  EXPECT_EQ(CuvetRun({}).status, 2);
  const Exit exit = CuvetRun({"no-such-program"});
  EXPECT_EQ(exit.status, 127);
  EXPECT_THAT(exit.err, HasSubstr("no-such-program"));
}

TEST(CuvetRun, RefusesToRunWithoutItsLibrary) {
  const TemporaryFolder folder;
  const Exit exit = CuvetRun({"echo", "ran"}, {{"CUVET_LIBRARY", folder / "libcuvet.so"}});
  EXPECT_GT(exit.status, 0);
  EXPECT_EQ(exit.out, "");
  EXPECT_THAT(exit.err, HasSubstr(folder / "libcuvet.so"));
}

TEST(CuvetRun, FindsTheLibraryFromItsRealPath) {
  const TemporaryFolder folder;
  folder.Copy(LibraryPath(), "prefix/lib/libcuvet.so");
  Bare({{"ln", "-s", folder.Copy(Cuvet(), "prefix/bin/cuvet"), folder / "link"}});
  EXPECT_THAT(Bare({{folder / "link", "run", Program("steps"), "overrun"}}).err,
              HasSubstr(kOverrun));
}

TEST(CuvetRun, KeepsOtherPreloads) {
  const Exit exit =
      CuvetRun({Program("lookup"), "default", "Layer"}, {{"LD_PRELOAD", Program("libforeign.so")}});
  EXPECT_THAT(exit.out, StartsWith("Layer in libforeign.so\n"));
}

TEST(CuvetRun, SaysThatItSawNoCallBehindDeepbindWithoutPatching) {
  const Command command = {{Program("plugin_host"), "--deepbind", Program("client13.so")}};
  const Exit exit = CuvetRun(command.argv, {{"CUVET_OPTIONS", "patch=0"}});
  EXPECT_EQ(exit.status, 0);
  EXPECT_EQ(exit.out, Bare(command).out);
  EXPECT_EQ(Occurrences(exit.err, kNoCall), 1) << exit.err;
}

TEST(CuvetRun, KeepsAddressSanitizerFirst) {
  const std::string folder = Absolute("external/conda/lib");
  for (const std::string& preload : {std::string(), folder + "/libasan.so.8"}) {
    const Exit exit = CuvetRun({Program("steps_asan"), "overrun"},
                               {{"LD_PRELOAD", preload},
                                {"LD_LIBRARY_PATH", FakeCudaFolder() + ":" + folder},
                                // The leak checker needs ptrace, which a sandbox may forbid.
                                {"ASAN_OPTIONS", "detect_leaks=0"}});
    EXPECT_EQ(exit.status, 0) << "LD_PRELOAD=" << preload << "\n" << exit.err;
    EXPECT_THAT(exit.err, HasSubstr(kOverrun));
  }
}

}  // namespace
}  // namespace cuvet::e2e
