#ifndef CUVET_CORE_CHECKS_GUARD_CANARIES_H_
#define CUVET_CORE_CHECKS_GUARD_CANARIES_H_

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "core/checks/guard/block.h"

namespace cuvet {

// Writes and reads one context's canaries, on a private stream. The GPU can queue that stream
// behind a kernel of the program's that is waiting for this very thread, so waits time out after
// `timeout`. Call it with the context current, and from one thread at a time.
class Canaries {
 public:
  using Duration = std::chrono::steady_clock::duration;

  static constexpr size_t kBatchBlocks = 128;
  static constexpr size_t kBufferBytes = (1 + 2 * kBatchBlocks) * kLongestCanary;

  Canaries(GuardDriver& driver, GuardDriver::Channel channel);

  // False after a fault, and while the private stream is stalled: more copies would fill its queue.
  bool IsReady() { return Await({}) == CUDA_SUCCESS; }

  // Writes the block's canaries. False if the driver refuses; a late write still precedes any read.
  bool Write(const Block& block, Duration timeout);

  // Reads up to kBatchBlocks blocks' canaries and rewrites damaged ones. Empty if the read fails.
  std::optional<std::vector<Damage>> Inspect(std::span<const Block> blocks, Duration timeout);

  // Polls any stream until it is idle. Returns CUDA_ERROR_NOT_READY if `timeout` runs out first.
  Status Poll(CUstream stream, Duration timeout) const;
  CUstream stream() const { return channel_.stream; }

  // Waits without limit for copies that timed out, so that none of them runs after an unmap.
  void Drain();

 private:
  Status Await(Duration timeout);
  std::byte* Slot(size_t index) const { return channel_.buffer + (1 + index) * kLongestCanary; }
  const std::byte* pattern() const { return channel_.buffer; }

  GuardDriver& driver_;
  const GuardDriver::Channel channel_;
  bool is_stalled_ = false;  // The last wait timed out.
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_CANARIES_H_
