#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "core/base/exported_symbols.h"
#include "core/base/loaded_objects.h"
#include "core/base/read_mostly_mutex.h"
#include "core/base/settings.h"
#include "core/base/text.h"
#include "core/base/thread_cache.h"
#include "core/base/thread_stack.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

TEST(ExportedSymbols, AreFoundWhereTheLoaderFindsThem) {
  const std::optional<ExportedSymbol> symbol = FindExportedSymbol("gnu_get_libc_version");
  ASSERT_TRUE(symbol);
  EXPECT_EQ(symbol->address, reinterpret_cast<Address>(&gnu_get_libc_version));
  EXPECT_FALSE(symbol->may_be_unloaded);
  EXPECT_FALSE(FindExportedSymbol("gnu_get_libc"));
}

TEST(ExportedSymbols, AreLibcsAndNotTheVdsos) {
  EXPECT_FALSE(FindExportedSymbol("__vdso_clock_gettime"));
}

TEST(ImportSlot, RedirectsAnImport) {
  const Address program = LoadedObjects().front().begin;
  pid_t (*const hook)() = [] { return -7; };
  EXPECT_FALSE(FindImportSlot(program, "getpp").Redirect(reinterpret_cast<void*>(hook)));
  EXPECT_GE(getppid(), 0);
  EXPECT_TRUE(FindImportSlot(program, "getppid").Redirect(reinterpret_cast<void*>(hook)));
  EXPECT_EQ(getppid(), -7);
  FindImportSlot(program, "getppid").Redirect(dlsym(RTLD_DEFAULT, "getppid"));
}

TEST(Text, GroupsAndCounts) {
  EXPECT_EQ(Grouped(999), "999");
  EXPECT_EQ(Grouped(1000), "1,000");
  EXPECT_EQ(Grouped(UINT64_MAX), "18,446,744,073,709,551,615");
  EXPECT_EQ(Bytes(1), "1 byte");
  EXPECT_EQ(Bytes(0), "0 bytes");
}

TEST(Text, FindsTheNearestWord) {
  constexpr std::string_view kWords[] = {"log_file", "log_format", "leak_check"};
  EXPECT_EQ(SuggestNearest("logformat", kWords), "; the nearest is 'log_format'");
  EXPECT_EQ(SuggestNearest("leakcheck", kWords), "; the nearest is 'leak_check'");
}

TEST(Text, TakesDemangledNamesApart) {
  EXPECT_EQ(Demangle("f"), "f");
  const std::string plain = Demangle("_Z4FillPfi");
  EXPECT_EQ(FunctionName(plain), "Fill");
  EXPECT_EQ(ParameterList(plain), "float*, int");
  constexpr std::string_view kTemplate =
      "void (anonymous namespace)::K<f(int)::{lambda(int)#1}>(void (*)(int), int)";
  EXPECT_EQ(FunctionName(kTemplate), "(anonymous namespace)::K<f(int)::{lambda(int)#1}>");
  EXPECT_EQ(ParameterList(kTemplate), "void (*)(int), int");
  EXPECT_EQ(FunctionName("triton_"), "triton_");
  EXPECT_EQ(FunctionName("operator()"), "operator()");
  EXPECT_EQ(FunctionName("Sum::operator()(int) const"), "Sum::operator()");
  EXPECT_EQ(ParameterList("triton_"), "");
}

TEST(Settings, QuotedValuesComeBackWhole) {
  for (const std::string value : {"", "a:b", " padded ", "say \"hi\"", "'", "x=y"}) {
    const std::vector<Setting> settings = SplitSettings("a=" + Quoted(value) + ":b=2", ":");
    ASSERT_EQ(settings.size(), 2U) << value;
    EXPECT_EQ(settings[0].value, value);
    EXPECT_EQ(settings[1].value, "2");
  }
}

TEST(Settings, NamesWhatIsNoSetting) {
  const std::vector<Setting> settings = SplitSettings("::bare: a = 1 :b='open", ":");
  ASSERT_EQ(settings.size(), 3U);
  EXPECT_EQ(settings[0].problem, "'bare' is not of the form key=value");
  EXPECT_EQ(settings[1].key + settings[1].value + settings[1].problem, "a1");
  EXPECT_EQ(settings[2].problem, "the quote after 'b=' is never closed");
}

TEST(PerThread, DestroysAnExitedThreadsValue) {
  const PerThread<std::shared_ptr<int>> values;
  const auto shared = std::make_shared<int>();
  std::set<uint64_t> serials;
  for (int i = 0; i < 20; ++i) {
    std::thread([&] {
      EXPECT_EQ(std::exchange(values.Mine(), shared), nullptr);
      serials.insert(ThreadSerial());
    }).join();
  }
  EXPECT_EQ(shared.use_count(), 1);
  values.ForEach([](const auto&) { ADD_FAILURE() << "no thread is left to have a value"; });
  EXPECT_EQ(serials.size(), 20U);
}

TEST(PerThread, CollectsFromExitedThreadsIntoOneValue) {
  struct Sum {
    void Absorb(const Sum& exiting) { total += exiting.total; }
    int total = 0;
  };
  const PerThread<Sum> sums;
  constexpr int kThreads = 300;
  std::latch all_alive(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      sums.Mine().total += 2;
      all_alive.arrive_and_wait();
    });
  }
  threads.clear();
  std::vector<int> totals;
  sums.ForEach([&](const Sum& sum) { totals.push_back(sum.total); });
  EXPECT_EQ(totals, std::vector{2 * kThreads});
}

TEST(PerThread, MayBeDestroyedBeforeAThreadThatUsedIt) {
  const auto shared = std::make_shared<int>();
  std::thread([&] {
    PerThread<std::shared_ptr<int>>().Mine() = shared;
    EXPECT_EQ(shared.use_count(), 1);
  }).join();
}

TEST(WithLargeStack, GivesASmallThreadRoomAndPassesExceptionsOn) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  const auto run = [](void*) -> void* {
    bool has_run = false;
    WithLargeStack([&] {
      const auto here = reinterpret_cast<Address>(__builtin_frame_address(0));
      EXPECT_TRUE(!ThisThreadsStack().Contains(here) ||
                  here - ThisThreadsStack().begin > 200 << 10);
      WithLargeStack([&] { has_run = true; });
    });
    EXPECT_TRUE(has_run);
    EXPECT_THROW(WithLargeStack([] { throw std::length_error("passed on"); }), std::length_error);
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, run, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(ReadMostlyMutex, ReadersNeverSeeHalfAWrite) {
  const ReadMostlyMutex mutex;
  int first = 0;
  int second = 0;
  std::atomic<int> torn = 0;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 2000; ++i) {
        if (i % 8 == 0) {
          const WriteLock lock(mutex);
          ++first;
          std::this_thread::yield();
          ++second;
        } else {
          const ReadLock lock(mutex);
          torn += first != second ? 1 : 0;
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(torn, 0);
  EXPECT_EQ(second, 1000);
}

TEST(ThreadCache, LooksUpAgainOnlyAfterAChange) {
  ThreadCache<int, 4> cache;
  int look_ups = 0;
  const auto look_up = [&] { return ++look_ups; };
  EXPECT_EQ(cache.Get(0, look_up), 1);
  EXPECT_EQ(cache.Get(0, look_up), 1);
  cache.Invalidate();
  EXPECT_EQ(cache.Get(0, look_up), 2);
}

TEST(LoadedObjects, FindsTheProgramButNotTheStack) {
  const auto program = ObjectAt(reinterpret_cast<Address>(&Grouped));
  ASSERT_TRUE(program);
  EXPECT_EQ(program->order, 0U);
  EXPECT_FALSE(ObjectAt(reinterpret_cast<Address>(&program)));
}

}  // namespace
}  // namespace cuvet
