#include "shim/static_runtime/patch/object_file.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace cuvet {

std::span<const Elf64_Phdr> SegmentsOf(const LoadedObject& object) {
  std::span<const Elf64_Phdr> segments;
  VisitObjects([&](const dl_phdr_info& info) {
    if (info.dlpi_addr != object.bias || object.path != info.dlpi_name) return false;
    segments = {info.dlpi_phdr, info.dlpi_phnum};
    return true;
  });
  return segments;
}

ObjectFile::ObjectFile(const LoadedObject& object)
    : bias_(object.bias), segments_(SegmentsOf(object)), file_(object.File()) {
  const std::string_view loaded(reinterpret_cast<const char*>(segments_.data()),
                                segments_.size_bytes());
  if (!loaded.empty() &&
      Slice(file_.bytes(), ReadAs<Elf64_Ehdr>(file_.bytes()).e_phoff).starts_with(loaded)) {
    elf_ = ElfFile::Parse(file_.bytes());
  }
}

std::optional<ObjectFile::Code> ObjectFile::CodeOf(const Elf64_Sym& function) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || segment.p_flags != (PF_R | PF_X)) continue;
    const uint64_t offset = function.st_value - segment.p_vaddr;
    if (offset >= segment.p_filesz || function.st_size > segment.p_filesz - offset) continue;
    return Code{{reinterpret_cast<const char*>(bias_ + function.st_value), function.st_size},
                Slice(file_.bytes(), segment.p_offset + offset, function.st_size)};
  }
  return std::nullopt;
}

bool ObjectFile::Mentions(std::string_view text) const {
  const std::optional<Elf64_Shdr> section = elf_ ? elf_->FindSection(".rodata") : std::nullopt;
  const std::string_view data = section ? elf_->ContentsOf(*section) : file_.bytes();
  return !data.empty() && memmem(data.data(), data.size(), text.data(), text.size()) != nullptr;
}

}  // namespace cuvet
