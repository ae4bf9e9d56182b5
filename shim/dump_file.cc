#include "shim/dump_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace cuvet {
namespace {

constexpr unsigned kMemfdCloseOnExec = 1;
// The driver opens the file by its number, which a program that closes everything must not reuse.
constexpr int kUnlikelyDescriptor = 960;

}  // namespace

std::optional<DumpFile> DumpFile::Create() {
  const auto low = static_cast<int>(syscall(__NR_memfd_create, "cuvet-dump", kMemfdCloseOnExec));
  if (low < 0) return std::nullopt;
  DumpFile file;
  file.descriptor_ = fcntl(low, F_DUPFD_CLOEXEC, kUnlikelyDescriptor);
  close(low);
  struct stat own = {};
  struct stat by_path = {};
  if (fstat(file.descriptor_, &own) != 0) return std::nullopt;
  // /proc may be missing, or of another namespace.
  if (stat(file.path().c_str(), &by_path) != 0 || by_path.st_ino != own.st_ino) {
    close(file.descriptor_);
    return std::nullopt;
  }
  file.device_ = own.st_dev;
  file.inode_ = own.st_ino;
  return file;
}

std::string DumpFile::path() const { return absl::StrCat("/proc/", getpid(), "/fd/", descriptor_); }

size_t DumpFile::size() const {
  struct stat now = {};
  const bool is_own =
      fstat(descriptor_, &now) == 0 && now.st_dev == device_ && now.st_ino == inode_;
  return is_own ? now.st_size : 0;
}

std::optional<CoreDump> DumpFile::Parse() const {
  const size_t bytes = size();
  void* mapping = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (mapping == MAP_FAILED) return std::nullopt;
  const absl::Cleanup unmap = [&] { munmap(mapping, bytes); };
  return CoreDump::Parse({static_cast<const char*>(mapping), bytes});
}

void DumpFile::Clear() const {
  if (size() != 0) std::ignore = ftruncate(descriptor_, 0);
}

}  // namespace cuvet
