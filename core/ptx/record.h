#ifndef CUVET_CORE_PTX_RECORD_H_
#define CUVET_CORE_PTX_RECORD_H_

// What a checked kernel leaves behind when an access is out of bounds.

#include <array>
#include <cstdint>
#include <optional>

namespace cuvet::ptx {

// Lies in mapped pinned host memory, and is zero before the launch. A thread that finds it still
// zero fills it with one 16-byte store, and waits for that to arrive before it goes on.
struct alignas(16) Record {
  // `who` has the site's index plus one in its low bits, then the thread, then the block.
  static constexpr int kSiteBits = 20;
  static constexpr int kThreadBits = 10;

  int64_t offset = 0;
  uint64_t who = 0;
};

struct BadAccess {
  using Dimensions = std::array<uint32_t, 3>;

  int site = 0;
  int64_t offset = 0;  // In bytes from the start of what the site's root allows.
  Dimensions thread = {};
  Dimensions block = {};
};

// Both halves as one thread has stored them, even while the kernel is running.
Record CopyRecord(const volatile Record& record);

// Takes the launch's dimensions. The kernel may still be running.
std::optional<BadAccess> ReadRecord(const volatile Record& record,
                                    const BadAccess::Dimensions& grid,
                                    const BadAccess::Dimensions& block);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_RECORD_H_
