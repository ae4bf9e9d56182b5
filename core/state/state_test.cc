#include <random>
#include <thread>

#include "core/state/handle_table.h"
#include "core/state/launch/kernel.h"
#include "core/state/launch/launch_history.h"
#include "core/state/launch/pointer_arguments.h"
#include "core/state/memory/allocation_table.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

using Role = ArgumentWord::Role;

constexpr Address kBase = 0x7f0000000000;

TEST(AllocationTable, AgreesWithAList) {
  std::mt19937_64 random(1);
  AllocationTable table;
  std::vector<Allocation> model;
  const auto anywhere = [&] { return kBase + random() % (4 * kBlockBytes); };
  for (int step = 0; step < 3000; ++step) {
    if (random() % 3 != 0 || model.empty()) {
      const size_t size = 1 + random() % (random() % 200 == 0 ? kBlockBytes : 20000);
      const Allocation added{.base = anywhere(),
                             .size = size,
                             .pitch = random() % 8 == 0 ? 512U : 0U,
                             .device = static_cast<int16_t>(random() % 4 - 2)};
      table.Add(added);
      std::erase_if(model,
                    [&](auto& old) { return old.base < added.end() && added.base < old.end(); });
      model.push_back(*table.Find(added.base));
    } else {
      std::swap(model[random() % model.size()], model.back());
      table.Remove(model.back().base, model.back().id, {});
      EXPECT_EQ(table.FindFreed(model.back().end() - 1)->allocation.id, model.back().id);
      model.pop_back();
    }
    const Allocation near = model.empty() ? Allocation{} : model[random() % model.size()];
    for (const Address address :
         {anywhere(), near.base - 1, near.base, near.end() - 1, near.end()}) {
      const auto expected =
          std::ranges::find_if(model, [&](auto& live) { return live.Contains(address); });
      const std::optional<AllocationBounds> outline = table.FindBounds(address);
      ASSERT_EQ(outline.has_value(), expected != model.end()) << step;
      ASSERT_EQ(table.Find(address).has_value(), outline.has_value());
      if (!outline) continue;
      ASSERT_EQ(table.Find(address)->id, expected->id);
      ASSERT_EQ(outline->end, expected->end());
      ASSERT_EQ(outline->pitch, expected->pitch);
      ASSERT_EQ(outline->device, expected->device);
    }
  }
}

TEST(AllocationTable, ALateFreeSparesTheAddressesNewOwner) {
  AllocationTable table;
  table.Add({.base = kBase, .size = 100});
  const uint64_t first = table.Find(kBase)->id;
  table.Add({.base = kBase, .size = 200});
  table.Remove(kBase, first, {});
  EXPECT_EQ(table.Find(kBase)->size, 200U);
}

TEST(AllocationTable, ForgetsTheOldestFreed) {
  AllocationTable table;
  for (Address at = kBase; at <= kBase + FreedHistory::kCapacity; ++at) {
    table.Add({.base = at, .size = 1});
    table.Remove(at, table.Find(at)->id, {});
  }
  EXPECT_FALSE(table.FindFreed(kBase));
  EXPECT_TRUE(table.FindFreed(kBase + 1));
}

TEST(AllocationTable, RemembersTheRestOfAFreedRangeThatWasPartlyReused) {
  AllocationTable table;
  for (const auto& [base, size] :
       {std::pair(kBase, size_t{1000}), std::pair(kBase + 10, size_t{10})}) {
    table.Add({.base = base, .size = size});
    table.Remove(base, table.Find(base)->id, {});
  }
  EXPECT_EQ(table.FindFreed(kBase)->allocation.size, 1000U);
  EXPECT_EQ(table.FindFreed(kBase + 10)->allocation.size, 10U);
  EXPECT_EQ(table.FindFreed(kBase + 999)->allocation.size, 1000U);
}

TEST(AllocationTable, CountsIpcOpens) {
  AllocationTable table;
  for (int open = 0; open < 2; ++open)
    table.Add({.base = kBase, .size = 8, .kind = MemoryKind::kIpc});
  table.Remove(kBase, table.Find(kBase)->id, {});
  ASSERT_TRUE(table.Find(kBase));
  table.Remove(kBase, table.Find(kBase)->id, {});
  EXPECT_FALSE(table.Find(kBase));
}

TEST(AllocationTable, OnlyAWatchedAllocationsEndStartsAGeneration) {
  AllocationTable table;
  for (const Address base : {kBase, kBase + 8, kBase + 16}) table.Add({.base = base, .size = 8});
  const AllocationWatch watch = table.WatchAt(kBase + 1);
  table.WatchAt(kBase + 8);
  const uint64_t generation = table.watch_generation();
  table.RemoveOverlapping(kBase + 8, 16, {});
  EXPECT_EQ(table.watch_generation(), generation);
  table.RemoveOverlapping(kBase, 8, {.time = 7});
  EXPECT_GT(table.watch_generation(), generation);
  EXPECT_TRUE(watch->is_gone);
  EXPECT_EQ(watch->release.time, 7u);
}

TEST(GraphMemory, TheNewestReservationCountsAndNoneOutlivesItsNode) {
  GraphMemory memory;
  auto outer = memory.Reserve({.base = kBase, .size = 100});
  const auto inner = memory.Reserve({.base = kBase + 10, .size = 10});
  EXPECT_EQ(memory.Find(kBase + 9)->allocation.size, 100u);
  EXPECT_EQ(memory.Find(kBase + 19)->allocation.size, 10u);
  EXPECT_EQ(memory.Find(kBase + 20)->allocation.size, 100u);
  EXPECT_EQ(memory.MarkFreed(kBase + 10, {}), inner);
  outer = nullptr;
  EXPECT_FALSE(memory.Find(kBase));
}

// The offsets of the words that count, when every word of the one argument is a live address.
std::vector<size_t> CountedWords(const std::string& type, size_t size) {
  AllocationTable table;
  table.Add({.base = kBase, .size = 8});
  Kernel kernel({.parameters = {{0, size}}});
  kernel.types = {type};
  std::vector<Address> argument(size / sizeof(Address), kBase);
  void* const pointer = argument.data();
  std::vector<size_t> offsets;
  const auto find = [&](Address address) { return table.Find(address); };
  for (const ArgumentWord& word : PointerArguments({.arguments = &pointer}, kernel, find)) {
    offsets.push_back(word.offset);
  }
  return offsets;
}

TEST(PointerArguments, PassOverWhatMayBeStale) {
  using Offsets = std::vector<size_t>;
  EXPECT_EQ(CountedWords("std::array<char*, 3ul>", 24), (Offsets{0, 8, 16}));
  EXPECT_EQ(CountedWords("Batch", 256), Offsets{0});
  EXPECT_EQ(CountedWords("unsigned long", 8), Offsets{});
  EXPECT_EQ(CountedWords("main::{lambda(int)#1}", 16), Offsets{});
  EXPECT_EQ(CountedWords("at::native::AUnaryFunctor<double>", 16), Offsets{});
  EXPECT_EQ(CountedWords("at::native::(anonymous namespace)::TensorListMetadata<2>", 3144),
            Offsets{0});
  EXPECT_EQ(CountedWords("at::native::gpu_kernel_impl_nocast<F>(F const&)::{lambda(int)#1}", 528),
            (Offsets{504, 512}));
}

TEST(HandleTable, AHandleThatIsHandedOutAgainIsLive) {
  HandleTable table;
  table.Add({.value = 8});
  const uint64_t first = table.Find(8).id;
  table.Destroy(8, first, {});
  EXPECT_TRUE(table.Find(8).destroyed);
  table.Add({.value = 8});
  table.Destroy(8, first, {});
  for (Address other = 16; other < 16 + 2 * HandleTable::kDestroyedHistory; ++other) {
    table.Add({.value = other});
    table.Destroy(other, table.Find(other).id, {});
  }
  EXPECT_GT(table.Find(8).id, first);
  EXPECT_FALSE(table.Find(8).destroyed);
  EXPECT_EQ(table.Find(16).id, 0U);
}

TEST(Kernel, KnowsWhatEachPointerTypeNeeds) {
  const std::pair<const char*, int> kPointees[] = {
      {"v", 1},        {"c", 1},       {"Kf", 4},       {"d", 8},         {"Pf", 8},
      {"6float4", 16}, {"6float3", 4}, {"K6uchar4", 4}, {"7double4", 16}, {"11double4_32a", 32},
      {"7__half2", 4}, {"5Mine4", 1},  {"4PairIifE", 1}};
  for (const auto& [pointee, alignment] : kPointees) {
    const Kernel kernel({std::string("_Z1KP") + pointee, {{0, 8}}});
    ASSERT_EQ(kernel.words.size(), 1U) << pointee;
    EXPECT_EQ(kernel.words[0].role, Role::kPointer) << pointee;
    EXPECT_EQ(kernel.words[0].alignment, alignment) << pointee;
  }
}

std::vector<Role> RolesOf(const KernelDescription& description) {
  std::vector<Role> roles;
  for (const ArgumentWord& word : Kernel(description).words) roles.push_back(word.role);
  return roles;
}

TEST(Kernel, TrustsTypesOnlyWhereTheyLineUp) {
  // K(unsigned long, double, Pair<int, float*>, int*)
  EXPECT_EQ(
      RolesOf({"_Z1Kmd4PairIiPfEPi", {{0, 8}, {8, 8}, {16, 16}, {32, 8}}}),
      (std::vector{Role::kPointer, Role::kInSmallStruct, Role::kInSmallStruct, Role::kOther}));
  EXPECT_EQ(RolesOf({"_Z1KPi", {{0, 8}, {8, 8}}}), (std::vector{Role::kUntyped, Role::kUntyped}));
  EXPECT_EQ(RolesOf({"plain", {{0, 4}, {8, 8}}}), std::vector{Role::kUntyped});
  EXPECT_EQ(RolesOf({"plain", {{0, 4096}}}).size(), Kernel::kMaxWords);
}

TEST(Kernel, CountsEachOfNumbasArraysAsOneArgument) {
  // bump(step, values), with an int64 and a vector.
  KernelDescription description = {"_ZN8__main__4bumpB2v1Ex5ArrayIxLi1E1C7mutable7alignedE"};
  for (size_t i = 0; i < 8; ++i) description.parameters.push_back({8 * i, 8});
  const Kernel kernel(description);
  EXPECT_EQ(kernel.Describe({.parameter = 0}), "argument 1");
  EXPECT_EQ(kernel.Describe({.parameter = 5}), "argument 2");
  EXPECT_EQ(kernel.Describe({.parameter = 6}), "argument 2's shape[0]");
}

TEST(Kernel, NeverReadsPastPackedArguments) {
  const Kernel kernel({"_Z1KPiS_", {{0, 8}, {8, 8}}});
  const Address only = kBase;
  const Launch launch{.packed_arguments = reinterpret_cast<const char*>(&only), .packed_bytes = 8};
  EXPECT_EQ(kernel.words[0].ReadFrom(launch), kBase);
  EXPECT_EQ(kernel.words[1].ReadFrom(launch), 0U);
}

}  // namespace
}  // namespace cuvet
