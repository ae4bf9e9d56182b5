// Every way in which a program can reach CUDA, and every version of it.
#include <filesystem>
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

void ExpectWrapped(const std::string& program) {
  const Vetted run = VetUnharmed({{Program(program), "correct", "overrun", "bad_kind"}});
  ASSERT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds", "copy-invalid-kind"));
  const Finding& finding = run.log.findings[0];
  EXPECT_EQ(finding.api, "cudaMemcpy");
  EXPECT_THAT(finding.functions.at(0), HasSubstr("Upload"));
  EXPECT_THAT(finding.functions, Contains("main"));
  EXPECT_THAT(finding.allocation, HasSubstr("MakeBuffer"));
  EXPECT_THAT(run.log.OnlySummary().unavailable, IsEmpty());
}

TEST(Client, SharedRuntime) { ExpectWrapped("steps"); }

TEST(Client, StaticRuntime) { ExpectWrapped("steps_patchable"); }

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

TEST(Client, WeakReferencesFindOnlyWhatExistsWithoutCuvet) {
  EXPECT_EQ(VetUnharmed({{Program("weak_client")}}).out, "1 0 0\n");
}

TEST(Client, APluginsWeakReferenceFindsOnlyWhatIsInItsScope) {
  const std::string host = Program("plugin_host");
  const std::string nccl = Program("libnccl1.so");
  const std::string weak = Program("libweak_plugin.so");
  for (const auto& [command, found] :
       {std::pair<Command, std::string>({{host, nccl, weak}}, "found=0"),
        {{{host, "--global", nccl, weak}}, "found=1"},
        {{{host, nccl, Program("weak_plugins_user.so")}}, "found=1"}}) {
    const Exit bare = Bare(command);
    EXPECT_THAT(bare.out, StartsWith(found));
    EXPECT_EQ(Preloaded(command).out, bare.out);
  }
}

// As Julia loads every library.
TEST(Client, ADeepBoundPluginIsCheckedLikeAnyOther) {
  const std::string host = Program("plugin_host");
  for (const char* plugin : {"client11.so", "client13.so", "driver_client.so"}) {
    SCOPED_TRACE(plugin);
    const Vetted plain = VetUnharmed({{host, Program(plugin)}}, "print_limit=0");
    ASSERT_EQ(plain.log.findings.size(), 2U);
    for (const char* binding : {"--lazy", "--global"}) {
      const Vetted deep =
          VetUnharmed({{host, binding, "--deepbind", Program(plugin)}}, "print_limit=0");
      ASSERT_EQ(deep.log.Rules(), plain.log.Rules());
      EXPECT_EQ(deep.log.findings[0].api, plain.log.findings[0].api);
      EXPECT_EQ(deep.log.OnlySummary().calls, plain.log.OnlySummary().calls);
    }
  }
}

TEST(Client, ADeepBoundPluginKeepsItsOwnRuntime) {
  const Vetted run = VetUnharmed({{Program("plugin_host"), "--global", Program("client12.so"),
                                   "--lazy", "--deepbind", Program("client13.so")}},
                                 "print_limit=0");
  EXPECT_THAT(run.log.Rules(), Contains("prefetch-out-of-bounds").Times(2));
}

// cuvet can see that call only by the driver calls that it makes.
TEST(Client, NvidiasRuntimeIsFollowedWhenDeepBound) {
  const Vetted run = VetUnharmed(
      {{Program("dlsym_client"), Absolute("external/cuda/libcudart.so.13"), "deepbind"}});
  EXPECT_GT(run.log.OnlySummary().calls, 0);
}

TEST(Client, APluginsLibraryReachesTheDriverThroughThePlugin) {
  for (const char* binding : {"--lazy", "--deepbind"}) {
    SCOPED_TRACE(binding);
    const Vetted run = VetUnharmed({{Program("plugin_host"), binding, Program("helped_plugin.so")}},
                                   "guard=1:leak_check=1");
    EXPECT_EQ(run.out, "imported=0\nlooked_up=0\nfinds_itself=1\nwas_default=1\n");
    EXPECT_THAT(run.log.findings, IsEmpty());
    EXPECT_GT(run.log.OnlySummary().calls, 0);
  }
}

TEST(Client, AVariableIsNotTakenForASystemCall) {
  const Command command = {{Program("plugin_host"), "--deepbind", Program("variable_plugin.so")}};
  EXPECT_EQ(VetUnharmed(command, "stream_order=1").out, "kept\n");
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

bool LoadsCupti(Command command, const std::string& options = "cupti=1") {
  command.environment["LD_DEBUG"] = "files";
  return Occurrences(Vet(command, options).err, "libcupti") != 0;
}

TEST(Patch, ReachesTheFirstCall) {
  const Vetted run = Vet({{Program("steps_patchable"), "bad_kind_on_host"}}, "repair=1");
  EXPECT_EQ(run.out, "bad_kind_on_host=0\n");
}

TEST(Patch, SeesALaunchThatAnOldRuntimeRejects) {
  const Vetted run = VetUnharmed({{Program("empty_grid_static12")}});
  ASSERT_THAT(run.log.Rules(), ElementsAre("launch-invalid-grid"));
  EXPECT_THAT(run.log.findings[0].places, Contains("empty_grid.cu:6"));
}

// With no driver the runtime fails every call by itself, which only a hook can see.
TEST(Patch, FitsNvidiasRuntime) {
  const TemporaryFolder folder;
  folder.Write("libcuda.so.1", "");
  for (const char* program : {"steps_nvidia", "steps_nvidia_stripped", "steps_old_stripped"}) {
    const Command command = {{Program(program), "correct"}, {{"LD_LIBRARY_PATH", folder.path()}}};
    const Vetted run = VetUnharmed(command);
    EXPECT_EQ(run.log.OnlySummary().calls, 2) << program;
    EXPECT_THAT(Vet(command, "patch=0").log.summaries, IsEmpty());
  }
}

TEST(Patch, LeavesAProgramThatMakesNoCallSilent) {
  EXPECT_EQ(Preloaded({{Program("steps_patchable")}}).err, "");
}

TEST(Patch, ReachesAPluginEachTimeItIsLoaded) {
  const std::string plugin = Program("static_plugin.so");
  const Vetted run =
      VetUnharmed({{Program("plugin_host"), "--unload", plugin, plugin}}, "print_limit=0");
  ASSERT_THAT(run.log.Rules(), ElementsAre("copy-invalid-kind", "copy-invalid-kind"));
  EXPECT_THAT(run.log.findings[1].functions.at(0), HasSubstr("Copy"));
  EXPECT_THAT(run.log.OnlySummary().unavailable, IsEmpty());
}

TEST(Patch, ComesBeforeAnyOfAPluginsCodeHasRun) {
  const Vetted run = Vet({{Program("plugin_host"), Program("static_plugin.so")}});
  EXPECT_THAT(run.log.Rules(), ElementsAre("copy-invalid-kind"));
  EXPECT_EQ(run.out, "copy=21 changed=0\n");
}

TEST(Patch, ReachesALibraryThatStartsWithTheProgramAfterAThread) {
  const std::string plugin = Program("static_plugin.so");
  const Vetted run =
      Vet({{Program("plugin_host"), plugin},
           {{"LD_PRELOAD", LibraryPath() + ":" + plugin + ":" + Program("thread_starter.so")}}});
  EXPECT_THAT(run.log.Rules(), ElementsAre("copy-invalid-kind"));
  EXPECT_EQ(run.out, "copy=21 changed=0\n");
}

TEST(Patch, LeavesAProgramsOwnFunctionsAlone) {
  const Command command = {{Program("own_runtime")}};
  EXPECT_THAT(VetUnharmed(command).log.findings, IsEmpty());
  EXPECT_FALSE(LoadsCupti(command));
}

TEST(Patch, LeavesXlaAndNvidiasLibrariesAlone) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "jax_cuda13_plugin");
  for (const char* name : {"xla_cuda_plugin.so", "jax_cuda13_plugin/_solver.so", "libcublas.so"}) {
    SCOPED_TRACE(name);
    const Vetted run =
        VetUnharmed({{Program("plugin_host"), folder.Copy(Program("static_plugin.so"), name)}});
    EXPECT_THAT(run.log.findings, IsEmpty());
    EXPECT_THAT(run.log.OnlySummary().unavailable, IsEmpty());
  }
}

// The driver never sees the first mistake, but does see the second.
Command RejectedThenForwarded() { return {{Program("steps_static"), "bad_kind", "overrun"}}; }

TEST(Cupti, SeesWhatAStrippedRuntimeRejects) {
  const Vetted run = VetUnharmed(RejectedThenForwarded(), "cupti=1");
  ASSERT_THAT(run.log.Rules(), ElementsAre("copy-invalid-kind", "copy-out-of-bounds"));
  EXPECT_EQ(run.log.findings[0].api, "cudaMemcpy");
  EXPECT_THAT(run.log.OnlySummary().unavailable, IsEmpty());
}

TEST(Cupti, SeesALaunchThatAnOldStaticRuntimeRejects) {
  const Vetted run = VetUnharmed({{Program("empty_grid_static12")}}, "patch=0:cupti=1");
  ASSERT_THAT(run.log.Rules(), ElementsAre("launch-invalid-grid"));
  EXPECT_THAT(run.log.findings[0].places, Contains("empty_grid.cu:6"));
}

TEST(Cupti, GoesOnAfterAStreamIsDestroyed) {
  const Vetted run =
      VetUnharmed({{Program("steps_static"), "drop_stream", "bad_kind_async"}}, "cupti=1");
  ASSERT_THAT(run.log.Rules(), ElementsAre("copy-invalid-kind"));
  EXPECT_EQ(run.log.findings[0].api, "cudaMemcpyAsync");
}

TEST(Cupti, IsOnlySuggestedByDefault) {
  const Vetted run = VetUnharmed(RejectedThenForwarded());
  EXPECT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds"));
  EXPECT_THAT(run.log.OnlySummary().unavailable, ElementsAre(HasSubstr("--cupti")));
  EXPECT_FALSE(LoadsCupti(RejectedThenForwarded(), ""));
}

TEST(Cupti, IsNamedWhenAbsent) {
  const TemporaryFolder folder;
  folder.Write("libcupti.so.13", "");  // Cannot be loaded, and hides any that could.
  Command command = RejectedThenForwarded();
  command.environment["LD_LIBRARY_PATH"] = folder.path() + ":" + FakeCudaFolder();
  const Vetted run = VetUnharmed(command, "cupti=1");
  EXPECT_THAT(run.log.Rules(), ElementsAre("copy-out-of-bounds"));
  EXPECT_THAT(run.log.OnlySummary().unavailable, Contains(ContainsRegex("CUPTI|cupti")));
}

TEST(Cupti, IsLoadedOnlyForAStaticRuntimeThatIsNotPatched) {
  EXPECT_TRUE(LoadsCupti({{Program("steps_static"), "correct"}}));
  EXPECT_TRUE(LoadsCupti({{Program("steps_patchable"), "correct"}}, "patch=0:cupti=1"));
  EXPECT_FALSE(LoadsCupti({{Program("steps_patchable"), "correct"}}));
  EXPECT_FALSE(LoadsCupti({{Program("steps"), "correct"}}));
}

TEST(Cupti, YieldsToAProfiler) {
  for (const std::string way : {"linked", "dlsym"}) {
    for (const char* when : {"early", "late"}) {
      SCOPED_TRACE(way + " " + when);
      const Vetted run = VetUnharmed({{Program("profiler"), way, when}}, "patch=0:cupti=1");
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
