#include "core/state/memory/tensor_table.h"

#include <random>

#include "gtest/gtest.h"

namespace cuvet {
namespace {

TEST(TensorTable, AgreesWithAListOfTensors) {
  constexpr Address kUnit = 512;
  const TraceDepot traces;
  TensorTable table(traces);
  std::vector<Tensor> all;
  const auto forget = [&](Address begin, Address end) {
    std::erase_if(all,
                  [&](const Tensor& other) { return other.base < end && begin < other.end(); });
  };
  std::mt19937 random(1);
  for (Ticks time = 1; time < 20000; ++time) {
    const Address base = (1 + random() % 40) * kUnit;
    const size_t size = (1 + random() % 4) * kUnit;
    const auto at_base = std::ranges::find(all, base, &Tensor::base);
    if (const auto choice = random() % 16; choice < 7) {
      forget(base, base + size);
      table.Add(all.emplace_back(Tensor{.base = base, .size = size, .made = time}));
    } else if (choice < 14) {
      if (at_base != all.end() && at_base->is_live()) at_base->freed = time;
      table.Free(base, time, TraceId::kNone);
    } else if (choice == 14) {
      if (at_base != all.end() && at_base->is_live())
        at_base->size = std::min(at_base->size, size - 100);
      table.SetExactSize(base, size - 100);
    } else {
      forget(base, base + size);
      table.RemoveOverlapping(base, size);
    }
    if (time % 300 > 100) continue;  // Lets the queue fill.
    const Address address = random() % (46 * 2) * (kUnit / 2);
    const auto expected =
        std::ranges::find_if(all, [&](const Tensor& t) { return address - t.base < t.size; });
    const Tensor found = table.Find(address).value_or(Tensor());
    const Tensor wanted = expected != all.end() ? *expected : Tensor();
    ASSERT_EQ(std::tie(found.base, found.size, found.made, found.freed),
              std::tie(wanted.base, wanted.size, wanted.made, wanted.freed))
        << time;
  }
}

TEST(TensorTable, ChecksATensorWhoseStackFoundNoRoom) {
  TraceDepot traces;
  TraceId last = TraceId::kNone;
  Frame frame = CallerFrame();
  EXPECT_TRUE(traces.Unavailable().empty());
  for (frame.pc = 1; frame.pc <= TraceDepot::kMaxTraces; ++frame.pc)
    last = traces.Remember("x", frame);
  ASSERT_TRUE(traces.Find(last).pcs.empty());
  EXPECT_EQ(traces.Unavailable().size(), 1U);
  TensorTable table(traces);
  table.Add({.base = 4096, .size = 1024, .made = 1, .made_at = last});
  EXPECT_FALSE(table.Allows(4096, 5121));
}

TEST(TensorTable, AllowsOnlyWhatFitsALiveTensor) {
  TraceDepot traces;
  TensorTable table(traces);
  table.Add({.base = 4096, .size = 1024, .made = 1, .made_at = traces.Remember("", CallerFrame())});
  EXPECT_TRUE(table.Allows(4096, 5120));
  EXPECT_FALSE(table.Allows(4096, 5121));
  table.SetExactSize(4096, 1000);
  EXPECT_FALSE(table.Allows(4096, 5120));
  EXPECT_TRUE(table.Allows(4100, 5096));
  table.Free(4096, 2, TraceId::kNone);
  EXPECT_FALSE(table.Allows(4096, 4097));
}

}  // namespace
}  // namespace cuvet
