#include "core/ptx/image/cubin.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/base/processor.h"
#include "core/elf/elf_file.h"
#include "core/ptx/image/line_table.h"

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

}  // namespace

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

}  // namespace cuvet::ptx
