#include "core/ptx/code_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <tuple>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "core/base/processor.h"
#include "core/base/settings.h"
#include "xxhash.h"

namespace cuvet::ptx {
namespace {

// An entry's name is the hash of its key. It holds the hash of its name and code, then the code.
constexpr size_t kHashLength = 32;
constexpr std::string_view kEntrySuffix = ".code";

std::string Hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16));
}

std::string EntryName(std::string_view key) { return absl::StrCat(Hash(key), kEntrySuffix); }

std::string Seal(std::string_view name, std::string_view code) {
  return Hash(absl::StrCat(name, Hash(code)));
}

int OpenPrivateFolder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  mkdir(path.c_str(), S_IRWXU);
  // Every later step goes through this descriptor, so the folder cannot be swapped after the test.
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return -1;
  struct stat status = {};
  if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
      (status.st_mode & (S_IRWXG | S_IRWXO)) == 0)
    return folder;
  close(folder);
  return -1;
}

}  // namespace

std::string CodeCache::DefaultFolder(std::string_view name) {
  std::string base = Environment("XDG_CACHE_HOME");
  if (!base.starts_with('/')) {
    base = Environment("HOME");
    if (!base.starts_with('/')) return "";
    base += "/.cache";
  }
  return absl::StrCat(base, "/cuvet/", name);
}

CodeCache::CodeCache(const std::string& folder, uint64_t most_bytes)
    : most_bytes_(most_bytes), folder_(OpenPrivateFolder(folder)) {}

CodeCache::~CodeCache() {
  if (is_on()) close(folder_);
}

std::optional<std::string> CodeCache::Find(std::string_view key) const {
  const std::string name = EntryName(key);
  const int file = openat(folder_, name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  const absl::Cleanup closer = [file] { close(file); };
  const off_t size = lseek(file, 0, SEEK_END);
  if (size < off_t{kHashLength} || static_cast<uint64_t>(size) > most_bytes_) return std::nullopt;
  // Not mapped: on a network file system, another machine's trimming would then crash the reader.
  std::string bytes(size, '\0');
  if (TEMP_FAILURE_RETRY(pread(file, bytes.data(), size, 0)) != size) return std::nullopt;
  std::string code = bytes.substr(kHashLength);
  if (!bytes.starts_with(Seal(name, code))) return std::nullopt;
  futimens(file, nullptr);
  return code;
}

void CodeCache::Store(std::string_view key, std::string_view code) const {
  const std::string name = EntryName(key);
  const std::string bytes = absl::StrCat(Seal(name, code), code);
  if (bytes.size() > most_bytes_) return;
  // It ends like an entry, so that one which a killed process has left is trimmed in time.
  const std::string temporary = absl::StrCat(getpid(), "-", Now(), "-", name);
  const int file = openat(folder_, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                          S_IRUSR | S_IWUSR);
  if (file < 0) return;
  // A regular file takes all in one call, unless it has no room.
  const bool is_written =
      TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size())) == std::ssize(bytes);
  if (close(file) != 0 || !is_written ||
      renameat(folder_, temporary.c_str(), folder_, name.c_str()) != 0)
    unlinkat(folder_, temporary.c_str(), 0);
  Trim();
}

void CodeCache::Trim() const {
  struct Entry {
    std::tuple<time_t, long> last_use;
    std::string name;
    uint64_t bytes = 0;
  };
  const int descriptor = openat(folder_, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  DIR* listing = fdopendir(descriptor);
  if (listing == nullptr) {
    close(descriptor);
    return;
  }
  std::vector<Entry> entries;
  uint64_t total = 0;
  while (const dirent* found = readdir(listing)) {
    struct stat status = {};
    if (!std::string_view(found->d_name).ends_with(kEntrySuffix) ||
        fstatat(folder_, found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
      continue;
    }
    entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                       found->d_name,
                       static_cast<uint64_t>(status.st_size)});
    total += status.st_size;
  }
  closedir(listing);
  std::ranges::sort(entries, {}, &Entry::last_use);
  for (auto entry = entries.begin(); total > most_bytes_; ++entry) {
    unlinkat(folder_, entry->name.c_str(), 0);
    total -= entry->bytes;
  }
}

}  // namespace cuvet::ptx
