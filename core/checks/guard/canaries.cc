#include "core/checks/guard/canaries.h"

#include <cstring>
#include <utility>

namespace cuvet {
namespace {

// The canary pattern. No byte is 0, 0xff or small, and adjacent words differ, so no fill matches.
std::byte CanaryByte(size_t offset) { return static_cast<std::byte>(0x85 + offset * 37 % 113); }

AddressRange ChangedPart(AddressRange canary, const std::byte* found, const std::byte* pattern) {
  if (std::memcmp(found, pattern, canary.size) == 0) return {};
  size_t first = 0;
  size_t end = canary.size;
  while (found[first] == pattern[first]) ++first;
  while (found[end - 1] == pattern[end - 1]) --end;
  return {canary.start + first, end - first};
}

}  // namespace

Canaries::Canaries(GuardDriver& driver, GuardDriver::Channel channel)
    : driver_(driver), channel_(channel) {
  for (size_t i = 0; i < kLongestCanary; ++i) channel.buffer[i] = CanaryByte(i);
}

Status Canaries::Poll(CUstream stream, Duration timeout) const {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  Status status = driver_.Query(stream);
  while (status == CUDA_ERROR_NOT_READY && std::chrono::steady_clock::now() < deadline) {
    status = driver_.Query(stream);
  }
  return status;
}

Status Canaries::Await(Duration timeout) {
  const Status status = Poll(channel_.stream, timeout);
  is_stalled_ = status == CUDA_ERROR_NOT_READY;
  return status;
}

void Canaries::Drain() {
  if (std::exchange(is_stalled_, false)) driver_.WaitForStream(channel_.stream);
}

bool Canaries::Write(const Block& block, Duration timeout) {
  bool is_accepted = true;
  for (const AddressRange canary : block.canaries()) {
    if (canary.size == 0) continue;
    is_accepted &= driver_.Upload(canary.start, pattern(), canary.size, channel_.stream);
  }
  const Status status = Await(timeout);
  return is_accepted && (status == CUDA_SUCCESS || status == CUDA_ERROR_NOT_READY);
}

std::optional<std::vector<Damage>> Canaries::Inspect(std::span<const Block> blocks,
                                                     Duration timeout) {
  if (is_stalled_ && !IsReady()) return std::nullopt;
  bool is_accepted = true;
  size_t slot = 0;
  for (const Block& block : blocks) {
    for (const AddressRange canary : block.canaries()) {
      if (canary.size == 0) continue;
      is_accepted &= driver_.Download(Slot(slot++), canary.start, canary.size, channel_.stream);
    }
  }
  if (Await(timeout) != CUDA_SUCCESS || !is_accepted) return std::nullopt;

  std::vector<Damage> damages;
  slot = 0;
  for (const Block& block : blocks) {
    for (const AddressRange canary : block.canaries()) {
      if (canary.size == 0) continue;
      const AddressRange changed = ChangedPart(canary, Slot(slot++), pattern());
      if (changed.size == 0) continue;
      damages.push_back({block, changed});
      driver_.Upload(canary.start, pattern(), canary.size, channel_.stream);
    }
  }
  if (!damages.empty()) Await(timeout);
  return damages;
}

}  // namespace cuvet
