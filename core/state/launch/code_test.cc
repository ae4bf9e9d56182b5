#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/state/launch/device_code.h"
#include "core/state/launch/triton_parameters.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

TEST(CodeTarget, SuitsWhatCudaPromises) {
  EXPECT_TRUE((CodeTarget{80}.Suits(86)));
  EXPECT_FALSE((CodeTarget{86}.Suits(80)));
  EXPECT_FALSE((CodeTarget{80}.Suits(90)));
  EXPECT_TRUE((CodeTarget{80, 0, 70}.Suits(120)));
  EXPECT_FALSE((CodeTarget{90, 'a', 80}.Suits(100)));
  EXPECT_TRUE((CodeTarget{100, 'f'}.Suits(103)));
}

TEST(ImagesAt, ReadsPtxAndSurvivesAnythingElse) {
  const auto at = [](const char* bytes) { return ImagesAt(reinterpret_cast<Address>(bytes)); };
  EXPECT_EQ(at("// Generated\n.version 8.7\n.target sm_90a\n"),
            (std::vector<CodeImage>{{{90, 'a', 87}}}));
  EXPECT_TRUE(at(nullptr).empty());
  // A fat binary that claims to be endless, and whose entry has no size.
  const uint64_t broken[32] = {0x0010'0001'ba55'ed50, 1 << 20, 2};
  EXPECT_TRUE(at(reinterpret_cast<const char*>(broken)).empty());
}

TEST(TritonParameters, AreNamedOnlyIfTheCacheAgrees) {
  const std::string cache = testing::TempDir() + "/triton/";
  setenv("TRITON_CACHE_DIR", cache.c_str(), 1);
  const auto store = [&](const std::string& hash, const std::string& parameters) {
    std::filesystem::create_directories(cache + hash);
    std::ofstream(cache + hash + "/add.ttir")
        << "module {\n  tt.func public @add(" << parameters << ") {\n %0 = x\n";
  };
  const KernelDescription::Parameter layout[] = {{0, 8}, {8, 4}, {16, 8}, {24, 8}};
  store("a",
        R"(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("x"(#loc)), %n: i32 loc("n"(#loc)))");
  std::filesystem::create_directories(cache + "another_kernels");
  store("b", "%other: i32, %n: i32");
  EXPECT_EQ(FindTritonParameters("add", layout),
            (std::vector<TritonParameter>{{"x", "!tt.ptr<f32>"}, {"n", "i32"}}));
  store("c", "%y: !tt.ptr<f32>, %n: i32");
  EXPECT_TRUE(FindTritonParameters("add", layout).empty());
}

}  // namespace
}  // namespace cuvet
