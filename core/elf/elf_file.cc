#include "core/elf/elf_file.h"

namespace cuvet {

std::optional<ElfFile> ElfFile::Parse(std::string_view bytes) {
  const auto header = ReadAs<Elf64_Ehdr>(bytes);
  if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shoff == 0) {
    return std::nullopt;
  }
  // A section count or name-table index that overflows 16 bits is stored in section 0 instead.
  const std::string_view headers = Slice(bytes, header.e_shoff);
  const auto first = ReadAs<Elf64_Shdr>(headers);
  const uint64_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
  if (count == 0 || count > headers.size() / sizeof(Elf64_Shdr)) return std::nullopt;
  ElfFile file;
  file.bytes_ = bytes;
  file.headers_ = headers.substr(0, count * sizeof(Elf64_Shdr));
  file.section_names_ = file.ContentsOf(
      file.Section(header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link));
  return file;
}

Elf64_Shdr ElfFile::Section(size_t index) const {
  return ReadAs<Elf64_Shdr>(Slice(headers_, index * sizeof(Elf64_Shdr)));
}

std::optional<Elf64_Shdr> ElfFile::FindSection(std::string_view name) const {
  for (size_t index = 0; index < section_count(); ++index) {
    const Elf64_Shdr section = Section(index);
    if (StringAt(section_names_, section.sh_name) == name) return section;
  }
  return std::nullopt;
}

std::string_view ElfFile::ContentsOf(const Elf64_Shdr& section) const {
  if (section.sh_type == SHT_NOBITS) return {};
  return Slice(bytes_, section.sh_offset, section.sh_size);
}

void ElfFile::ForEachFunction(
    absl::FunctionRef<void(std::string_view name, const Elf64_Sym&)> visit) const {
  for (size_t index = 0; index < section_count(); ++index) {
    const Elf64_Shdr section = Section(index);
    if (section.sh_type != SHT_SYMTAB) continue;
    const std::string_view names = ContentsOf(Section(section.sh_link));
    for (std::string_view rest = ContentsOf(section); rest.size() >= sizeof(Elf64_Sym);
         rest.remove_prefix(sizeof(Elf64_Sym))) {
      const auto symbol = ReadAs<Elf64_Sym>(rest);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
      visit(StringAt(names, symbol.st_name), symbol);
    }
  }
}

std::string_view StringAt(std::string_view table, uint64_t offset) {
  const std::string_view rest = Slice(table, offset);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace cuvet
