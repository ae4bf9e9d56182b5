// Seeded random inputs: damaged ones for the parsers, and valid kernels for the rewriter.

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "core/ptx/image/find_ptx.h"
#include "core/ptx/syntax/lexer.h"
#include "core/ptx/syntax/parser.h"
#include "core/ptx/testing/files.h"
#include "core/ptx/testing/test_gpu.h"
#include "gtest/gtest.h"

namespace cuvet::ptx::testing {
namespace {

class FuzzTest : public ::testing::Test {
 protected:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  std::string_view OneOf(const std::vector<std::string_view>& choices) {
    return choices[Below(choices.size())];
  }

  // Replaces, drops or repeats a few tokens. Most replacements are of the same kind, so that many
  // results get past the parser.
  std::string Mutate(std::string_view ptx) {
    std::vector<Token> tokens;
    for (Lexer lexer(ptx, 1); tokens.emplace_back(lexer.Next()).kind != Token::kEnd;) continue;
    for (int count = 1 + Below(3); count > 0; --count) {
      const auto place = tokens.begin() + Below(tokens.size());
      Token other = tokens[Below(tokens.size())];
      const int way = Below(10);
      if (way == 0) {
        tokens.erase(place);
      } else if (way == 1) {
        tokens.insert(place, other);
      } else if (place->kind == Token::kNumber) {
        place->text = OneOf({"0", "-1", "63", "64", "0x7fffffff", "0x80000000",
                             "0x8000000000000000", "0x7fffffffffffffff", "1.5"});
      } else {
        while (other.kind != place->kind) other = tokens[Below(tokens.size())];
        *place = other;
      }
    }
    std::string text;
    for (const Token& token : tokens) absl::StrAppend(&text, token.text, " ");
    return text;
  }

  // Indexes are in %r0 to %r3, and pointers in %rd0 to %rd3.
  std::string RandomStatement() {
    const std::string_view form = OneOf({
        "add.s32 %r$0, %r$1, $3;",
        "sub.s32 %r$0, %r$1, $3;",
        "or.b32 %r$0, %r$1, $3;",
        "and.b32 %r$0, %r$1, $3;",
        "xor.b32 %r$0, %r$1, %r$2;",
        "mad.lo.s32 %r$0, %r$1, 2, %r$2;",
        "shr.u32 %r$0, %r$1, $2;",
        "setp.lt.s32 %p$0, %r$1, $3;",
        "mad.wide.s32 %rd$0, %r$1, 4, %a;",
        "mad.wide.u32 %rd$0, %r$1, 4, %b;",
        "cvt.s64.s32 %rd9, %r$1; shl.b64 %rd9, %rd9, 2; add.s64 %rd$0, %rd$2, %rd9;",
        "add.s64 %rd$0, %rd$1, 4 * $3;",
        "selp.b64 %rd$0, %rd$1, %rd$2, %p$1;",
        "@%p$2 mov.b64 %rd$0, %rd$1;",
        "ld.global.u32 %r$0, [%rd$1 + 4 * $3];",
        "@%p$2 ld.u32 %r9, [%rd$1 - 4 * $0];",
        "st.global.u32 [%rd$1], $3;",
        "@!%p$2 st.global.v2.u32 [%rd$1 + 4 * $3], {1, 2};",
        "or.b32 %r8, %r$1, $3; mad.wide.s32 %rd8, %r8, 4, %a; st.global.u32 [%rd8], 3;",
        "{ .reg .b64 t; mad.wide.u32 t, %r$1, 4, %b; @%p$0 ld.global.u32 %r9, [t + 4 * $3]; }",
    });
    return absl::Substitute(form, Below(4), Below(4), Below(4), Below(8)) + "\n";
  }

  std::string RandomBlock(int depth) {
    std::string text;
    for (int count = 1 + Below(6); count > 0; --count) {
      const int way = depth < 2 ? Below(12) : 2;
      if (way == 0) {
        text +=
            absl::Substitute("{ @%p$0 bra skip;\n$1skip: }\n", Below(4), RandomBlock(depth + 1));
      } else if (way == 1) {
        text += absl::Substitute(
            "{ .reg .b32 n; .reg .pred more; mov.u32 n, 0; again:\n$0add.s32 n, n, 1; setp.lt.s32 "
            "more, n, 3; @more bra again; }\n",
            RandomBlock(depth + 1));
      } else {
        text += RandomStatement();
      }
    }
    return text;
  }

 private:
  // --gtest_shuffle --gtest_repeat=N tries other inputs.
  std::mt19937_64 random_ = std::mt19937_64(
      GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() : 0);
};

TEST_F(FuzzTest, DamagedPtxIsRefusedOrGivesACopyThatParses) {
  const std::string files[] = {
      ReadTestData("inductor_scatter.ptx"), ReadTestData("triton_double_rows.ptx"),
      ReadTestData("numba_count.ptx"),
      KernelWith(
          R"(.shared .b8 s[64]; .local .b32 l[4]; mov.u32 %r1, s; mov.u64 %rd1, l; st.local.u32 [%rd1], 1;
          { .param .b64 x; .param .b64 y; st.param.b64 [x], %a; call (y), f, (x); ld.param.b64 %rd2, [y]; }
          cp.async.ca.shared.global [%r1], [%rd2], 4, %r1; ld.const.u32 %r2, [g+4]; selp.b64 %rd3, %a, %b, %p1;
          wmma.load.a.sync.aligned.row.m16n16k16.f16 {%r3}, [%rd3], %r2; mul.f32 %f1, %f2, %f2;
          ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r4}, [%r1+64]; add.f32 %f3, %f1, %f1;)",
          ".const .u32 g[2] = {1, 2}; .func (.param .b64 r) f(.param .b64 p) { .reg .b64 t; "
          "ld.param.b64 t, [p]; st.u8 [t], 0; st.param.b64 [r], t; ret; }")};
  int copies = 0;
  for (int round = 0; round < 800; ++round) {
    const PtxSource source = {Mutate(files[std::min(Below(8), 3)])};
    const absl::StatusOr<Module> module = ParseModule(source.text);
    if (!module.ok()) continue;
    for (const std::string_view kernel : KernelsOf(*module)) {
      const absl::StatusOr<CheckedKernel> copy =
          MakeCheckedKernel(source, *module, kernel,
                            {.skips_bad_accesses = round % 2 == 0, .original_registers = 32});
      if (!copy.ok()) continue;
      ++copies;
      const absl::StatusOr<Module> again = ParseModule(copy->ptx);
      ASSERT_TRUE(again.ok()) << again.status() << "\n" << source.text;
      EXPECT_EQ(KernelsOf(*again), std::vector{kernel});
    }
  }
  EXPECT_GT(copies, 50);
}

TEST_F(FuzzTest, DamagedImagesAreRefusedOrGivePtx) {
  for (const char* name :
       {"zstd.fatbin", "lz4.fatbin", "mixed.fatbin", "lines.fatbin", "linked.cubin"}) {
    const std::string image = ReadTestData(name);
    int refusals = 0;
    for (int round = 0; round < 400; ++round) {
      // On the heap and of just this size, so that AddressSanitizer sees a read past its end.
      std::vector<char> damaged(image.begin(),
                                image.end() - (round % 8 == 0 ? Below(image.size() - 1) : 0));
      for (int count = 1 + Below(16); count > 0; --count)
        damaged[Below(Below(damaged.size()) + 1)] =
            static_cast<char>(Below(2) == 0 ? 0xff : Below(256));
      const auto sources = FindPtx({damaged.data(), damaged.size()}, round % 2 == 0 ? 90 : 80);
      EXPECT_TRUE(!sources.ok() || !sources->empty());
      refusals += sources.ok() ? 0 : 1;
    }
    EXPECT_GT(refusals, 0) << name;
  }
}

TEST_F(FuzzTest, RandomKernelsAreBlamedForTheirFirstBadAccessAndNoOther) {
  constexpr uint64_t kBytes = 48;
  constexpr uint64_t kGap = uint64_t{1} << 36;  // No 32-bit index leads from one into the other.
  int bad_kernels = 0;
  constexpr int kRounds = 300;
  for (int round = 0; round < kRounds; ++round) {
    const std::string ptx =
        KernelWith(absl::StrCat(R"(
        cvt.u32.u64 %r0, %c; mov.u32 %r1, 1; mov.u32 %r2, %tid.x; mov.u32 %r3, 9;
        mov.u64 %rd0, %a; mov.u64 %rd1, %a; mov.u64 %rd2, %b; mov.u64 %rd3, %b;)",
                                RandomBlock(0), RandomBlock(0), RandomBlock(0)));
    TestGpu gpu;
    const Address tensors[] = {gpu.NewTensor(kBytes), gpu.NewTensor(kBytes, kGap)};
    std::optional<std::pair<int, int64_t>> first_bad;
    const auto watch = [&](Address address, int bytes, bool) {
      const int nearest = address > tensors[0] + kGap / 2 ? 1 : 0;
      const auto offset = static_cast<int64_t>(address - tensors[nearest]);
      if (!first_bad && (offset < 0 || offset + bytes > int64_t{kBytes}))
        first_bad = {nearest, offset};
      return true;
    };
    const Outcome outcome =
        gpu.Run(ptx, "k",
                {.arguments = Arguments(tensors[0], tensors[1] + 4 * Below(3), int64_t{Below(12)}),
                 .admit = watch});
    ASSERT_EQ(outcome.bad.has_value(), first_bad.has_value()) << ptx;
    if (!first_bad) continue;
    ++bad_kernels;
    EXPECT_EQ(outcome.kernel.roots[outcome.site().root].words[0].parameter, first_bad->first)
        << ptx;
    EXPECT_EQ(outcome.bad->offset, first_bad->second) << ptx;
  }
  EXPECT_GT(bad_kernels, kRounds / 5);
  EXPECT_LT(bad_kernels, kRounds * 4 / 5);
}

TEST_F(FuzzTest, NoSharedAccessThatCanBeBadIsProvenSafe) {
  int proofs = 0;
  for (int round = 0; round < 200; ++round) {
    std::string body = "mov.u32 %r0, %laneid; cvt.u32.u64 %r1, %c;\n";
    constexpr int kLast = 5;
    for (int result = 2; result <= kLast; ++result) {
      const std::string_view form =
          OneOf({"add.s32 %r$0, %r$1, %r$2;", "and.b32 %r$0, %r$1, $3;", "or.b32 %r$0, %r$1, $3;",
                 "xor.b32 %r$0, %r$1, %r$2;", "and.b32 %r$0, %r$1, -$3;", "shl.b32 %r$0, %r$1, $2;",
                 "shr.s32 %r$0, %r$1, $2;", "mul.lo.s32 %r$0, %r$1, %r$2;",
                 "mad.lo.s32 %r$0, %r$1, $2, $3;", "bfe.u32 %r$0, %r$1, $2, 4;",
                 "sub.s32 %r$0, %r$1, $2;"});
      body +=
          absl::Substitute(form, result, Below(2) == 0 ? result - 1 : 0, Below(result), Below(40)) +
          "\n";
    }
    // The offset also goes to the tensor, where the test can see it.
    absl::StrAppend(&body,
                    ".shared .b8 s[48]; mad.wide.u32 %rd1, %r0, 4, %a; st.global.u32 [%rd1], %r5;",
                    "bar.sync 0; mov.u32 %r6, s; add.s32 %r7, %r6, %r5; st.shared.u8 [%r7], 1;");
    TestGpu gpu;
    const Address offsets = gpu.NewTensor(128);
    const Outcome outcome = gpu.Run(
        KernelWith(body), "k",
        {.block = {32, 1, 1}, .arguments = Arguments(offsets, offsets, int64_t{Below(64) - 8})});
    bool is_bad = false;
    for (int lane = 0; lane < 32; ++lane) is_bad |= gpu.memory().Read(offsets + 4 * lane, 4) >= 48;
    EXPECT_EQ(outcome.bad.has_value(), is_bad) << body;
    proofs += outcome.kernel.shared_and_local.proven;
  }
  EXPECT_GT(proofs, 20);
}

}  // namespace
}  // namespace cuvet::ptx::testing
