#ifndef CUVET_CORE_BASE_MAPPED_FILE_H_
#define CUVET_CORE_BASE_MAPPED_FILE_H_

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string_view>

namespace cuvet {

// A file's contents, mapped for reading. Empty if it is missing or cannot be mapped, as for a pipe.
class MappedFile {
 public:
  explicit MappedFile(const char* path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) return;
    const off_t size = lseek(file, 0, SEEK_END);
    void* bytes = size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    close(file);
    if (bytes != MAP_FAILED) bytes_ = {static_cast<const char*>(bytes), static_cast<size_t>(size)};
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() {
    if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  }

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_MAPPED_FILE_H_
