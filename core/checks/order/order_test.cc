#include <bitset>
#include <map>
#include <random>
#include <set>

#include "core/checks/order/access_table.h"
#include "core/checks/order/happens_before.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

using Queue = HappensBefore::Queue;
using Point = HappensBefore::Point;

constexpr size_t kSteps = 120;

// Keeps, for each piece of work, the set of all that precede it.
class BruteForce {
 public:
  using Set = std::bitset<kSteps>;

  size_t Enqueue(Queue queue, const Set& awaited = {}) {
    Set before = awaited | finished;
    for (size_t i = 0; i < queues_.size(); ++i) {
      const Queue other = queues_[i];
      const bool has_legacy = queue.first == kLegacyStream || other.first == kLegacyStream;
      const bool both_block = !non_blocking.contains(queue) && !non_blocking.contains(other);
      if (other == queue || (other.second == queue.second && has_legacy && both_block)) {
        before |= Through(i);
      }
    }
    queues_.push_back(queue);
    before_.push_back(before);
    return before_.size() - 1;
  }

  Set Through(size_t work) const { return Set(before_[work]).set(work); }

  void FinishContext(ContextId context) {
    for (size_t i = 0; i < queues_.size(); ++i) {
      if (queues_[i].second == context) finished |= Through(i);
    }
  }

  std::set<Queue> non_blocking;
  std::map<uint64_t, Set> markers;
  Set finished;

 private:
  std::vector<Queue> queues_;
  std::vector<Set> before_;
};

TEST(HappensBefore, AgreesWithBruteForce) {
  size_t ordered = 0;
  size_t unordered = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    HappensBefore order;
    BruteForce model;
    std::vector<Queue> queues;
    uint64_t streams = 0;
    const auto new_stream = [&](ContextId context) {
      const Queue queue = {StreamId{++streams}, context};
      const bool is_blocking = random() % 3 == 0;
      order.AddStream(queue, is_blocking);
      if (!is_blocking) model.non_blocking.insert(queue);
      return queue;
    };
    for (const ContextId context : {ContextId{1}, ContextId{2}}) {
      queues.emplace_back(kLegacyStream, context);
      queues.emplace_back(StreamId{kPerThreadStreams | 1}, context);
      for (int i = 0; i < 3; ++i) queues.push_back(new_stream(context));
    }
    std::vector<std::pair<Point, size_t>> work;
    for (size_t step = 0; step < kSteps; ++step) {
      Queue& queue = queues[random() % queues.size()];
      const uint64_t marker = random() % 4;
      const auto choice = random() % 40;
      if (choice < 8) {
        order.Mark(marker, queue);
        model.markers[marker] = model.Through(model.Enqueue(queue));
      } else if (choice < 16) {
        order.Await(marker, queue);
        model.Enqueue(queue, model.markers[marker]);
      } else if (choice == 16) {
        order.FinishMarker(marker);
        model.finished |= model.markers[marker];
      } else if (choice == 17) {
        order.FinishStream(queue);
        model.finished |= model.Through(model.Enqueue(queue));
      } else if (choice == 18) {
        order.FinishContext(queue.second);
        model.FinishContext(queue.second);
      } else if (choice < 21 && queue.first < kLegacyStream) {
        order.RemoveStream(queue);
        queue = new_stream(queue.second);
      } else {
        const Point point = order.Enqueue(queue);
        const size_t index = model.Enqueue(queue);
        for (const auto& [earlier, earlier_index] : work) {
          const bool precedes = model.Through(index)[earlier_index];
          ASSERT_EQ(order.Precedes(earlier, queue), precedes) << earlier_index << " " << index;
          ++(precedes ? ordered : unordered);
        }
        work.emplace_back(point, index);
      }
    }
  }
  EXPECT_GT(std::min(ordered, unordered), 10000U);
}

TEST(HappensBefore, AGateHoldsWhatFollowsItUntilItIsSeenToPass) {
  const Queue gated = {StreamId{1}, ContextId{1}};
  const Queue follower = {StreamId{2}, ContextId{1}};
  HappensBefore order;
  order.Mark(1, gated);
  order.EnqueueGate(gated);
  order.Mark(2, gated);
  order.Await(1, follower);
  EXPECT_TRUE(order.IsGated(gated));
  EXPECT_FALSE(order.IsGated(follower));
  order.Await(2, follower);
  EXPECT_TRUE(order.IsGated(follower));
  order.FinishMarker(2);
  EXPECT_FALSE(order.IsGated(gated) || order.IsGated(follower));
}

TEST(Order, StaysBoundedWhenNothingIsWaitedFor) {
  HappensBefore order;
  AccessTable table(order);
  const Queue lasting = {StreamId{1}, ContextId{1}};
  order.AddStream(lasting, false);
  for (uint64_t i = 2; i < 2 * HappensBefore::kLooseStreams; ++i) {
    const Queue queue = {StreamId{i}, ContextId{1}};
    order.AddStream(queue, i % 2 == 0);
    const Point point = order.Enqueue(queue);
    for (Address k = 0; k < 50; ++k) table.Add(i, {.point = point, .address = k});
    order.Mark(i, queue);
    if (i % 8 == 0) order.Await(i, lasting);
    order.RemoveMarker(i);
    order.RemoveStream(queue);
    ASSERT_LE(table.size(), AccessTable::kMostAccesses + AccessTable::kMostDeferred);
  }
  EXPECT_LT(order.size(), 2 * HappensBefore::kLooseStreams);
}

TEST(AccessTable, FindsAConflictWheneverBruteForceDoes) {
  size_t conflicts = 0;
  size_t passes = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    HappensBefore order;
    AccessTable table(order);
    std::vector<std::pair<Address, MemoryAccess>> all;
    Queue queue = {StreamId{1}, ContextId{1}};
    for (size_t step = 0; step < kSteps; ++step) {
      const Address end = 100 * (1 + random() % 3);
      const auto choice = random() % 16;
      if (choice < 4) {
        order.Mark(1, queue);
        queue.first = StreamId{1 + random() % 3};
        if (choice != 0) order.Await(1, queue);
      } else if (choice == 4) {
        order.FinishStream(queue);
      } else if (choice == 5) {
        table.Clear(end);
        std::erase_if(all, [&](const auto& known) { return known.first == end; });
      } else {
        const MemoryAccess access = {
            .point = order.Enqueue(queue),
            .writes = random() % 2 == 0,
            .span = Span::Of({.address = end - 20 + random() % 10}, {1 + random() % 10})};
        const bool expected = std::ranges::any_of(all, [&](const auto& known) {
          const MemoryAccess& other = known.second;
          return (access.writes || other.writes) && ShareAByte(*access.span, *other.span) &&
                 !order.Precedes(other.point, queue);
        });
        ASSERT_EQ(table.Add(end, access).has_value(), expected) << seed << " " << step;
        ++(expected ? conflicts : passes);
        all.emplace_back(end, access);
      }
    }
  }
  EXPECT_GT(std::min(conflicts, passes), 300U);
}

}  // namespace
}  // namespace cuvet
