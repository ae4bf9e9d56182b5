#ifndef CUVET_CORE_PTX_CODE_CACHE_H_
#define CUVET_CORE_PTX_CODE_CACHE_H_

// Keeps compiled copies on disk, so that a second run need not compile them again.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cuvet::ptx {

// Several processes may share a folder without locks. An entry appears whole or not at all, and a
// damaged one is a miss. Failures are silent, as the cache only saves time.
class CodeCache {
 public:
  // cuvet/`name` in the user's cache folder. Empty if the user has none.
  static std::string DefaultFolder(std::string_view name = "kernels");

  // Creates the folder. As its contents are run, the cache stays off unless the folder belongs to
  // the user, and nobody else has access to it.
  CodeCache(const std::string& folder, uint64_t most_bytes);
  CodeCache(const CodeCache&) = delete;
  CodeCache& operator=(const CodeCache&) = delete;
  ~CodeCache();

  bool is_on() const { return folder_ >= 0; }

  // The key must have all that the code depends on: the copy's PTX, the options, the GPU's
  // architecture and the compiler's version.
  std::optional<std::string> Find(std::string_view key) const;
  // Removes the entries that were used least recently, to make room.
  void Store(std::string_view key, std::string_view code) const;

 private:
  void Trim() const;

  const uint64_t most_bytes_;
  const int folder_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_CODE_CACHE_H_
