#include "core/state/launch/device_code.h"

#include <cstdio>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "core/base/mapped_file.h"
#include "core/elf/elf_file.h"
#include "core/ptx/image/fat_binary.h"
#include "core/ptx/image/image_at.h"

namespace cuvet {
namespace {

constexpr uint16_t kCudaMachine = 190;

// The linker joins fat binaries with zeros between them.
std::vector<CodeImage> ReadFatBinaries(std::string_view bytes) {
  std::vector<CodeImage> images;
  while (const uint64_t size = ptx::FatBinaryBytes(bytes)) {
    CodeImage image;
    for (const ptx::FatBinaryEntry& entry : ptx::ReadFatBinary(bytes))
      image.push_back({entry.architecture, entry.variant, entry.ptx_version});
    if (!image.empty()) images.push_back(std::move(image));
    bytes = Slice(bytes, size);
    bytes = Slice(bytes, bytes.find_first_not_of('\0'));
  }
  return images;
}

std::vector<CodeImage> ReadPtxHead(std::string_view bytes) {
  // The text ends at its NUL. AddressSanitizer would stop a read beyond that.
  bytes = bytes.substr(0, kPageBytes);
  const std::string head(bytes.begin(), std::ranges::find(bytes, '\0'));
  const char* version = std::strstr(head.c_str(), ".version");
  const char* target = std::strstr(head.c_str(), ".target");
  int major = 0;
  int minor = 0;
  CodeTarget code;
  // NOLINTBEGIN(cert-err34-c): a number that is out of range only makes a message wrong.
  if (version == nullptr || target == nullptr ||
      std::sscanf(version, ".version %2d.%1d", &major, &minor) != 2 ||
      std::sscanf(target, ".target sm_%4d%c", &code.architecture, &code.variant) < 1) {
    return {};
  }
  // NOLINTEND(cert-err34-c)
  if (code.variant != 'a' && code.variant != 'f') code.variant = 0;
  code.ptx_version = major * 10 + minor;
  return {{code}};
}

std::vector<CodeImage> ReadImages(std::string_view bytes) {
  if (ptx::FatBinaryBytes(bytes) != 0) return ReadFatBinaries(bytes);
  if (!bytes.starts_with(ELFMAG)) return ReadPtxHead(bytes);
  if (const auto header = ReadAs<Elf64_Ehdr>(bytes); header.e_machine == kCudaMachine) {
    // Version 8 of the cubin format has moved the architecture to the second byte.
    const uint8_t architecture = header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0);
    return {{{architecture}}};
  }
  const std::optional<ElfFile> elf = ElfFile::Parse(bytes);
  const std::optional<Elf64_Shdr> section = elf ? elf->FindSection(".nv_fatbin") : std::nullopt;
  return section ? ReadFatBinaries(elf->ContentsOf(*section)) : std::vector<CodeImage>();
}

}  // namespace

bool CodeTarget::Suits(int gpu) const {
  if (variant == 'a') return gpu == architecture;
  const bool is_same_family = gpu / 10 == architecture / 10;
  return gpu >= architecture && (is_same_family || (is_ptx() && variant == 0));
}

std::string CodeTarget::Name() const {
  return absl::StrCat(is_ptx() ? "compute_" : "sm_", architecture,
                      std::string(variant != 0 ? 1 : 0, variant));
}

std::vector<CodeImage> ImagesAt(Address image) { return ReadImages(ptx::ImageAt(image)); }

std::vector<CodeImage> ImagesInFile(const std::string& path) {
  return ReadImages(MappedFile(path.c_str()).bytes());
}

}  // namespace cuvet
