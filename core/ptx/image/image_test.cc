#include <sys/mman.h>

#include <cstring>
#include <string>

#include "core/ptx/image/find_ptx.h"
#include "core/ptx/image/image_at.h"
#include "core/ptx/rewriter.h"
#include "core/ptx/testing/files.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace cuvet::ptx::testing {
namespace {

PtxSource OnlySource(std::string_view file, int gpu) {
  const std::vector<PtxSource> sources = FindPtx(ReadTestData(file), gpu).value();
  EXPECT_EQ(sources.size(), 1);
  return sources.at(0);
}

std::string TargetIn(std::string_view file, int gpu) {
  const absl::Status status = FindPtx(ReadTestData(file), gpu).status();
  if (!status.ok()) return std::string(status.message());
  return std::string(ParseModule(OnlySource(file, gpu).text).value().targets.at(0));
}

std::vector<Site> SitesOf(const PtxSource& source, std::string_view kernel) {
  return MakeCheckedKernel(source, ParseModule(source.text).value(), kernel, {}).value().sites;
}

TEST(FindPtxTest, TakesThePtxThatTheDriverWouldCompile) {
  EXPECT_EQ(TargetIn("zstd.fatbin", 86), "sm_75");
  EXPECT_EQ(TargetIn("zstd.fatbin", 120), "sm_90");
  EXPECT_EQ(TargetIn("lz4.fatbin", 90), "sm_80");
  EXPECT_EQ(TargetIn("lz4.fatbin", 75), "it has no code for sm_75");
}

TEST(FindPtxTest, TakesOnlyThePtxThatTheRunningCubinWasBuiltFrom) {
  EXPECT_EQ(TargetIn("zstd.fatbin", 90), "sm_90");
  EXPECT_EQ(TargetIn("lz4.fatbin", 86), "sm_80");
  EXPECT_EQ(TargetIn("mixed.fatbin", 80), "sm_75");
  EXPECT_EQ(TargetIn("mixed.fatbin", 90),
            "its code for sm_90 was not built from its PTX, which is for compute_75");
  EXPECT_EQ(TargetIn("lines.fatbin", 90), "sm_90");
  EXPECT_EQ(TargetIn("bare.cubin", 90), "it was built with neither PTX nor line information");
  EXPECT_EQ(TargetIn("numba_bump.ptx", 90), "sm_90");
}

TEST(FindPtxTest, ReadsTheAssemblersOptions) {
  EXPECT_EQ(OnlySource("lz4.fatbin", 80).options, AssemblerOptions());
  EXPECT_EQ(OnlySource("zstd.fatbin", 90).options,
            (AssemblerOptions{.may_fuse_multiply_and_add = false, .load_cache = "cg"}));
  EXPECT_FALSE(OnlySource("lines.fatbin", 90).options.may_fuse_multiply_and_add);
  EXPECT_EQ(AssemblerOptions::Parse("-O1 -v").optimization_level, 1);
  EXPECT_EQ(AssemblerOptions::Parse("--opt-level=2").optimization_level, 2);
  EXPECT_EQ(AssemblerOptions::Parse("-g --dont-merge-basicblocks").optimization_level, 0);
}

TEST(FindPtxTest, GetsTheSameLinesFromACubinAsFromItsPtx) {
  const PtxSource from_cubin = OnlySource("planted.cubin", 90);
  const PtxSource from_text = OnlySource("planted.ptx", 90);
  for (const std::string_view kernel : KernelsOf(ParseModule(from_text.text).value())) {
    const std::vector<Site> found = SitesOf(from_cubin, kernel);
    const std::vector<Site> expected = SitesOf(from_text, kernel);
    ASSERT_EQ(found.size(), expected.size()) << kernel;
    for (size_t i = 0; i < found.size(); ++i) {
      ASSERT_EQ(found[i].source.size(), expected[i].source.size()) << kernel << " " << i;
      for (size_t depth = 0; depth < found[i].source.size(); ++depth)
        EXPECT_EQ(found[i].source[depth].line, expected[i].source[depth].line) << kernel;
    }
  }
}

TEST(FindPtxTest, ReadsALinkedCubin) {
  const SourceLine line = SitesOf(OnlySource("linked.cubin", 90), "Store").at(0).source.at(0);
  EXPECT_THAT(line.file, ::testing::EndsWith("/testdata/tiny.cu"));
  EXPECT_EQ(line.line, LineWith("tiny.cu", "// STORE"));
}

// Memory that ends at a page which cannot be read.
class ImageAtTest : public ::testing::Test {
 protected:
  static constexpr size_t kBytes = 16 * kPageBytes;

  ImageAtTest() { mprotect(start_ + kBytes, kPageBytes, PROT_NONE); }
  ~ImageAtTest() override { munmap(start_, kBytes + kPageBytes); }

  Address PutAtEnd(std::string_view bytes) {
    return reinterpret_cast<Address>(
        std::memcpy(start_ + kBytes - bytes.size(), bytes.data(), bytes.size()));
  }

 private:
  char* const start_ = static_cast<char*>(mmap(nullptr, kBytes + kPageBytes, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

TEST_F(ImageAtTest, FindsWhereEachKindEnds) {
  for (const char* file : {"zstd.fatbin", "bare.cubin", "linked.cubin", "inductor_matmul.ptx"}) {
    const std::string image = ReadTestData(file);
    EXPECT_EQ(ImageAt(PutAtEnd(image + '\0' + "more")), image) << file;
    const std::string half = image.substr(0, image.size() / 2);
    EXPECT_EQ(ImageAt(PutAtEnd(half)), half) << file;
  }
  EXPECT_EQ(ImageAt(0), "");
}

TEST_F(ImageAtTest, LooksThroughTheWrapperThatNvccRegisters) {
  const std::string image = ReadTestData("lz4.fatbin");
  const uint64_t wrapper[] = {0x1'466243b1, PutAtEnd(image), 0};
  EXPECT_EQ(ImageAt(reinterpret_cast<Address>(wrapper)), image);
}

}  // namespace
}  // namespace cuvet::ptx::testing
