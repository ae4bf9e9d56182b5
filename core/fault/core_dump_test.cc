#include "core/fault/core_dump.h"

#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "core/fault/line_table.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/fake_cuda/dump_writer.h"

namespace cuvet {
namespace {

using ::testing::IsSupersetOf;

constexpr uint64_t kLongestKernel = 0x200;

std::string Cubin() {
  std::ostringstream bytes;
  bytes << std::ifstream("core/fault/inlined_load.cubin").rdbuf();
  return bytes.str();
}

std::string Dump(bool has_thread) {
  return fake_cuda::WriteDump({0x1230,
                               "_Z4LoadPi",
                               dump::Exception::kIllegalAddress,
                               has_thread,
                               9,
                               {2, 3, 4},
                               {32, 1, 1},
                               "argument"});
}

std::set<std::string> StacksIn(const ElfFile& module) {
  std::set<std::string> stacks;
  for (uint64_t address = 0; address < kLongestKernel; address += 16) {
    std::string stack;
    for (const SourceFrame& frame : LinesAt(module, address)) {
      absl::StrAppend(&stack, frame.function, " ", BaseName(frame.file), ":", frame.line, ";");
    }
    stacks.insert(stack);
  }
  return stacks;
}

TEST(LineTable, FollowsInlinedCalls) {
  const std::string cubin = Cubin();
  const std::optional<ElfFile> module = ElfFile::Parse(cubin);
  ASSERT_TRUE(module);
  EXPECT_THAT(StacksIn(*module), IsSupersetOf({"Fetch inlined_load.cu:2; inlined_load.cu:5;",
                                               " inlined_load.cu:6;", ""}));
}

TEST(CoreDump, HasTheGridOnlyWithItsThread) {
  const std::optional<CoreDump> whole = CoreDump::Parse(Dump(true));
  ASSERT_TRUE(whole && whole->thread && whole->grid);
  EXPECT_EQ(whole->kernel, "_Z4LoadPi");
  EXPECT_EQ(whole->stack.at(0).function, "Load");
  EXPECT_EQ(whole->grid->number, 9U);
  EXPECT_EQ(whole->grid->grid, (Dim{2, 3, 4}));
  EXPECT_EQ(whole->grid->arguments, "argument");

  const std::optional<CoreDump> bare = CoreDump::Parse(Dump(false));
  ASSERT_TRUE(bare);
  EXPECT_EQ(bare->kernel, "_Z4LoadPi");
  EXPECT_EQ(bare->contexts, std::vector{reinterpret_cast<CUcontext>(0x1230)});
  EXPECT_FALSE(bare->thread || bare->grid);
}

TEST(CoreDump, IsNotReadUntilItIsWhole) {
  const std::string dump = Dump(true);
  for (size_t size = 0; size < dump.size(); ++size) {
    EXPECT_FALSE(CoreDump::Parse(dump.substr(0, size))) << size;
  }
}

// The sanitizers see what these would read out of bounds.
TEST(CoreDump, SurvivesDamage) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto damage = [&](std::string bytes, size_t begin, size_t size) {
    for (int i = 0; i < 4; ++i) bytes[begin + random() % size] = static_cast<char>(random());
    return bytes;
  };
  const std::string dump = Dump(true);
  const std::string cubin = Cubin();
  const Elf64_Shdr lines = ElfFile::Parse(cubin).value().FindSection(".debug_line").value();
  constexpr int kTries = 1000;
  int named = 0;
  int lined = 0;
  for (int i = 0; i < kTries; ++i) {
    named +=
        CoreDump::Parse(damage(dump, 0, dump.size())).value_or(CoreDump{}).kernel.empty() ? 0 : 1;
    const std::string module = damage(cubin, lines.sh_offset, lines.sh_size);
    lined += StacksIn(ElfFile::Parse(module).value()).size() > 1 ? 1 : 0;
  }
  EXPECT_TRUE(named > 0 && named < kTries) << named;
  EXPECT_TRUE(lined > 0 && lined < kTries) << lined;
}

}  // namespace
}  // namespace cuvet
