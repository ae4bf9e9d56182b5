#ifndef CUVET_CORE_CHECKS_GUARD_CANARIES_H_
#define CUVET_CORE_CHECKS_GUARD_CANARIES_H_

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "core/checks/guard/block.h"

namespace cuvet {

// Writes and reads one context's canaries, on a stream of its own. Hardware can queue that stream
// behind the program's, whose kernel may be waiting for this very thread, so every wait gives up.
// Call it within the context, and from one thread at a time.
class Canaries {
 public:
  using Duration = std::chrono::steady_clock::duration;

  static constexpr size_t kBatchBlocks = 128;
  static constexpr size_t kBufferBytes = (1 + 2 * kBatchBlocks) * kLongestCanary;

  Canaries(GuardDriver& driver, GuardDriver::Channel channel);

  // False after a fault, and while the stream is held up: more copies would fill its queue.
  bool IsReady() { return Await({}) == CUDA_SUCCESS; }

  // False if the driver refuses. A write that is only late still precedes any read.
  bool Write(const Block& block, Duration patience);

  // Reads at most kBatchBlocks, and mends what is damaged. Empty if they could not be read.
  std::optional<std::vector<Damage>> Inspect(std::span<const Block> blocks, Duration patience);

  // Of any stream. CUDA_ERROR_NOT_READY if it is still busy by then.
  Status Poll(CUstream stream, Duration patience) const;
  CUstream stream() const { return channel_.stream; }

  // Waits, however long, for copies that were given up on: none must meet unmapped memory.
  void Drain();

 private:
  Status Await(Duration patience);
  std::byte* Slot(size_t index) const { return channel_.buffer + (1 + index) * kLongestCanary; }
  const std::byte* pattern() const { return channel_.buffer; }

  GuardDriver& driver_;
  const GuardDriver::Channel channel_;
  bool is_stalled_ = false;  // The last wait gave up.
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_CANARIES_H_
