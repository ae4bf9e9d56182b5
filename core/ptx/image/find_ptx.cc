#include "core/ptx/image/find_ptx.h"

#include <elf.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/elf/elf_file.h"
#include "core/ptx/image/cubin.h"
#include "core/ptx/image/fat_binary.h"
#include "core/state/launch/device_code.h"
#include "lz4.h"
#include "zstd.h"

namespace cuvet::ptx {
namespace {

using Sources = absl::StatusOr<std::vector<PtxSource>>;

CodeTarget TargetOf(const FatBinaryEntry& entry) {
  return {entry.architecture, entry.variant, entry.ptx_version};
}

absl::StatusOr<std::string> Unpack(const FatBinaryEntry& entry) {
  // A damaged size must not exhaust the program's memory.
  constexpr uint64_t kMostBytes = 1 << 30;
  constexpr uint64_t kBestRatio = 4096;
  const std::string_view packed = entry.payload;
  if (entry.compression == FatBinaryEntry::kUncompressed) return std::string(packed);
  absl::Status failure = absl::DataLossError("cuvet cannot decompress its code");
  if (packed.size() > kMostBytes ||
      entry.uncompressed_bytes > std::min(kMostBytes, packed.size() * kBestRatio)) {
    return failure;
  }
  std::string bytes(entry.uncompressed_bytes, '\0');
  const size_t unpacked =
      entry.compression == FatBinaryEntry::kZstd
          ? ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size())
          : LZ4_decompress_safe(packed.data(), bytes.data(), static_cast<int>(packed.size()),
                                static_cast<int>(bytes.size()));
  if (unpacked != bytes.size()) return failure;
  return bytes;
}

Sources FromText(std::string_view text, std::string_view options) {
  return std::vector<PtxSource>{{std::string(StringAt(text, 0)), AssemblerOptions::Parse(options)}};
}

Sources FromPtxEntry(const FatBinaryEntry& entry) {
  const absl::StatusOr<std::string> text = Unpack(entry);
  if (!text.ok()) return text.status();
  return FromText(*text, entry.assembler_options);
}

Sources FromCubin(std::string_view cubin) {
  std::vector<PtxSource> sources = PtxInCubin(cubin);
  if (sources.empty())
    return absl::NotFoundError("it was built with neither PTX nor line information");
  return sources;
}

// The driver prefers machine code, and then the latest and most specific architecture.
const FatBinaryEntry* EntryThatRuns(const std::vector<FatBinaryEntry>& entries, int gpu) {
  const auto rank = [](const FatBinaryEntry& entry) {
    return std::tuple(entry.ptx_version == 0, entry.architecture, entry.variant == 'a',
                      entry.variant == 'f');
  };
  const FatBinaryEntry* best = nullptr;
  for (const FatBinaryEntry& entry : entries) {
    if (TargetOf(entry).Suits(gpu) && (best == nullptr || rank(entry) > rank(*best))) best = &entry;
  }
  return best;
}

Sources FromFatBinary(std::string_view image, int gpu) {
  const std::vector<FatBinaryEntry> entries = ReadFatBinary(image);
  const FatBinaryEntry* running = EntryThatRuns(entries, gpu);
  if (running == nullptr) return absl::NotFoundError(absl::StrCat("it has no code for sm_", gpu));
  if (running->ptx_version != 0) return FromPtxEntry(*running);

  const absl::StatusOr<std::string> cubin = Unpack(*running);
  if (!cubin.ok()) return cubin.status();
  const int architecture = PtxArchitectureOf(*cubin);
  const auto origin = std::ranges::find_if(entries, [&](const FatBinaryEntry& entry) {
    return entry.ptx_version != 0 && entry.architecture == architecture &&
           entry.variant == running->variant;
  });
  if (origin != entries.end()) return FromPtxEntry(*origin);
  Sources sources = FromCubin(*cubin);
  const auto other = std::ranges::find_if(entries, &FatBinaryEntry::ptx_version);
  if (sources.ok() || other == entries.end()) return sources;
  return absl::NotFoundError(absl::StrCat("its code for ", TargetOf(*running).Name(),
                                          " was not built from its PTX, which is for ",
                                          TargetOf(*other).Name()));
}

}  // namespace

absl::StatusOr<std::vector<PtxSource>> FindPtx(std::string_view image, int gpu) {
  if (FatBinaryBytes(image) != 0) return FromFatBinary(image, gpu);
  return image.starts_with(ELFMAG) ? FromCubin(image) : FromText(image, "");
}

}  // namespace cuvet::ptx
