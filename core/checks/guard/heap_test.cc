// Guarded memory on a driver that keeps count, and fails when told to.
#include "core/checks/guard/heap.h"

#include <map>
#include <random>
#include <set>

#include "gtest/gtest.h"

namespace cuvet {
namespace {

constexpr size_t kMiB = 1 << 20;

class CountingDriver : public GuardDriver {
 public:
  Status WaitAsFree(CUcontext, bool) override { return CUDA_SUCCESS; }
  Status WaitForStream(CUstream) override { return query = CUDA_SUCCESS; }
  CUevent MarkEndOf(CUstream) override { return nullptr; }
  bool IsPending(CUevent) override { return false; }
  void DestroyEvent(CUevent) override {}
  CUstreamCaptureMode ThreadCaptureMode() override { return CU_STREAM_CAPTURE_MODE_GLOBAL; }
  bool IsGreen(CUcontext) override { return false; }
  size_t Granularity(int) override { return kBlockBytes; }
  Address Reserve(size_t bytes, size_t) override {
    reserved.insert(next_);
    return std::exchange(next_, next_ + bytes);
  }
  void Unreserve(Address start, size_t) override { EXPECT_EQ(reserved.erase(start), 1); }
  Pages CreatePages(size_t bytes, int) override {
    ++creations;
    return Take(bytes);
  }
  void DestroyPages(Pages pages) override { Free(pages, {}); }
  bool Map(Address start, size_t bytes, Pages pages) override {
    if (can_map) mapped[start + bytes - 1] = {start, pages};
    return can_map;
  }
  bool Unmap(Address start, size_t bytes) override { return mapped.erase(start + bytes - 1) != 0; }
  bool SetAccess(Address start, size_t, int device, bool is_allowed) override {
    access[{start, device}] = is_allowed;
    return true;
  }
  void Within(CUcontext, absl::FunctionRef<void()> work) override { work(); }
  std::optional<Channel> OpenChannel(size_t bytes) override {
    buffer_.resize(bytes);
    return Channel{nullptr, buffer_.data()};
  }
  Address Allocate(size_t bytes) override { return Take(bytes); }
  void Free(Address start, std::optional<CUstream>) override {
    held_bytes -= held_.at(start);
    held_.erase(start);
  }
  bool Upload(Address to, const std::byte* from, size_t bytes, CUstream) override {
    ++uploads;
    for (size_t i = 0; has_contents && i < bytes; ++i) At(to + i) = from[i];
    return true;
  }
  bool Download(std::byte* to, Address from, size_t bytes, CUstream) override {
    for (size_t i = 0; i < bytes; ++i) to[i] = has_contents ? At(from + i) : buffer_[i];
    return true;
  }
  Status Query(CUstream) override { return query; }

  std::byte& At(Address address) {
    const auto mapping = mapped.lower_bound(address);
    if (mapping == mapped.end() || address < mapping->second.first) return contents_[address];
    return contents_[mapping->second.second + address - mapping->second.first];
  }

  bool can_map = true;
  bool has_contents = true;  // Otherwise every canary reads as intact.
  Status query = CUDA_SUCCESS;
  int creations = 0;
  int uploads = 0;
  size_t held_bytes = 0;
  std::set<Address> reserved;
  std::map<Address, std::pair<Address, Pages>> mapped;  // By the last byte.
  std::map<std::pair<Address, int>, bool> access;

 private:
  Address Take(size_t bytes) {
    held_[next_] = bytes;
    held_bytes += bytes;
    return std::exchange(next_, next_ + RoundUpTo(kBlockBytes, bytes));
  }

  Address next_ = Address{1} << 40;
  std::vector<std::byte> buffer_;
  std::map<Address, size_t> held_;
  std::map<Address, std::byte> contents_;
};

class HeapTest : public testing::Test {
 protected:
  static constexpr size_t kBudget = 16 * kMiB;

  CountingDriver driver_;
  Quarantine quarantine_{driver_};
  GuardedHeap heap_{driver_, quarantine_, nullptr, 0, {kBudget}};
};

TEST_F(HeapTest, EndsAnAllocationAgainstUnmappedSpace) {
  const Block block = *heap_.Allocate(4000);
  EXPECT_EQ(block.user.start % kGuardAlignment, 0);
  EXPECT_EQ(block.backing.end(), block.user.start + 4096);
  EXPECT_LT(block.reserved.start, block.backing.start);
  EXPECT_GT(block.reserved.end(), block.backing.end());
}

TEST_F(HeapTest, SpendsNothingOnWholePages) {
  for (int i = 0; i < 20; ++i) EXPECT_TRUE(heap_.Allocate(20 * kMiB)->is_fenced());
  EXPECT_EQ(heap_.extra_bytes(), 0);
  EXPECT_EQ(driver_.uploads, 0);
}

TEST_F(HeapTest, ReportsEachSideOnce) {
  const AddressRange user = heap_.Allocate(1001)->user;
  driver_.At(user.start - 9) = driver_.At(user.end() + 2) = driver_.At(user.end() + 4) = {};
  const std::vector<Damage> damages = *heap_.Inspect({&user.start, 1});
  ASSERT_EQ(damages.size(), 2);
  EXPECT_EQ(damages[0].changed.start, user.start - 9);
  EXPECT_EQ(damages[1].changed.start, user.end() + 2);
  EXPECT_EQ(damages[1].changed.size, 3);
  EXPECT_TRUE(heap_.Release(user.start).empty());
}

TEST_F(HeapTest, ReusesPagesButNotAddresses) {
  const Address first = heap_.Allocate(1000)->user.start;
  heap_.Release(first);
  const int uploads = driver_.uploads;
  const Address second = heap_.Allocate(1000)->user.start;
  EXPECT_NE(second, first);
  EXPECT_EQ(driver_.uploads, uploads);
  EXPECT_TRUE(heap_.Release(second).empty());
  EXPECT_TRUE(heap_.Release(heap_.Allocate(3000)->user.start).empty());
  EXPECT_EQ(driver_.creations, 1);
}

TEST_F(HeapTest, StaysWithinItsBounds) {
  driver_.has_contents = false;
  std::mt19937 random(1);
  std::vector<AddressRange> live;
  size_t asked = 0;
  size_t padded = 0;
  const auto footprint = [](size_t bytes) {
    // Shared pages have gaps, as the driver's own blocks do.
    return IsLarge(bytes) ? RoundUpTo(kBlockBytes, bytes) : 2 * RoundUpTo(kGuardAlignment, bytes);
  };
  for (int step = 0; step < 4000; ++step) {
    if (!live.empty() && random() % 100 < 45) {
      std::swap(live[random() % live.size()], live.back());
      heap_.Release(live.back().start);
      asked -= footprint(live.back().size);
      live.pop_back();
    } else if (const auto block = heap_.Allocate(1 + random() % (size_t{8} << random() % 21))) {
      live.push_back(block->user);
      asked += footprint(block->user.size);
      padded += block->is_fenced() ? 0 : 1;
    }
    ASSERT_LE(driver_.held_bytes, asked + kBudget + 3 * kBlockBytes);
    ASSERT_LE(heap_.extra_bytes(), kBudget);
  }
  EXPECT_GT(padded, 0);
  std::ranges::sort(live, {}, &AddressRange::start);
  for (size_t i = 1; i < live.size(); ++i) ASSERT_LE(live[i - 1].end(), live[i].start);
  for (const AddressRange user : live) heap_.Release(user.start);
  EXPECT_TRUE(driver_.mapped.empty());
}

TEST_F(HeapTest, MapsEverySmallBlockWhateverTheBudget) {
  driver_.has_contents = false;
  size_t bare = 0;
  for (int i = 0; i < 5000; ++i) {
    const Block block = *heap_.Allocate(1000);
    ASSERT_TRUE(block.is_mapped());
    bare += block.has_canaries() ? 0 : 1;
  }
  EXPECT_GT(bare, 0);
  EXPECT_LE(heap_.extra_bytes(), kBudget);
  heap_.ReleaseAfterContext();
  EXPECT_EQ(driver_.held_bytes, 0);
}

TEST_F(HeapTest, StartsALargeBlockOnAPageAndWatchesAllOfItsSlack) {
  const Block block = *heap_.Allocate(3 * kMiB + 1);
  EXPECT_EQ(block.user.start % kPageBytes, 0);
  driver_.At(block.backing.end() - 1) = {};
  EXPECT_EQ(heap_.Release(block.user.start).size(), 1);
}

TEST_F(HeapTest, BoundsTheQuarantine) {
  // With its fences, each takes 8 MiB of addresses.
  for (size_t i = 0; i < 2 * Quarantine::kMostRanges; ++i) {
    heap_.Release(heap_.Allocate(4 * kMiB)->user.start);
  }
  EXPECT_EQ(driver_.reserved.size() * Quarantine::kArenaBytes, Quarantine::kMostRanges * 8 * kMiB);
  heap_.Release(heap_.Allocate(Quarantine::kMostBytes)->user.start);
  EXPECT_TRUE(driver_.reserved.empty());
}

TEST_F(HeapTest, PadsWhatItCannotMap) {
  driver_.can_map = false;
  const Block block = *heap_.Allocate(1024);
  EXPECT_FALSE(block.is_fenced());
  EXPECT_EQ(driver_.held_bytes, block.backing.size);
}

TEST_F(HeapTest, GivesUpOnAStreamThatIsHeldUp) {
  const AddressRange user = heap_.Allocate(1000)->user;
  driver_.At(user.end()) = {};
  driver_.query = CUDA_ERROR_NOT_READY;
  EXPECT_FALSE(heap_.Inspect({&user.start, 1}));
  EXPECT_FALSE(heap_.Allocate(1000));
  driver_.query = CUDA_SUCCESS;
  EXPECT_EQ(heap_.Release(user.start).size(), 1);
}

TEST_F(HeapTest, OpensOldAndNewMemoryToAPeer) {
  const auto peer = reinterpret_cast<CUcontext>(this);
  const std::pair before(heap_.Allocate(1)->backing.start, 1);
  heap_.SetPeer(peer, 1, true);
  const std::pair after(heap_.Allocate(1)->backing.start, 1);
  EXPECT_TRUE(driver_.access[before] && driver_.access[after]);
  EXPECT_EQ(heap_.Users().size(), 2);
  heap_.SetPeer(peer, 1, false);
  EXPECT_FALSE(driver_.access[before] || driver_.access[after]);
}

TEST_F(HeapTest, ReleasesPagesWithTheContext) {
  heap_.Allocate(1000);
  heap_.Release(heap_.Allocate(1000)->user.start);
  heap_.ReleaseAfterContext();
  EXPECT_EQ(driver_.held_bytes, 0);
  EXPECT_TRUE(driver_.mapped.empty());
}

}  // namespace
}  // namespace cuvet
