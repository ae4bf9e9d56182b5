#include "core/state/launch/device_code.h"

#include <cstdio>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "core/base/host_memory.h"
#include "core/base/mapped_file.h"
#include "core/elf/elf_file.h"

namespace cuvet {
namespace {

// What nvcc registers with the runtime, from fatbinary_section.h.
struct FatBinaryWrapper {
  static constexpr uint32_t kMagic = 0x466243b1;

  uint32_t magic;
  uint32_t version;
  Address data;
};

// These two are not documented. Each is followed by `payload_bytes`.
struct FatBinaryHeader {
  static constexpr uint32_t kMagic = 0xba55ed50;

  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t payload_bytes;
};
struct FatBinaryEntry {
  static constexpr uint16_t kPtx = 1;
  static constexpr uint16_t kMachineCode = 2;
  static constexpr uint64_t kVariantA = 1 << 20;
  static constexpr uint64_t kVariantF = 1 << 21;

  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t payload_bytes;
  uint64_t unused;
  uint16_t minor;
  uint16_t major;
  uint32_t architecture;
  uint64_t name;
  uint64_t flags;
};

constexpr uint16_t kCudaMachine = 190;

CodeImage ReadEntries(std::string_view bytes) {
  CodeImage image;
  while (bytes.size() >= sizeof(FatBinaryEntry)) {
    const auto entry = ReadAs<FatBinaryEntry>(bytes);
    if (entry.header_bytes < sizeof(entry)) break;
    bytes = Slice(Slice(bytes, entry.header_bytes), entry.payload_bytes);
    if (entry.kind != FatBinaryEntry::kPtx && entry.kind != FatBinaryEntry::kMachineCode) continue;
    image.push_back({static_cast<int>(entry.architecture),
                     (entry.flags & FatBinaryEntry::kVariantA) != 0   ? 'a'
                     : (entry.flags & FatBinaryEntry::kVariantF) != 0 ? 'f'
                                                                      : '\0',
                     entry.kind == FatBinaryEntry::kPtx ? entry.major * 10 + entry.minor : 0});
  }
  return image;
}

// The linker joins fat binaries with zeros between them.
std::vector<CodeImage> ReadFatBinaries(std::string_view bytes) {
  std::vector<CodeImage> images;
  for (FatBinaryHeader header;
       (header = ReadAs<FatBinaryHeader>(bytes)).magic == FatBinaryHeader::kMagic &&
       header.header_bytes >= sizeof(header);) {
    bytes = Slice(bytes, header.header_bytes);
    if (CodeImage image = ReadEntries(Slice(bytes, 0, header.payload_bytes)); !image.empty())
      images.push_back(std::move(image));
    bytes = Slice(bytes, header.payload_bytes);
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
  if (ReadAs<uint32_t>(bytes) == FatBinaryHeader::kMagic) return ReadFatBinaries(bytes);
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

// As much of the range as can be read.
std::string_view ReadablePart(Address start, size_t bytes) {
  size_t readable = 0;
  while (readable < bytes && IsReadable(start + readable))
    readable += kPageBytes - (start + readable) % kPageBytes;
  return {reinterpret_cast<const char*>(start), std::min(readable, bytes)};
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

std::vector<CodeImage> ImagesAt(Address image) {
  const auto wrapper = ReadAs<FatBinaryWrapper>(ReadablePart(image, sizeof(FatBinaryWrapper)));
  if (wrapper.magic == FatBinaryWrapper::kMagic) image = wrapper.data;
  const auto header = ReadAs<FatBinaryHeader>(ReadablePart(image, sizeof(FatBinaryHeader)));
  const bool is_fat = header.magic == FatBinaryHeader::kMagic;
  return ReadImages(
      ReadablePart(image, is_fat ? header.header_bytes + header.payload_bytes : kPageBytes));
}

std::vector<CodeImage> ImagesInFile(const std::string& path) {
  return ReadImages(MappedFile(path.c_str()).bytes());
}

}  // namespace cuvet
