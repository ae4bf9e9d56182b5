// Times what cuvet does for a tensor's allocation and free, and measures the memory that it keeps.
#include <malloc.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <random>
#include <vector>

#include "core/state/memory/tensor_table.h"

namespace cuvet {
namespace {

constexpr Address kSlotBytes = 1 << 16;

struct Cache {
  [[gnu::noinline]] void Make(Address base, size_t size) {
    table.Add({.base = base,
               .size = size,
               .made = Now(),
               .made_at = traces.RecogniseBriefly("make", CallerFrame())});
  }
  [[gnu::noinline]] void Free(Address base) {
    table.Free(base, Now(), traces.RecogniseBriefly("free", CallerFrame()));
  }

  TraceDepot traces;
  TensorTable table{traces};
};

double HeapBytes() { return mallinfo().uordblks; }

// Replaces one of `live` tensors at a time. With `moves`, the new one has another start and size.
void Measure(size_t live, bool moves) {
  constexpr int kRounds = 10'000'000;
  const auto cache = std::make_unique<Cache>();
  std::vector<Address> bases(live);
  cache->Make(1, 1);
  const double empty = HeapBytes();
  for (size_t i = 0; i < live; ++i) cache->Make(bases[i] = (i + 1) * kSlotBytes, kSlotBytes);
  cache->table.Find(1);  // Applies the queued changes.
  const double full = HeapBytes();
  std::minstd_rand random(1);
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < kRounds; ++round) {
    Address& base = bases[random() % live];
    cache->Free(base);
    const Address offset = moves ? random() % 8 * 512 : 0;
    cache->Make(base = base - base % kSlotBytes + offset, kSlotBytes - offset);
  }
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  std::printf("%7zu live, %s: %4.0f ns a pair, %3.0f bytes a tensor, %3.0f after 10^7 more\n", live,
              moves ? "new places " : "same places", took.count() / kRounds,
              (full - empty) / static_cast<double>(live),
              (HeapBytes() - empty) / static_cast<double>(live));
}

}  // namespace
}  // namespace cuvet

int main() {
  for (const size_t live : {1'000, 100'000}) {
    for (const bool moves : {false, true}) cuvet::Measure(live, moves);
  }
}
