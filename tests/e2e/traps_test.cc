// Traps that other interposers fell into. Those of `cuvet run` are in cli_test.cc, and those of
// single calls (capture, null out-pointers, no context, probes) in scenarios/.
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/e2e/harness/files.h"
#include "tests/e2e/harness/preload.h"

namespace cuvet::e2e {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

TEST(Dlsym, ResolvesForTheRealCaller) {
  const Exit exit = Preloaded({{Program("plugin_host"), Program("interposer_plugin.so")}});
  EXPECT_EQ(exit.out, "default=outer next=inner\n");
}

TEST(Dlsym, LeavesOtherLibrariesTheirNames) {
  const Exit exit = Preloaded({{Program("lookup"), Program("libforeign.so"), "cuInit",
                                "cuMemAlloc_v2", "cudaMalloc", "curl_easy_init"}});
  EXPECT_EQ(Occurrences(exit.out, " in libforeign.so\n"), 4) << exit.out;
}

TEST(Dlsym, FindsNothingThatTheRealLibraryLacks) {
  const struct {
    std::string library;
    const char* symbol;
  } absent[] = {
      {FakeCudaFolder() + "/old/libcuda.so.1", "cuMemcpyBatchAsync_v2"},
      {"libcudart.so.11.0", "cudaMemcpyBatchAsync"},
      {"libcudart.so.13", "cudaMemPrefetchAsync_v2"},
      {"libcuda.so.1", "cudaMalloc"},
      {"default", "cuInit"},
      {"default", "cudaMalloc"},
  };
  for (const auto& [library, symbol] : absent) {
    const Exit exit = Preloaded({{Program("lookup"), library, symbol}});
    EXPECT_THAT(exit.out, StartsWith(std::string(symbol) + " in nothing, with an error\n"))
        << library;
  }
}

TEST(Dlsym, StartsNothingAndLeavesNoError) {
  const Exit exit = Preloaded(
      {{Program("lookup"), "libcuda.so.1", "cuInit", "cuMemAlloc_v2", "cuGetProcAddress_v2"}});
  EXPECT_THAT(exit.out, AllOf(Not(HasSubstr("error")), EndsWith("threads=1\ninitialized=0\n")));
}

TEST(Dlopen, KeepsTheCallersRunpath) {
  const Exit exit = Preloaded({{Program("plugin_host"), "interposer_plugin.so"}});
  EXPECT_EQ(exit.status, 0) << exit.out;
}

TEST(LocalPlugin, ReachesItsRuntime) {
  const Command command = {{Program("plugin_host"), Program("client13.so")}};
  const Vetted run = Vet(command);
  EXPECT_EQ(run.out, Bare(command).out);
  EXPECT_THAT(run.log.Rules(), ElementsAre("prefetch-out-of-bounds", "invalid-device"));
}

TEST(LocalPlugin, EachOfThreeReachesItsOwnRuntime) {
  const Command command = {{Program("plugin_host"), Program("client12.so"), Program("client13.so"),
                            Program("client11.so")}};
  const Vetted run = Vet(command, "print_limit=0");
  EXPECT_EQ(run.out, Bare(command).out);
  EXPECT_EQ(Occurrences(run.out, "to_device=0 to_host=0"), 3) << run.out;
  EXPECT_THAT(run.log.findings, SizeIs(6));
}

TEST(LocalPlugin, InAnUnloadedOnesPlaceReachesItsOwnRuntime) {
  const std::string first = Program("numbered_plugin1.so");
  const std::string second = Program("numbered_plugin2.so");
  const Exit exit = Preloaded({{Program("plugin_host"), "--unload", first, second, first, second}});
  EXPECT_EQ(exit.out, "runtime=1\nruntime=2\nruntime=1\nruntime=2\n");
}

TEST(LocalPlugin, StaysLocalThoughItIsOpenedAtStart) {
  const Exit exit = Bare({{Program("plugin_host"), Program("numbered_plugin2.so")},
                          {{"LD_PRELOAD", LibraryPath() + ":" + Program("early_loader.so")}}});
  EXPECT_EQ(exit.out, "runtime=2\n");
}

TEST(LocalPlugin, ThatLinksToNoRuntimeReachesALaterGlobalOne) {
  const Command command = {{Program("plugin_host"), Program("numbered_plugin1.so"), "--lazy",
                            Program("numbered_plugin.so"), "--global",
                            Program("numbered_plugin2.so")}};
  EXPECT_EQ(Bare(command).out, "runtime=1\nruntime=2\nruntime=2\n");
  EXPECT_EQ(Preloaded(command).out, Bare(command).out);
}

TEST(SmallStack, IsEnoughForAFindingOrANote) {
  for (const char* options : {"", "log_format=text"}) {
    const Command command = {{Program("steps"), "correct", "--small-stack", "exhaust", "overrun",
                              "bad_kind", "overlap", "swapped"}};
    const Exit exit = Preloaded(command, std::string("log_format=json:") + options);
    EXPECT_EQ(exit.out, Bare(command).out);
    EXPECT_THAT(exit.err, AllOf(HasSubstr("out-of-memory"), HasSubstr("copy-wrong-direction")));
  }
}

TEST(GetProcAddress, KeepsStatusVariantAndVersion) {
  const Vetted run = Vet({{Program("proc_address")}}, "disable=api-error");
  EXPECT_EQ(run.out,
            "cuMemAlloc@13000 found=1 status=0\n"
            "cuNoSuchFunction@13000 found=0 status=1\n"
            "cuMemAllocAsync@10000 found=0 status=2\n"
            "legacy captures=0\n"
            "per-thread captures=1\n"
            "fill=1\n");
  EXPECT_THAT(run.log.Rules(), ElementsAre("capture-not-possible", "fill-out-of-bounds"));
}

TEST(ChildProcess, StartsWhereNoCudaCanBeFound) {
  const Exit exit =
      Preloaded({{"env", "-u", "LD_LIBRARY_PATH", "sh", "-c", "cat /proc/self/maps"}});
  EXPECT_THAT(exit.out, AllOf(HasSubstr("libcuvet.so"), Not(HasSubstr("libcuda"))));
  EXPECT_THAT(exit.err, IsEmpty());
}

TEST(StartUp, AllocatesNothingBeforeAnAllocatorIsReady) {
  const Exit exit =
      Execute({{"true"}, {{"LD_PRELOAD", LibraryPath() + ":" + Program("late_allocator.so")}}});
  EXPECT_EQ(exit.status, 0) << exit.err;
}

TEST(LoaderLock, DoesNotDeadlockWithAReport) {
  const Vetted run =
      Vet({{Program("plugin_host"), Program("constructor_plugin.so")}}, "print_limit=0");
  EXPECT_EQ(run.out, "joined\n");
  EXPECT_THAT(run.log.Rules(), ElementsAre("fill-out-of-bounds", "fill-out-of-bounds"));
}

TEST(LoaderLock, IsNotNeededForAFirstCall) {
  const Vetted run = Vet({{Program("plugin_host"), Program("waiting_plugin.so")}});
  EXPECT_EQ(run.out, "joined\n");
  EXPECT_THAT(run.log.Rules(), ElementsAre("fill-out-of-bounds"));
}

TEST(LoaderLock, IsNotNeededToChooseBetweenTwoRuntimes) {
  const Exit exit = Preloaded({{Program("plugin_host"), Program("numbered_plugin1.so"),
                                Program("numbered_waiting_plugin.so")}});
  EXPECT_EQ(exit.out, "runtime=2\nruntime=1\nruntime=2\n");
}

TEST(LoaderLock, IsNotNeededForAPluginThatLinksToNeitherCopy) {
  const Command command = {{Program("plugin_host"), Program("libnccl1.so"), "--lazy",
                            Program("unlinked_plugin.so"), "--global", Program("libnccl2.so"),
                            Program("delegating_plugin.so")}};
  EXPECT_EQ(Bare(command).out, "nccl=2\nnccl=2\n");
  EXPECT_EQ(Preloaded(command).out, "nccl=2\nnccl=2\n");
}

TEST(Gprof, KeepsItsProfileAndHidesNoLoad) {
  const TemporaryFolder folder;
  Command command = {{Program("profiled_plugin_host"), Program("numbered_plugin1.so"),
                      Program("numbered_waiting_plugin.so")},
                     {{"GMON_OUT_PREFIX", folder / "profile"}}};
  EXPECT_EQ(Preloaded(command).out, "runtime=2\nruntime=1\nruntime=2\n");
  EXPECT_THAT(Bare({{"ls", folder.path()}}).out, HasSubstr("profile."));
  command.argv = {Program("profiled_plugin_host"), Program("static_plugin.so")};
  EXPECT_THAT(Vet(command).log.Rules(), ElementsAre("copy-invalid-kind"));
}

TEST(Fork, WorkersInheritNeitherLocksNorBlame) {
  // A worker fails if it hangs, or takes its parent's errors or leak for its own.
  const Vetted run = Vet({{Program("forker")}}, "error_exitcode=42:leak_check=1");
  EXPECT_EQ(run.out, "finished=40\n");
  EXPECT_EQ(run.status, 42);
}

}  // namespace
}  // namespace cuvet::e2e
