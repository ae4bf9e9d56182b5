#include "core/ptx/image/fat_binary.h"

#include "core/elf/elf_file.h"

namespace cuvet::ptx {
namespace {

// None of these is documented. The first two are followed by `payload_bytes`.
struct FileHeader {
  static constexpr uint32_t kMagic = 0xba55ed50;

  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t payload_bytes;
};

struct EntryHeader {
  static constexpr uint16_t kPtx = 1;
  static constexpr uint16_t kCubin = 2;
  static constexpr uint64_t kLz4 = 1 << 13;
  static constexpr uint64_t kZstd = 1 << 15;
  static constexpr uint64_t kVariantA = 1 << 20;
  static constexpr uint64_t kVariantF = 1 << 21;

  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t payload_bytes;
  uint32_t compressed_bytes;
  uint32_t options_offset;  // Of a StringInHeader.
  uint16_t minor;
  uint16_t major;
  uint32_t architecture;
  uint64_t name;
  uint64_t flags;
  uint64_t unused;
  uint64_t uncompressed_bytes;
};

struct StringInHeader {
  uint32_t offset;
  uint32_t bytes;
};

FatBinaryEntry ReadEntry(const EntryHeader& header, std::string_view bytes) {
  const auto has = [&](uint64_t flag) { return (header.flags & flag) != 0; };
  FatBinaryEntry entry = {.architecture = static_cast<int>(header.architecture),
                          .variant = has(EntryHeader::kVariantA)   ? 'a'
                                     : has(EntryHeader::kVariantF) ? 'f'
                                                                   : '\0',
                          .payload = Slice(bytes, header.header_bytes, header.payload_bytes)};
  if (header.kind == EntryHeader::kPtx) {
    entry.ptx_version = header.major * 10 + header.minor;
    const std::string_view head = Slice(bytes, 0, header.header_bytes);
    const auto options = ReadAs<StringInHeader>(Slice(head, header.options_offset));
    if (header.options_offset != 0)
      entry.assembler_options = Slice(head, options.offset, options.bytes);
  }
  if (has(EntryHeader::kLz4 | EntryHeader::kZstd)) {
    entry.compression = has(EntryHeader::kZstd) ? FatBinaryEntry::kZstd : FatBinaryEntry::kLz4;
    entry.payload = Slice(entry.payload, 0, header.compressed_bytes);
    entry.uncompressed_bytes = header.uncompressed_bytes;
  }
  return entry;
}

}  // namespace

uint64_t FatBinaryBytes(std::string_view head) {
  const auto header = ReadAs<FileHeader>(head);
  const bool is_valid = header.magic == FileHeader::kMagic &&
                        header.header_bytes >= sizeof(header) && header.payload_bytes <= INT64_MAX;
  return is_valid ? header.header_bytes + header.payload_bytes : 0;
}

std::vector<FatBinaryEntry> ReadFatBinary(std::string_view bytes) {
  bytes = Slice(Slice(bytes, 0, FatBinaryBytes(bytes)), ReadAs<FileHeader>(bytes).header_bytes);
  std::vector<FatBinaryEntry> entries;
  for (EntryHeader header;
       (header = ReadAs<EntryHeader>(bytes)).header_bytes >= offsetof(EntryHeader, unused);
       bytes = Slice(Slice(bytes, header.header_bytes), header.payload_bytes)) {
    if (header.kind == EntryHeader::kPtx || header.kind == EntryHeader::kCubin)
      entries.push_back(ReadEntry(header, bytes));
  }
  return entries;
}

}  // namespace cuvet::ptx
