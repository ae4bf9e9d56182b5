#include "core/ptx/image/find_ptx.h"

#include <elf.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/processor.h"
#include "core/elf/elf_file.h"
#include "core/ptx/image/fat_binary.h"
#include "core/ptx/image/line_table.h"
#include "core/state/launch/device_code.h"
#include "lz4.h"
#include "zstd.h"

namespace cuvet::ptx {
namespace {

constexpr std::string_view kPtxSection = ".nv_debug_ptx_txt";

// The descriptions of the notes in a section.
std::vector<std::string_view> NotesIn(const ElfFile& cubin, std::string_view section) {
  const auto padded = [](uint64_t bytes) { return RoundUpTo(4, bytes); };
  std::vector<std::string_view> notes;
  std::string_view rest = cubin.ContentsOf(cubin.FindSection(section).value_or(Elf64_Shdr()));
  while (rest.size() >= sizeof(Elf64_Nhdr)) {
    const auto header = ReadAs<Elf64_Nhdr>(rest);
    rest = Slice(rest, sizeof(header) + padded(header.n_namesz));
    notes.push_back(Slice(rest, 0, header.n_descsz));
    rest = Slice(rest, padded(header.n_descsz));
  }
  return notes;
}

// A linked cubin has a note for each run of ptxas, but does not say which PTX it is about.
AssemblerOptions OptionsOf(const ElfFile& cubin) {
  // Offsets of the strings that follow it.
  struct ToolNote {
    uint32_t version;
    uint32_t output_name;
    uint32_t tool_name;
    uint32_t tool_version;
    uint32_t tool_branch;
    uint32_t options;
  };
  std::optional<AssemblerOptions> agreed;
  for (const std::string_view note : NotesIn(cubin, ".note.nv.tkinfo")) {
    const auto offsets = ReadAs<ToolNote>(note);
    const std::string_view strings = Slice(note, sizeof(offsets));
    if (StringAt(strings, offsets.tool_name) != "ptxas") continue;
    const AssemblerOptions options = AssemblerOptions::Parse(StringAt(strings, offsets.options));
    if (agreed.value_or(options) != options) return {};
    agreed = options;
  }
  return agreed.value_or(AssemblerOptions());
}

SourceLines LinesAt(const LineTable& table, const LineTable::Sequence& sequence, uint64_t address) {
  const std::vector<LineTable::Row>& rows = sequence.rows;
  SourceLines lines;
  for (size_t number =
           std::ranges::upper_bound(rows, address, {}, &LineTable::Row::address) - rows.begin();
       number != 0; number = rows[number - 1].inlined_at) {
    const LineTable::Row& row = rows[number - 1];
    if (row.file != 0 && row.line > 0) lines.push_back({table.files[row.file], row.line});
  }
  return lines;
}

// A cubin with line information keeps the PTX of each translation unit that was linked into it.
std::vector<PtxSource> PtxInCubin(std::string_view bytes) {
  const std::optional<ElfFile> cubin = ElfFile::Parse(bytes);
  if (!cubin) return {};
  // One table leads from machine code to lines of PTX, and the other to lines of source.
  const LineTable to_ptx = ReadLineTable(*cubin, ".nv_debug_line_sass");
  const LineTable to_source = ReadLineTable(*cubin, ".debug_line");

  // In a linked cubin, the first table's files are the sections that have the PTX.
  std::map<std::string_view, PtxSource> sources;
  const auto section_of = [&](const std::string& file) {
    return file.starts_with(kPtxSection) ? std::string_view(file) : kPtxSection;
  };
  for (const std::string& file : to_ptx.files) {
    const std::optional<Elf64_Shdr> section = cubin->FindSection(section_of(file));
    if (!section) continue;
    PtxSource& source = sources[section_of(file)];
    source.text = cubin->ContentsOf(*section);
    std::ranges::replace(source.text, '\0', '\n');
    source.options = OptionsOf(*cubin);
  }

  std::map<std::pair<uint32_t, uint64_t>, const LineTable::Sequence*> by_start;
  for (const LineTable::Sequence& sequence : to_source.sequences) {
    if (!sequence.rows.empty()) by_start[{sequence.section, sequence.rows[0].address}] = &sequence;
  }
  for (const LineTable::Sequence& sequence : to_ptx.sequences) {
    for (const LineTable::Row& row : sequence.rows) {
      const auto source = sources.find(section_of(to_ptx.files[row.file]));
      const auto next = by_start.upper_bound({sequence.section, row.address});
      if (source == sources.end() || next == by_start.begin()) continue;
      const LineTable::Sequence& function = *std::prev(next)->second;
      if (function.section != sequence.section) continue;
      source->second.source_lines[static_cast<int>(row.line)] =
          LinesAt(to_source, function, row.address);
    }
  }
  std::vector<PtxSource> result;
  result.reserve(sources.size());
  for (auto& [section, source] : sources) result.push_back(std::move(source));
  return result;
}

// 80 if the cubin was assembled from PTX for compute_80. Zero if it does not say.
int PtxArchitectureOf(std::string_view bytes) {
  const std::optional<ElfFile> cubin = ElfFile::Parse(bytes);
  if (!cubin) return 0;
  // Version 8 of the format has moved it from the flags to a note, which CUDA 13 has renamed.
  const auto header = ReadAs<Elf64_Ehdr>(bytes);
  if (header.e_ident[EI_ABIVERSION] < 8) return static_cast<uint8_t>(header.e_flags >> 16);
  for (const std::string_view section : {".note.nv.cuinfo", ".note.nv.cuver"}) {
    const std::vector<std::string_view> notes = NotesIn(*cubin, section);
    if (!notes.empty()) return ReadAs<uint16_t>(Slice(notes[0], sizeof(uint16_t)));
  }
  return 0;
}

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
