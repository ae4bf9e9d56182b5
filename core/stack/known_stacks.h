// Per-thread tables that recognise a stack seen before. A framework evicts cuvet from the CPU
// caches between launches, so a lookup in each table touches only one cache line.
#ifndef CUVET_CORE_STACK_KNOWN_STACKS_H_
#define CUVET_CORE_STACK_KNOWN_STACKS_H_

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "core/stack/python_stack.h"
#include "core/stack/raw_memory.h"
#include "core/stack/trace.h"

namespace cuvet {

// Where a stack's return addresses lie, so that they can be hashed in place, with no unwinding.
// Stacks that differ only in which line made a call share one. A shape is only a guess: it is the
// hash that identifies a stack.
struct alignas(kCacheLineBytes) StackShape {
  static constexpr size_t kMaxSlots = TraceDepot::kRecognisedDepth - 1;
  static constexpr uint8_t kNoFork = UINT8_MAX;

  // Hashes the slot too, or words read from a stack of another shape could match a known hash.
  // The frames are summed, so that the processor need not wait for one to start on the next.
  static uint64_t Add(uint64_t hash, Address pc, uint64_t slot) {
    const uint64_t frame = pc ^ (slot << 48);
    return hash + FoldedProduct(frame ^ kHashMultiplier, frame ^ std::rotl(kHashMultiplier, 32));
  }

  uint64_t Hash(uint64_t hash, Address sp, size_t count) const {
    for (size_t i = 0; i < count; ++i) {
      hash = Add(hash, Peek(sp + slots[i] * sizeof(Address)), slots[i]);
    }
    return hash;
  }

  Address End(Address sp) const {
    return size == 0 ? sp : sp + (slots[size - 1] + 1) * sizeof(Address);
  }

  // The key to try next for a stack that starts like this one but has another shape (a fork).
  uint64_t ForkKey(uint64_t key, Address sp) const;

  uint16_t tag;  // Part of the shape's key. Zero while unused.
  uint8_t size;
  uint8_t fork;               // How many slots all the shapes that start like this one share.
  uint16_t slots[kMaxSlots];  // In words from the stack pointer.
};
// The stack of a launch under Python fits the first cache line.
static_assert(offsetof(StackShape, slots[TraceDepot::kRecognisedDepthUnderPython - 1]) <=
              kCacheLineBytes);

// One thread's hash table of StackShapes, keyed by where a call came from.
class StackShapes {
 public:
  // A stack that needs more forks than this is unwound every time.
  static constexpr int kMaxForks = 8;

  void Prefetch(uint64_t key) const { __builtin_prefetch(&shapes_[key % kCapacity]); }

  // The key's shape, or else the unused entry where it belongs.
  StackShape& Find(uint64_t key) {
    size_t index = key % kCapacity;
    while (shapes_[index].tag != TagOf(key) && shapes_[index].tag != 0) [[unlikely]] {
      index = (index + 1) % kCapacity;
    }
    return shapes_[index];
  }

  // Adds the shape of the present stack, at `sp`.
  void Add(uint64_t key, Address sp, std::span<const uint16_t> slots);

 private:
  static constexpr size_t kCapacity = 4096;

  static uint16_t TagOf(uint64_t key) { return key >> 48 | 1; }

  StackShape shapes_[kCapacity];  // PerThread zeroes it, and pages it in only as it is used.
  size_t used_ = 0;
};

// One thread's map from the hash of a stack's native and Python frames to its TraceId.
class KnownTraces {
 public:
  struct Entry {
    uint64_t hash = 0;
    TraceId id = TraceId::kNone;  // None while unused.
    uint32_t time = 0;            // When its Python frames were last found unchanged.
  };

  // The hash's entry, or else the unused entry where it belongs.
  Entry& Find(uint64_t hash) {
    const size_t mask = entries_.size() - 1;
    size_t index = hash & mask;
    while (entries_[index].hash != hash && entries_[index].id != TraceId::kNone) [[unlikely]] {
      index = (index + 1) & mask;
    }
    return entries_[index];
  }

  void Prefetch(uint64_t hash) const {
    __builtin_prefetch(&entries_[hash & (entries_.size() - 1)]);
  }

  void Add(const Entry& entry);

  PythonStack::RecentFrames python_frames;
  // The result of the thread's latest RecogniseBriefly. A line often makes several tensors.
  Entry latest;

 private:
  static constexpr size_t kFirstCapacity = 256;
  static constexpr size_t kLargestCapacity = 2 * TraceDepot::kMaxTraces;

  std::vector<Entry> entries_ = std::vector<Entry>(kFirstCapacity);
  size_t used_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_KNOWN_STACKS_H_
