#include "core/state/progress/driver_memory.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "core/base/mappings.h"

namespace cuvet {

std::vector<uint64_t> TryReadWords(Address address, size_t bytes) {
  if (address < kPageBytes || address % sizeof(uint64_t) != 0 || address + bytes < address)
    return {};
  // The kernel stops at the first piece that it cannot read whole.
  std::vector<iovec> pages;
  for (Address at = address; at < address + bytes; at += pages.back().iov_len) {
    pages.push_back({reinterpret_cast<void*>(at),
                     std::min(kPageBytes - at % kPageBytes, address + bytes - at)});
  }
  std::vector<uint64_t> words(bytes / sizeof(uint64_t));
  const iovec into = {words.data(), bytes};
  const ssize_t read = process_vm_readv(getpid(), &into, 1, pages.data(), pages.size(), 0);
  words.resize(std::max<ssize_t>(read, 0) / sizeof(uint64_t));
  return words;
}

std::optional<uint64_t> TryReadWord(Address address) {
  const std::vector<uint64_t> words = TryReadWords(address, sizeof(uint64_t));
  return words.empty() ? std::nullopt : std::optional(words[0]);
}

SharedMappings::SharedMappings() {
  ForEachMapping([&](Address begin, Address end, std::string_view line) {
    if (absl::StrContains(line, " rw-s ") && absl::StrContains(line, "nvidiactl")) {
      ranges_.emplace_back(begin, end);
    }
  });
}

bool SharedMappings::HasCounterAt(Address address) const {
  return address % sizeof(uint32_t) == 0 && std::ranges::any_of(ranges_, [&](const auto& range) {
           return address >= range.first && address < range.second;
         });
}

}  // namespace cuvet
