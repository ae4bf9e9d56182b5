#include "shim/heap/block_table.h"

#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace cuvet {
namespace {

// The table never touches a block, so the addresses are made up.
constinit BlockTable table;

TEST(BlockTable, AgreesWithAListOfBlocks) {
  std::mt19937_64 random(1);
  std::vector<HeapBlock> blocks;
  Address next = Address{1} << 40;
  for (int i = 0; i < 4000; ++i) {
    // Half are at the borders between classes.
    const size_t power = size_t{2} << random() % (i % 50 == 0 ? 33 : 23);
    const size_t size = i % 2 == 0 ? power - random() % 2 : 1 + random() % power;
    blocks.push_back({next, size});
    table.Add(blocks.back());
    next += std::max<size_t>(32, (size + 8 + 15) / 16 * 16);
  }
  for (size_t i = 0; i < blocks.size(); i += 3) {
    ASSERT_EQ(table.Remove(blocks[i].begin), blocks[i].size);
    ASSERT_EQ(table.Remove(blocks[i].begin), 0);
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    const HeapBlock block = blocks[i];
    for (const Address at : {block.begin, block.begin + random() % block.size, block.end() - 1}) {
      const HeapBlock found = table.Find(at, block.end() + i % 2);
      ASSERT_EQ(found.begin, i % 3 == 0 ? 0 : block.begin);
      ASSERT_EQ(found.size, i % 3 == 0 ? 0 : block.size);
    }
    ASSERT_EQ(table.Find(block.end() + 1, block.end() + 2).size, 0);
  }
}

TEST(BlockTable, PrefersABlockThatFitsToAStaleOne) {
  table.Add({0x10800, 2000});
  table.Add({0x10000, 9000});
  EXPECT_EQ(table.Find(0x10900, 0x12000).size, 9000);
}

TEST(BlockTable, LeavesThePageAfterABlockToItsOwner) {
  table.Add({0x20010, 0xff0});
  table.Add({0x30010, 0x100});
  EXPECT_EQ(table.Find(0x21000, 0x21001).size, 0);
  EXPECT_EQ(table.Find(0x30110, 0x30111).size, 0x100);
}

TEST(BlockTable, IgnoresWildAddresses) {
  table.Add({~Address{15}, 64});
  EXPECT_EQ(table.Remove(~Address{15}), 0);
  EXPECT_EQ(table.Find(~Address{15}, ~Address{0}).size, 0);
  EXPECT_EQ(table.Find(0, 1).size, 0);
}

}  // namespace
}  // namespace cuvet
