#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <thread>

#include "gtest/gtest.h"
#include "shim/static_runtime/patch/instructions.h"
#include "shim/static_runtime/patch/object_file.h"
#include "shim/static_runtime/patch/redirect.h"

namespace cuvet {
namespace {

using namespace std::string_view_literals;

TEST(PlaceForJump, CoversWholeInstructionsBehindTheFirstIfItCan) {
  for (const auto& [code, place] : std::initializer_list<std::pair<std::string_view, JumpPlace>>{
           {"\x55\x48\x89\xe5\x41\x57\xc3", {1, 8, 6}},              // push, mov, push
           {"\x41\x57\x89\xf8\x48\x83\xec\x08\xc3", {2, 8, 8}},      // push, mov, sub
           {"\x53\x48\x81\xec\x00\x01\x00\x00\xc3"sv, {1, 8, 8}},    // push, sub
           {"\x48\x83\xec\x18\x48\x89\xf8\x89\xf1", {4, 24, 9}},     // sub, mov, mov
           {"\x55\x48\x89\xe5\x5d\xe9\x01\x02\x03\x04", {1, 8, 5}},  // push, mov, pop, jmp
           {"\xf3\x0f\x1e\xfa\x53\xc3", {0, 0, 5}},                  // endbr64, push
           {"\x0f\x1f\x44\x00\x00\xc3"sv, {0, 0, 5}},                // nop
       }) {
    EXPECT_EQ(PlaceForJump(code), place) << testing::PrintToString(code);
  }
}

TEST(PlaceForJump, RefusesWhatItDoesNotKnow) {
  for (const std::string_view code : {
           "\xcc\x48\x89\xe5\x41\x57"sv,          // int3
           "\x55\x48\x89\xe5\xcc\x57"sv,          // int3 after the frame is set up
           "\xe9\x01\x02\x03\x04\x90"sv,          // jmp
           "\x55\xe8\x01\x02\x03\x04"sv,          // call
           "\x55\x74\x02\x90\x90\x90"sv,          // je
           "\x48\x8b\x05\x01\x02\x03\x04\x90"sv,  // mov from an offset of rip
           "\x89\x05\x01\x02\x03\x04\x90"sv,      // mov to one
           "\x90\xc3\x90\x90\x90\x90"sv,          // ret
           "\x55\x48\x89\xe5"sv,                  // Too short.
           "\x55\x48\x81\xec\x01\x02"sv,          // Cut off.
           ""sv,
       }) {
    EXPECT_EQ(PlaceForJump(code), std::nullopt) << testing::PrintToString(code);
  }
}

TEST(Jump, ReachesTwoGibibytesEachWay) {
  constexpr Address kFrom = Address{1} << 40;
  constexpr Address kNext = kFrom + 5;
  EXPECT_TRUE(JumpReaches(kFrom, kNext + INT32_MAX));
  EXPECT_FALSE(JumpReaches(kFrom, kNext + INT32_MAX + 1));
  EXPECT_TRUE(JumpReaches(kFrom, kNext - INT32_MAX - 1));
  EXPECT_FALSE(JumpReaches(kFrom, kNext - INT32_MAX - 2));
}

// push %rbp; mov %rsp, %rbp; mov %edi, %eax; add 16(%rbp), %eax; pop %rbp; ret
constexpr std::string_view kAddFirstAndLast = "\x55\x48\x89\xe5\x89\xf8\x03\x45\x10\x5d\xc3";
// xor %eax, %eax; nop; nop; nop; ret
constexpr std::string_view kUnknownStart = "\x31\xc0\x90\x90\x90\xc3";

using Function = int(int, int, int, int, int, int, int);

int CallAt(std::string_view code) {
  return reinterpret_cast<Function*>(const_cast<char*>(code.data()))(1, 2, 3, 4, 5, 6, 7);
}

int AddContext(int a, int b, int c, int d, int e, int f, int g) {
  const RedirectedCall& call = *redirected_call;
  return *static_cast<const int*>(call.context) +
         reinterpret_cast<Function*>(call.original)(a, b, c, d, e, f, g);
}

Redirection Adding(const int& amount, std::string_view function) {
  return {function, reinterpret_cast<void*>(AddContext), &amount};
}

constexpr int kHundred = 100;
constexpr int kThousand = 1000;

// A page of code in the middle of `margin` reserved bytes on each side.
class CodePage {
 public:
  explicit CodePage(size_t margin = 0)
      : bytes_(2 * margin + kPageBytes),
        reserved_(mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
        page_(static_cast<char*>(reserved_) + margin) {}
  ~CodePage() { munmap(reserved_, bytes_); }

  std::string_view Put(size_t offset, std::string_view code) {
    mprotect(page_, kPageBytes, PROT_READ | PROT_WRITE);
    std::ranges::copy(code, page_ + offset);
    mprotect(page_, kPageBytes, PROT_READ | PROT_EXEC);
    return {page_ + offset, code.size()};
  }

 private:
  size_t bytes_;
  void* reserved_;
  char* page_;
};

TEST(Redirect, GivesEachHookItsContextAndOriginal) {
  CodePage page;
  const std::string_view first = page.Put(0, kAddFirstAndLast);
  const std::string_view second = page.Put(19, kAddFirstAndLast);
  EXPECT_FALSE(IsRedirected(first));
  ASSERT_TRUE(Redirect({{Adding(kHundred, first), Adding(kThousand, second)}}));
  EXPECT_TRUE(IsRedirected(first));
  EXPECT_EQ(CallAt(first), 108);
  EXPECT_EQ(CallAt(second), 1008);
  std::thread([&] { EXPECT_EQ(CallAt(first), 108); }).join();
}

TEST(Redirect, FollowsAJumpThatItOverwrites) {
  CodePage page;
  page.Put(12, kAddFirstAndLast);
  // push %rbp; mov %rsp, %rbp; pop %rbp; jmp 12
  const std::string_view function = page.Put(0, "\x55\x48\x89\xe5\x5d\xe9\x02\0\0\0"sv);
  ASSERT_TRUE(Redirect({{Adding(kHundred, function)}}));
  EXPECT_EQ(CallAt(function), 108);
}

// A uprobe puts back the first byte as the file has it.
TEST(Redirect, LeavesTheFirstInstructionToAUprobe) {
  CodePage page;
  const std::string_view function = page.Put(0, kAddFirstAndLast);
  ASSERT_TRUE(Redirect({{Adding(kHundred, function)}}));
  page.Put(0, kAddFirstAndLast.substr(0, 1));
  EXPECT_EQ(CallAt(function), 108);
}

TEST(Redirect, LeavesTheCodeReadOnly) {
  CodePage page;
  const std::string_view function = page.Put(0, kAddFirstAndLast);
  ASSERT_TRUE(Redirect({{Adding(kHundred, function)}}));
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  ASSERT_EQ(write(ends[1], "x", 1), 1);
  EXPECT_EQ(read(ends[0], const_cast<char*>(function.data()), 1), -1);
  close(ends[0]);
  close(ends[1]);
}

TEST(Redirect, ChangesAllOrNothing) {
  CodePage page;
  const std::string_view good = page.Put(0, kAddFirstAndLast);
  const std::string_view unknown = page.Put(16, kUnknownStart);
  EXPECT_FALSE(Redirect({{Adding(kHundred, good), Adding(kHundred, unknown)}}));
  EXPECT_EQ(good, kAddFirstAndLast);
}

TEST(Redirect, NeedsAPageWithinReach) {
  CodePage page(size_t{1} << 31);
  const std::string_view function = page.Put(0, kAddFirstAndLast);
  EXPECT_FALSE(Redirect({{Adding(kHundred, function)}}));
  EXPECT_EQ(CallAt(function), 8);
}

TEST(Redirect, NeedsLeaveToWrite) {
  const std::string path = testing::TempDir() + "code";
  FILE* file = fopen(path.c_str(), "w");
  ASSERT_NE(file, nullptr);
  fwrite(kAddFirstAndLast.data(), 1, kAddFirstAndLast.size(), file);
  file = freopen(path.c_str(), "r", file);
  void* shared = mmap(nullptr, kPageBytes, PROT_READ, MAP_SHARED, fileno(file), 0);
  fclose(file);
  const std::string_view function(static_cast<char*>(shared), kAddFirstAndLast.size());
  EXPECT_FALSE(Redirect({{Adding(kHundred, function)}}));
  EXPECT_EQ(function, kAddFirstAndLast);
  munmap(shared, kPageBytes);
}

TEST(IsRedirected, IgnoresOtherJumps) {
  CodePage page;
  EXPECT_FALSE(IsRedirected(page.Put(0, EncodeJump(0, 64))));
}

TEST(ObjectFile, FindsTheProgramsCode) {
  const ObjectFile file(LoadedObjects().front());
  ASSERT_TRUE(file.elf());
  EXPECT_TRUE(file.Mentions("a text that only this program has"));
  EXPECT_FALSE(file.Mentions(std::to_string(INT64_MAX / 7)));
  Elf64_Sym symbol = {};
  file.elf()->ForEachFunction([&](std::string_view name, const Elf64_Sym& each) {
    if (name.find("AddContext") != std::string_view::npos) symbol = each;
  });
  const std::optional<ObjectFile::Code> code = file.CodeOf(symbol);
  ASSERT_TRUE(code);
  EXPECT_EQ(code->loaded.data(), reinterpret_cast<void*>(AddContext));
  EXPECT_EQ(code->loaded, code->on_disk);
  symbol.st_size = UINT64_MAX;
  EXPECT_FALSE(file.CodeOf(symbol));
}

}  // namespace
}  // namespace cuvet
