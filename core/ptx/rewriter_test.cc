// PTX that no compiler would write on request, and what ptxas makes of the copies.

#include "core/ptx/rewriter.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "core/base/settings.h"
#include "core/ptx/testing/files.h"
#include "core/ptx/testing/test_gpu.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace cuvet::ptx::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

absl::StatusOr<CheckedKernel> Rewrite(const std::string& ptx, const RewriteOptions& options = {},
                                      std::string_view assembler_options = "") {
  const PtxSource source = {ptx, AssemblerOptions::Parse(assembler_options)};
  const absl::StatusOr<Module> module = ParseModule(source.text);
  if (!module.ok()) return module.status();
  return MakeCheckedKernel(source, *module, "k", options);
}

std::string WhyUnchanged(const std::string& ptx) {
  return std::string(Rewrite(ptx).status().message());
}

// Fails the test if ptxas has anything to say.
void ExpectToAssemble(const std::string& ptx) {
  const std::string path = ::testing::TempDir() + "copy.ptx";
  std::ofstream(path) << ptx;
  const std::string command = absl::StrCat(
      Environment("PTXAS"), " -o /dev/null -arch=", ParseModule(ptx).value().targets[0], " ", path,
      " >", path, ".log 2>&1");
  EXPECT_EQ(std::system(command.c_str()), 0) << ptx;  // NOLINT(bugprone-command-processor)
  EXPECT_EQ(MappedFile((path + ".log").c_str()).bytes(), "");
}

// Runs a kernel from KernelWith on two adjacent tensors of 128 bytes.
std::string FindIn(std::string_view body, int64_t c) {
  TestGpu gpu;
  const Address a = gpu.NewTensor(128);
  return gpu.Run(KernelWith(body), "k", {.arguments = Arguments(a, gpu.NewTensor(128), c)}).summary;
}

class ProducerTest : public ::testing::TestWithParam<const char*> {};

TEST_P(ProducerTest, EveryAccessIsCheckedAndPtxasAcceptsTheCopies) {
  const PtxSource source = {ReadTestData(absl::StrCat(GetParam(), ".ptx"))};
  const Module module = ParseModule(source.text).value();
  ASSERT_FALSE(KernelsOf(module).empty());
  RewriteOptions options = {.original_registers = 64};
  std::sscanf(source.text.c_str(), "%*[^:]: %u", &options.dynamic_shared_bytes);
  for (const std::string_view kernel : KernelsOf(module)) {
    SCOPED_TRACE(kernel);
    for (const bool skips : {false, true}) {
      options.skips_bad_accesses = skips;
      const CheckedKernel copy = MakeCheckedKernel(source, module, kernel, options).value();
      EXPECT_GT(copy.global.checked, 0);
      EXPECT_EQ(copy.global.unchecked + copy.shared_and_local.unchecked,
                kernel == "FollowLoadedPointer" ? 1 : 0);
      ExpectToAssemble(copy.ptx);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, ProducerTest,
                         ::testing::Values("planted", "workloads", "triton_double_rows",
                                           "triton_matmul", "inductor_cat", "inductor_convolution",
                                           "inductor_matmul", "inductor_scatter", "cupy_take",
                                           "numba_bump", "numba_count", "xla_scatter",
                                           "xla_transpose"),
                         [](const auto& info) { return info.param; });

TEST(RewriterTest, KeepsTheNamesOfNestedScopesApart) {
  constexpr char kBody[] = R"(
      mov.u64 %rd1, %a;
      { .reg .b64 %rd1; mov.u64 %rd1, %b; bra done; trap; done: st.u32 [%rd1+124], 1; }
      { .reg .b64 t; add.s64 t, %rd1, %c; bra done; trap; done: st.u32 [t], 2; })";
  EXPECT_EQ(FindIn(kBody, 124), "nothing");
  EXPECT_EQ(FindIn(kBody, 128), "doubtful write of 4 at 128 in argument 0");
  ExpectToAssemble(Rewrite(KernelWith(kBody))->ptx);
}

TEST(RewriterTest, UsesTheValueThatAnIndexHadWhenTheAddressWasMade) {
  constexpr char kBody[] = R"(
      cvt.u32.u64 %r1, %c;
      mad.wide.s32 %rd1, %r1, 4, %a;
      sub.s32 %r1, 63, %r1;
      st.global.u32 [%rd1], 1;)";
  EXPECT_EQ(FindIn(kBody, 31), "nothing");
  EXPECT_EQ(FindIn(kBody, 32), "write of 4 at 128 in argument 0");
}

TEST(RewriterTest, UsesTheAddressOfTheLastIterationWhereThatIsMeant) {
  // Each register has one writer, but the store comes before the address's.
  constexpr char kBody[] = R"(
      cvt.u32.u64 %r9, %c;
      mov.u32 %r1, 0;
    again:
      add.s32 %r2, %r1, %r9;
      setp.eq.u32 %p1, %r1, 1;
      @!%p1 bra first;
      st.global.u32 [%rd1], 1;
      ret;
    first:
      mad.wide.s32 %rd1, %r2, 4, %a;
      add.s32 %r1, %r1, 1;
      bra again;)";
  EXPECT_EQ(FindIn(kBody, 31), "nothing");
  EXPECT_EQ(FindIn(kBody, 32), "write of 4 at 128 in argument 0");
}

TEST(RewriterTest, NoticesAnIndexThatOverflows) {
  TestGpu gpu;
  const Address huge = gpu.NewTensor(uint64_t{16} << 30);
  const std::string ptx = KernelWith(R"(
      cvt.u32.u64 %r1, %c;
      add.s32 %r2, %r1, 8;
      mad.wide.s32 %rd1, %r2, 4, %a;
      st.global.u32 [%rd1], 1;)");
  const auto store_after = [&](int64_t index) {
    return gpu.Run(ptx, "k", {.arguments = Arguments(huge, huge, index)}).summary;
  };
  EXPECT_EQ(store_after(INT32_MAX - 8), "nothing");
  EXPECT_EQ(store_after(INT32_MAX - 7), "write of 4 at -8589934592 in argument 0");
}

TEST(RewriterTest, FindsThePointerInASumAtTheLaunch) {
  constexpr char kBody[] = "add.s64 %rd1, %c, %b; st.global.u32 [%rd1], 1;";
  EXPECT_EQ(FindIn(kBody, 124), "nothing");
  EXPECT_EQ(FindIn(kBody, 128), "write of 4 at 128 in argument 1");
}

TEST(RewriterTest, LeavesTheLoadedSideOfAChoiceUnchecked) {
  constexpr char kBody[] = R"(
      st.global.u64 [%a], %b;
      ld.global.u64 %rd1, [%a];
      setp.ne.u64 %p1, %c, 0;
      @%p1 add.s64 %rd1, %a, 4;
      st.global.u32 [%rd1+124], 1;)";
  EXPECT_EQ(FindIn(kBody, 0), "nothing");
  EXPECT_EQ(FindIn(kBody, 1), "write of 4 at 128 in argument 0");
}

TEST(RewriterTest, KnowsTheSizesOfTheRarerAccesses) {
  const std::string ptx = KernelWith(R"(
      .shared .align 128 .b8 s[64];
      .reg .b8 byte;
      .reg .b128 wide;
      cvt.u32.u64 %r1, %c;
      mov.u32 %r2, s;
      add.s32 %r2, %r2, %r1;
      setp.eq.u32 %p1, %r1, 0;
      ld.global.u8 byte, [%a];
      ld.global.b128 wide, [%a];
      red.global.add.v2.f32 [%a], {%f1, %f2};
      stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r2], {%r1};
      mbarrier.init.shared.b64 [%r2], 1;
      cp.async.ca.shared.global [%r2], [%a], 4, %p1;
      cp.async.bulk.global.shared::cta.bulk_group [%b], [%r2], 48;
      cp.async.bulk.global.shared::cta.bulk_group [%b], [%r2], %r1;
      wmma.store.d.sync.aligned.row.m32n8k16.global.f16 [%b], {%r3, %r4, %r5, %r6}, 24;
      prefetch.global.L2 [%a+4096];
      cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%a, {%r1}], [%r2];)");
  for (const bool skips : {false, true}) {
    const CheckedKernel copy = Rewrite(ptx, {.skips_bad_accesses = skips}).value();
    std::vector<int64_t> sizes;
    sizes.reserve(copy.sites.size());
    for (const Site& site : copy.sites) sizes.push_back(site.bytes);
    EXPECT_THAT(sizes,
                ::testing::ElementsAre(1, 16, 8, 16, 8, 4, 4, 48, 48, 0, 0, (31 * 24 + 8) * 2));
    EXPECT_EQ(copy.global.unchecked, 1);
    EXPECT_EQ(copy.shared_and_local.unchecked, 1);
    ExpectToAssemble(copy.ptx);
  }
}

TEST(RewriterTest, ChecksALengthThatOnlyTheRunningKernelKnows) {
  // The interpreter takes this for a plain asynchronous copy, which touches the same bytes.
  constexpr char kBody[] = R"(
      .shared .align 16 .b8 s[256];
      cvt.u32.u64 %r1, %c;
      cp.async.bulk.shared::cta.global [s], [%a + $0], %r1;)";
  EXPECT_EQ(FindIn(absl::Substitute(kBody, 16), 112), "nothing");
  EXPECT_EQ(FindIn(absl::Substitute(kBody, 16), 128), "read of 0 at 16 in argument 0");
  EXPECT_EQ(FindIn(absl::Substitute(kBody, 512), 0), "nothing");
}

TEST(RewriterTest, CopiesATableOfBranches) {
  ExpectToAssemble(Rewrite(KernelWith(R"(
      cvt.u32.u64 %r1, %c;
    table: .branchtargets one, two;
      brx.idx %r1, table;
    one: st.global.u32 [%a], 1;
    two: st.global.u32 [%b], 2;)"))
                       ->ptx);
}

TEST(RewriterTest, CopiesAFunctionThatNeverReturns) {
  ExpectToAssemble(Rewrite(KernelWith("call die, (%a);",
                                      ".global .u32 why; .func die(.reg .b64 p) .noreturn { "
                                      "st.global.u32 [why+4], 1; st.u8 [p], 0; trap; }"))
                       ->ptx);
}

TEST(RewriterTest, DropsAHintThatWouldApplyToAnotherLoad) {
  const std::string ptx =
      KernelWith(R"(.pragma "nounroll"; .pragma "used_bytes_mask 0x1"; ld.global.u32 %r1, [%a];)");
  EXPECT_THAT(Rewrite(ptx)->ptx, AllOf(HasSubstr("nounroll"), Not(HasSubstr("used_bytes_mask"))));
}

constexpr char kProductAndLoad[] = R"(
    ld.global.f32 %f1, [%a];
    ld.global.u32 %r1, [%a+4];
    mul.f32 %f2, %f1, %f1;
    $0
    mad.wide.s32 %rd1, %r1, 4, %b;
    ld.global.f32 %f3, [%rd1];
    add.f32 %f4, %f2, %f3;
    st.global.f32 [%rd1], %f4;)";

TEST(RewriterTest, PutsNoBranchBetweenAProductAndItsSum) {
  const std::string body = absl::Substitute(kProductAndLoad, "");
  const CheckedKernel copy = Rewrite(KernelWith(body)).value();
  EXPECT_THAT(copy.ptx, ContainsRegex("mul.f32[^\n]*\n\tadd.f32"));
  EXPECT_EQ(copy.global.unchecked, 0);
  EXPECT_EQ(FindIn(body, 0), "nothing");
}

TEST(RewriterTest, TakesAnApproximateQuotientForAProduct) {
  for (const char* quotient : {"div.full.f32 %f2, %f1, %f1", "div.approx.ftz.f32 %f2, %f1, %f1",
                               "rcp.approx.f32 %f2, %f1"}) {
    const std::string body =
        absl::StrReplaceAll(kProductAndLoad, {{"$0", ""}, {"mul.f32 %f2, %f1, %f1", quotient}});
    EXPECT_THAT(Rewrite(KernelWith(body))->ptx, ContainsRegex("(div|rcp)[^\n]*\n\tadd.f32"));
  }
}

TEST(RewriterTest, GivesUpACheckRatherThanChangeTheRounding) {
  for (const char* between : {"add.f32 %f5, %f2, %f1;", "mov.f32 %f1, 0f00000000;"}) {
    const std::string ptx = KernelWith(absl::Substitute(kProductAndLoad, between));
    EXPECT_EQ(Rewrite(ptx)->global.unchecked, 1) << between;
    const CheckedKernel unfused = Rewrite(ptx, {}, "--fmad false").value();
    EXPECT_EQ(unfused.global.unchecked, 0);
    EXPECT_THAT(unfused.ptx, HasSubstr("mul.rn.f32"));
  }
}

TEST(RewriterTest, LimitsRegistersSoThatTheOriginalsLaunchesFit) {
  const auto copy = [](std::string_view body, int registers, bool keeps_occupancy) {
    return Rewrite(KernelWith(body),
                   {.original_registers = registers, .keeps_occupancy = keeps_occupancy})
        ->ptx;
  };
  EXPECT_THAT(copy("", 0, false), Not(HasSubstr(".maxnreg")));
  EXPECT_THAT(copy("", 30, false), HasSubstr(".maxnreg 64\n"));
  EXPECT_THAT(copy("", 100, false), HasSubstr(".maxnreg 128\n"));
  EXPECT_THAT(copy("", 200, false), HasSubstr(".maxnreg 255\n"));
  EXPECT_THAT(copy("", 20, true), HasSubstr(".maxnreg 32\n"));
  EXPECT_THAT(copy("", 42, true), HasSubstr(".maxnreg 48\n"));
  EXPECT_THAT(
      copy("wait: ld.volatile.u32 %r1, [%a]; setp.eq.u32 %p1, %r1, 0; @%p1 bra wait;", 30, false),
      HasSubstr(".maxnreg 32\n"));
  EXPECT_THAT(copy("setmaxnreg.inc.sync.aligned.u32 232;", 160, false),
              HasSubstr(".maxnreg 160\n"));
}

TEST(RewriterTest, OffersVersionsThatKeepMoreOfTheOccupancy) {
  EXPECT_THAT(Rewrite(KernelWith(""), {.original_registers = 30})->leaner_ptx,
              ::testing::ElementsAre(HasSubstr(".maxnreg 32\n"), HasSubstr(".maxnreg 48\n")));
  EXPECT_THAT(Rewrite(KernelWith(""), {.original_registers = 100})->leaner_ptx,
              ::testing::IsEmpty());
}

TEST(RewriterTest, KeepsAnAtomicWithoutAResultAReduction) {
  const std::string atomic = "atom.global.add.u32 %r1, [%a], 1;";
  const std::string copy = Rewrite(KernelWith(atomic))->ptx;
  EXPECT_THAT(copy, HasSubstr("red.global.add.u32 ["));
  ExpectToAssemble(copy);
  for (const char* next : {"st.u32 [%a], %r1;", "membar.gl;"})
    EXPECT_THAT(Rewrite(KernelWith(atomic + next))->ptx, HasSubstr("atom.global.add")) << next;
}

TEST(RewriterTest, KeepsWithinTheSpaceForParameters) {
  const auto kernel = [](std::string_view version, int bytes) {
    return absl::StrCat(
        ".version ", version,
        " .target sm_80 .address_size 64 .entry k(.param .u8 first, .param .align 4 .b8 rest[",
        bytes, "]) { ret; }");
  };
  const CheckedKernel fitting = Rewrite(kernel("8.0", 4081)).value();
  EXPECT_EQ(fitting.added_offset, 4088);
  ExpectToAssemble(fitting.ptx);
  EXPECT_EQ(WhyUnchanged(kernel("8.0", 4085)), "its parameters leave no room for their bounds");
  ExpectToAssemble(Rewrite(kernel("8.1", 4085))->ptx);
}

TEST(RewriterTest, SaysWhyAKernelRunsUnchanged) {
  EXPECT_EQ(WhyUnchanged(KernelWith("teleport.b32 %r1;")),
            "line 8 of its PTX has the instruction teleport, which cuvet does not know");
  EXPECT_EQ(WhyUnchanged(KernelWith("call f;", ".extern .func f();")),
            "it calls f, which its PTX does not define");
  for (const auto& [body, before, reason] : {
           std::tuple{"mov.u64 %rd1, f;", ".func f() { ret; }", "takes a function's address"},
           {"p: .callprototype _ (); call %a, p;", "", "calls a function through a pointer"},
           {"txq.width.b32 %r1, [t];", ".global .texref t;", "has .texref"},
           {"isspacep.const %p1, %a;", "", "constant memory"},
           {"ld.const.u32 %r1, [%a];", "", "constant memory through a pointer"},
           {"ld.const.f32 %f1, [c]; mul.f32 %f2, %f1, %f3; @%p1 ret; add.f32 %f4, %f2, %f3;",
            ".const .f32 c;", "would round"},
           {"st.shared.u8 [s], 0;", ".extern .shared .b8 s[8];", "reach the memory of s"},
           {"call f;", ".func g(); .func f() { call g; } .func g() { call f; }", "it recurses"},
           {"alloca.u64 %rd1, 8;", "", "calls alloca"},
           {".reg .v2 .b64 v;", "", "vector register"},
           {".global .u32 inner;", "", "could not reach the memory of inner"},
           {"mov.u32 %r99, 0;", "", "names %r99, which is not declared"},
           {"{ inner: } bra inner;", "", "names inner"},
           {"add.s32 %r1, %r2;", "", "wrong operands"},
           {"call f, (%r1);", ".func f() { ret; }", "does not fit f"},
           {"mov.u32 %r1, 1 / 0;", "", "constant expression"},
           {"/* ", "", "unexpected"},
       }) {
    EXPECT_THAT(WhyUnchanged(KernelWith(body, before)), HasSubstr(reason)) << body;
  }
  EXPECT_THAT(WhyUnchanged(".version 10.0 .target sm_90 .address_size 64"), HasSubstr("newer"));
  EXPECT_THAT(WhyUnchanged(".version 8.0 .target sm_90 .entry k() {}"), HasSubstr("32-bit"));
  EXPECT_THAT(WhyUnchanged(".version 8.0 .target sm_90 .address_size 64"),
              HasSubstr("does not define it"));
}

TEST(RewriterTest, IsNotPutOffByAnotherKernelOfTheModule) {
  const CheckedKernel copy =
      Rewrite(KernelWith("", ".global .texref t; .entry other() { teleport; }")).value();
  EXPECT_THAT(copy.ptx, Not(HasSubstr("other")));
}

TEST(RewriterTest, ReadsLiteralsAndCommentsAsPtxasDoes) {
  constexpr char kBody[] = R"(
      st.global.u32 [%a + (0x10U + 010 + 0b1000) * 4 /* ] */ $0], 1;  // st.u32 [%a+999], 1;
      .pragma "a } in a string";)";
  EXPECT_EQ(FindIn(absl::Substitute(kBody, "+-(1 << 2)"), 0), "nothing");
  EXPECT_EQ(FindIn(absl::Substitute(kBody, ""), 0), "write of 4 at 128 in argument 0");
}

}  // namespace
}  // namespace cuvet::ptx::testing
