#ifndef CUVET_CORE_STATE_LAUNCH_WORD_RING_H_
#define CUVET_CORE_STATE_LAUNCH_WORD_RING_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <tuple>
#include <vector>

#include "core/base/processor.h"

namespace cuvet {

// A ring buffer of one thread's latest records, each of up to kLargestRecord 64-bit words. Any
// thread may read it without blocking the writer.
template <size_t kWords, size_t kLargestRecord>
class WordRing {
 public:
  // Appends one record, which readers see once the Writer is destroyed.
  class Writer {
   public:
    explicit Writer(WordRing& ring)
        : ring_(ring), at_(ring.written_.load(std::memory_order_relaxed)) {}
    Writer(const Writer&) = delete;
    ~Writer() { ring_.written_.store(at_, std::memory_order_release); }

    void Put(uint64_t word) {
      std::atomic_ref(ring_.words_[at_++ % kWords]).store(word, std::memory_order_release);
    }
    template <typename Struct>
    void PutStruct(const Struct& value) {
      using Words = std::array<uint64_t, sizeof(Struct) / sizeof(uint64_t)>;
      std::apply([&](auto... words) { (Put(words), ...); }, std::bit_cast<Words>(value));
    }

   private:
    WordRing& ring_;
    uint64_t at_;
  };

  // Prefetches the memory that the next record will occupy.
  void WarmCache(size_t words) const {
    const uint64_t next = written_.load(std::memory_order_relaxed);
    for (size_t i = 0; i <= words; i += kCacheLineBytes / sizeof(uint64_t)) {
      __builtin_prefetch(&words_[(next + i) % kWords], /*for writing*/ 1);
    }
  }

  // The words that were not being overwritten while they were read, oldest first. The first record
  // may lack its start, so read from the end.
  std::vector<uint64_t> Snapshot() {
    const uint64_t end = written_.load();
    std::vector<uint64_t> copy(std::min<uint64_t>(end, kWords));
    const uint64_t begin = end - copy.size();
    for (size_t i = 0; i < copy.size(); ++i) {
      copy[i] = std::atomic_ref(words_[(begin + i) % kWords]).load();
    }
    const uint64_t intact = std::max<uint64_t>(written_.load() + kLargestRecord, kWords) - kWords;
    copy.erase(copy.begin(),
               copy.begin() + static_cast<ptrdiff_t>(std::clamp(intact, begin, end) - begin));
    return copy;
  }

  // Whether a snapshot may lack some of what was written.
  bool has_wrapped() const { return written_.load() + 2 * kLargestRecord > kWords; }

  // Appends the records of `other`, which all have kLargestRecord words.
  void Absorb(WordRing& other) {
    const std::vector<uint64_t> words = other.Snapshot();
    for (size_t at = words.size() % kLargestRecord; at < words.size(); at += kLargestRecord) {
      Writer writer(*this);
      for (size_t i = 0; i < kLargestRecord; ++i) writer.Put(words[at + i]);
    }
  }

 private:
  std::atomic<uint64_t> written_ = 0;  // The total words ever written; does not wrap.
  uint64_t words_[kWords];             // Left untouched, and so unpaged, until needed.
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_WORD_RING_H_
