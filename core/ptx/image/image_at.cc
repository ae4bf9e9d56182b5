#include "core/ptx/image/image_at.h"

#include <algorithm>
#include <cstring>

#include "core/base/host_memory.h"
#include "core/elf/elf_file.h"
#include "core/ptx/image/fat_binary.h"

namespace cuvet::ptx {
namespace {

// From fatbinary_section.h.
struct FatBinaryWrapper {
  static constexpr uint32_t kMagic = 0x466243b1;

  uint32_t magic;
  uint32_t version;
  Address data;
};

// As much of the range as can be read.
std::string_view ReadablePart(Address start, size_t bytes) {
  size_t readable = 0;
  while (readable < bytes && IsReadable(start + readable))
    readable += kPageBytes - (start + readable) % kPageBytes;
  return {reinterpret_cast<const char*>(start), std::min(readable, bytes)};
}

std::string_view TextAt(Address start) {
  size_t length = 0;
  while (IsReadable(start + length)) {
    const size_t in_page = kPageBytes - (start + length) % kPageBytes;
    const size_t found = strnlen(reinterpret_cast<const char*>(start + length), in_page);
    length += found;
    if (found < in_page) break;
  }
  return {reinterpret_cast<const char*>(start), length};
}

// The two tables of headers come last in a cubin.
uint64_t CubinBytes(Address start) {
  const auto header = ReadAs<Elf64_Ehdr>(ReadablePart(start, sizeof(Elf64_Ehdr)));
  const uint64_t sections =
      header.e_shnum != 0
          ? header.e_shnum
          : ReadAs<Elf64_Shdr>(ReadablePart(start + header.e_shoff, sizeof(Elf64_Shdr))).sh_size;
  return std::max(header.e_shoff + sections * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

}  // namespace

bool IsNvccWrapper(Address image) {
  return ReadAs<uint32_t>(ReadablePart(image, sizeof(uint32_t))) == FatBinaryWrapper::kMagic;
}

std::string_view ImageAt(Address image) {
  const auto head = [&] { return ReadablePart(image, sizeof(FatBinaryWrapper)); };
  if (IsNvccWrapper(image)) image = ReadAs<FatBinaryWrapper>(head()).data;
  if (const uint64_t bytes = FatBinaryBytes(head())) return ReadablePart(image, bytes);
  return head().starts_with(ELFMAG) ? ReadablePart(image, CubinBytes(image)) : TextAt(image);
}

}  // namespace cuvet::ptx
