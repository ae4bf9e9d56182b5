#include <thread>

#include "core/state/launch/launch_history.h"
#include "core/state/launch/wait_history.h"
#include "gtest/gtest.h"
#include "tests/silent_driver.h"

namespace cuvet {
namespace {

constexpr ContextId kContext{1};
constexpr StreamId kFirst{1};
constexpr StreamId kSecond{2};
constexpr StreamId kThird{3};

// Each handle is a kernel of its own, with a pointer and an int.
class KernelsOnly : public SilentDriver {
  KernelDescription DescribeKernel(CUfunction function) override {
    return {"Kernel" + std::to_string(reinterpret_cast<Address>(function)), {{0, 8}, {8, 4}}};
  }
};

class LaunchHistoryTest : public testing::Test {
 protected:
  [[gnu::noinline]] void Add(Address word, Address function = 1) {
    const uint64_t packed[] = {word, 7};
    const Launch launch{.grid = {2147483647, 65535, 3},
                        .block = {1024, 1, 64},
                        .shared_bytes = 232448,
                        .packed_arguments = reinterpret_cast<const char*>(packed),
                        .packed_bytes = 12};
    history_.Add({.api = "launch",
                  .origin = CallerFrame(),
                  .context = {kContext},
                  .stream = kFirst,
                  .kernel = &kernels_.Find(reinterpret_cast<CUfunction>(function)),
                  .started = Now()},
                 launch, {9, 10, static_cast<uint32_t>(word)});
  }

  KernelsOnly driver_;
  KernelTable kernels_{driver_};
  TraceDepot traces_;
  LaunchHistory history_{traces_, kernels_, true};
};

TEST_F(LaunchHistoryTest, KeepsTheShapeAndArguments) {
  Add(5);
  const std::vector<PastLaunch> launches = history_.In(kContext);
  ASSERT_EQ(launches.size(), 1U);
  EXPECT_EQ(launches[0].grid, (Dim{2147483647, 65535, 3}));
  EXPECT_EQ(launches[0].block, (Dim{1024, 1, 64}));
  EXPECT_EQ(launches[0].shared_bytes, 232448U);
  EXPECT_EQ(launches[0].words, std::vector<Address>{5});
  EXPECT_EQ(launches[0].scalars, std::vector<uint64_t>{7});
  EXPECT_EQ(traces_.Find(launches[0].trace).api, "launch");
  EXPECT_TRUE(history_.In(ContextId{2}).empty());
}

TEST_F(LaunchHistoryTest, OutlivesTheThreadsThatLaunched) {
  for (Address i = 0; i < 3; ++i) std::thread([&] { Add(i); }).join();
  const std::vector<PastLaunch> launches = history_.In(kContext);
  ASSERT_EQ(launches.size(), 3U);
  for (Address i = 0; i < 3; ++i) EXPECT_EQ(launches[i].words, std::vector{i});
  EXPECT_LT(launches[0].time, launches[1].started);
}

TEST_F(LaunchHistoryTest, LetsGoOfTheKernelsOfUnloadedCode) {
  constexpr Address kLasting = 1;
  Add(0, /*function=*/2);
  const std::weak_ptr<const Kernel> unloaded = history_.In(kContext).at(0).kernel;
  // Enough rounds to push it out of the thread's cache too.
  for (Address function = 3; function < 3000; ++function) {
    kernels_.ForgetHandles();
    Add(0, kLasting);
    Add(0, function);
  }
  EXPECT_TRUE(unloaded.expired());
  const std::vector<PastLaunch> launches = history_.In(kContext);
  EXPECT_EQ(launches.at(0).kernel->name, "");
  EXPECT_TRUE(launches.at(0).words.empty());
  EXPECT_EQ(launches.at(1).kernel->name, "Kernel1");
  EXPECT_EQ(launches.at(launches.size() - 3).kernel->name, "Kernel2998");
}

TEST_F(LaunchHistoryTest, ReadsWholeLaunchesWhileTheRingWraps) {
  constexpr Address kLaunches = LaunchHistory::kRingWords / 6;
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (Address i = 1; i <= kLaunches; ++i) Add(i);
    done = true;
  });
  std::vector<PastLaunch> launches;
  for (bool was_done = false; !was_done;) {
    was_done = done;
    launches = history_.In(kContext);
    for (size_t i = 0; i < launches.size(); ++i) {
      ASSERT_EQ(launches[i].words, std::vector{launches[0].words[0] + i});
      ASSERT_EQ(launches[i].position.after, launches[i].words[0]);
    }
  }
  writer.join();
  ASSERT_GE(launches.size(), 5000U);
  EXPECT_LT(launches.size(), kLaunches);
  EXPECT_EQ(launches.back().words[0], kLaunches);
}

TEST(WaitHistory, AWaitFinishesOnlyItsStreamsEarlierWork) {
  WaitHistory progress;
  progress.AddCompletion(kContext, kFirst, 10);
  EXPECT_TRUE(progress.Finished(kContext).Covers(kFirst, 9));
  EXPECT_FALSE(progress.Finished(kContext).Covers(kFirst, 11));
  EXPECT_FALSE(progress.Finished(kContext).Covers(kSecond, 9));
  EXPECT_FALSE(progress.Finished(ContextId{2}).Covers(kFirst, 9));
  progress.AddCompletion(kContext, StreamId::kNone, 20);
  EXPECT_TRUE(progress.Finished(kContext).Covers(kSecond, 19));
}

TEST(WaitHistory, AnEventFinishesWhatCameBeforeTheRecordItHeld) {
  WaitHistory progress;
  progress.AddEventRecord(1, kContext, kFirst, 10);
  progress.AddEventCompletion(1, 20);
  progress.AddEventRecord(1, kContext, kFirst, 30);
  EXPECT_TRUE(progress.Finished(kContext).Covers(kFirst, 9));
  EXPECT_FALSE(progress.Finished(kContext).Covers(kFirst, 15));
}

TEST(WaitHistory, FollowsChainsOfEvents) {
  WaitHistory progress;
  progress.AddEventRecord(1, kContext, kFirst, 10);
  progress.AddEventWait(1, kSecond, 20);
  progress.AddEventRecord(2, kContext, kSecond, 30);
  progress.AddEventRecord(3, kContext, kThird, 40);
  progress.AddEventWait(3, kSecond, 50);
  const WorkSet by_event = progress.AwaitedByEvent(2, 60);
  EXPECT_TRUE(by_event.Covers(kFirst, 9));
  EXPECT_FALSE(by_event.Covers(kFirst, 11));
  EXPECT_FALSE(by_event.Covers(kThird, 39));
  EXPECT_TRUE(progress.AwaitedByStream(kSecond, 60).Covers(kThird, 39));
}

}  // namespace
}  // namespace cuvet
