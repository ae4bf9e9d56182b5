#include "core/ptx/image/line_table.h"

#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"

namespace cuvet::ptx {
namespace {

// Gives zeros once the bytes are used up.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool AtEnd() const { return rest_.empty(); }
  const char* position() const { return rest_.data(); }

  std::string_view Take(uint64_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <typename T>
  T Read() {
    return ReadAs<T>(Take(sizeof(T)));
  }

  std::string_view ReadString() { return StringAt(Take(StringAt(rest_, 0).size() + 1), 0); }

  uint64_t ReadLeb128(bool is_signed = false) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Read<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte >= 0x80) continue;
      if (is_signed && byte >= 0x40) value |= ~uint64_t{0x7f} << shift;
      break;
    }
    return value;
  }

 private:
  std::string_view rest_;
};

struct CodePlace {
  uint32_t section = 0;
  uint64_t address = 0;
};

// What the addresses in a section refer to, by their offset in it.
std::map<uint64_t, CodePlace> RelocationsOf(const ElfFile& cubin, std::string_view section) {
  std::map<uint64_t, CodePlace> places;
  for (const auto& [prefix, entry_bytes] :
       {std::pair(".rel", sizeof(Elf64_Rel)), std::pair(".rela", sizeof(Elf64_Rela))}) {
    const std::optional<Elf64_Shdr> header = cubin.FindSection(absl::StrCat(prefix, section));
    if (!header) continue;
    const std::string_view symbols = cubin.ContentsOf(cubin.Section(header->sh_link));
    for (ByteReader in(cubin.ContentsOf(*header)); !in.AtEnd();) {
      const auto relocation = ReadAs<Elf64_Rela>(in.Take(entry_bytes));
      const auto symbol =
          ReadAs<Elf64_Sym>(Slice(symbols, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym)));
      places[relocation.r_offset] = {symbol.st_shndx, symbol.st_value + relocation.r_addend};
    }
  }
  return places;
}

// Reads the part of the table that one translation unit has given.
class UnitReader {
 public:
  UnitReader(std::string_view section, const std::map<uint64_t, CodePlace>& relocations,
             LineTable& table)
      : section_start_(section.data()), relocations_(relocations), table_(table) {}

  void Read(ByteReader in) {
    if (const auto version = in.Read<uint16_t>(); version != 2 && version != 3) return;
    ReadHeader(ByteReader(in.Take(in.Read<uint32_t>())));
    while (line_range_ != 0 && !in.AtEnd()) Step(in);
  }

 private:
  enum Opcode : uint8_t {
    kExtended = 0,
    kCopy = 1,
    kAdvanceAddress = 2,
    kAdvanceLine = 3,
    kSetFile = 4,
    kAdvanceAddressByConstant = 8,
    kAdvanceAddressByWord = 9,
  };
  enum ExtendedOpcode : uint8_t { kEndSequence = 1, kSetAddress = 2, kSetInlinedAt = 0x90 };

  struct State {
    uint64_t address = 0;
    uint64_t file = 1;
    uint64_t line = 1;
    uint64_t inlined_at = 0;
    LineTable::Sequence sequence;
  };

  void ReadHeader(ByteReader in) {
    address_unit_ = in.Read<uint8_t>();
    in.Read<uint8_t>();              // Whether rows are statements.
    line_base_ = in.Read<int8_t>();  // NOLINT(bugprone-signed-char-misuse): it is a number.
    line_range_ = in.Read<uint8_t>();
    first_special_opcode_ = in.Read<uint8_t>();
    argument_counts_ = in.Take(first_special_opcode_ - 1);
    std::vector<std::string_view> folders = {""};
    for (std::string_view folder; !(folder = in.ReadString()).empty();) folders.push_back(folder);
    files_before_ = table_.files.size() - 1;
    for (std::string_view name; !(name = in.ReadString()).empty();) {
      const uint64_t folder = in.ReadLeb128();
      in.ReadLeb128();  // The file's time and size.
      in.ReadLeb128();
      const bool has_folder = folder != 0 && folder < folders.size() && !name.starts_with('/');
      table_.files.push_back(has_folder ? absl::StrCat(folders[folder], "/", name)
                                        : std::string(name));
    }
  }

  void Step(ByteReader& in) {
    const auto opcode = in.Read<uint8_t>();
    if (opcode >= first_special_opcode_) {
      AdvanceAddressAs(opcode);
      state_.line += line_base_ + (opcode - first_special_opcode_) % line_range_;
      return AddRow();
    }
    switch (opcode) {
      case kExtended:
        return StepExtended(ByteReader(in.Take(in.ReadLeb128())));
      case kCopy:
        return AddRow();
      case kAdvanceAddress:
        state_.address += in.ReadLeb128() * address_unit_;
        return;
      case kAdvanceLine:
        state_.line += in.ReadLeb128(/*is_signed=*/true);
        return;
      case kSetFile:
        state_.file = in.ReadLeb128();
        return;
      case kAdvanceAddressByConstant:
        return AdvanceAddressAs(UINT8_MAX);
      case kAdvanceAddressByWord:
        state_.address += in.Read<uint16_t>();
        return;
      default:
        for (auto left = ReadAs<uint8_t>(Slice(argument_counts_, opcode - 1)); left > 0; --left)
          in.ReadLeb128();
    }
  }

  void StepExtended(ByteReader in) {
    const auto opcode = in.Read<uint8_t>();
    if (opcode == kEndSequence) {
      table_.sequences.push_back(std::exchange(state_, {}).sequence);
    } else if (opcode == kSetInlinedAt) {
      state_.inlined_at = in.ReadLeb128();
    } else if (opcode == kSetAddress) {
      const auto relocation = relocations_.find(in.position() - section_start_);
      const CodePlace place = relocation != relocations_.end() ? relocation->second : CodePlace();
      state_.sequence.section = place.section;
      state_.address = place.address + in.Read<uint64_t>();
    }
  }

  void AdvanceAddressAs(int special_opcode) {
    state_.address += (special_opcode - first_special_opcode_) / line_range_ * address_unit_;
  }

  void AddRow() {
    std::vector<LineTable::Row>& rows = state_.sequence.rows;
    const bool has_file = state_.file != 0 && state_.file < table_.files.size() - files_before_;
    if (!rows.empty() && state_.address < rows.back().address) return;
    rows.push_back({.address = state_.address,
                    .file = has_file ? files_before_ + state_.file : 0,
                    .line = static_cast<int64_t>(state_.line),
                    .inlined_at = state_.inlined_at <= rows.size() ? state_.inlined_at : 0});
  }

  const char* const section_start_;
  const std::map<uint64_t, CodePlace>& relocations_;
  LineTable& table_;
  size_t files_before_ = 0;
  int address_unit_ = 0;
  int line_base_ = 0;
  int line_range_ = 0;
  int first_special_opcode_ = 0;
  std::string_view argument_counts_;
  State state_;
};

}  // namespace

LineTable ReadLineTable(const ElfFile& cubin, std::string_view section) {
  LineTable table;
  const std::string_view bytes =
      cubin.ContentsOf(cubin.FindSection(section).value_or(Elf64_Shdr()));
  const std::map<uint64_t, CodePlace> relocations = RelocationsOf(cubin, section);
  for (ByteReader in(bytes); !in.AtEnd();)
    UnitReader(bytes, relocations, table).Read(ByteReader(in.Take(in.Read<uint32_t>())));
  return table;
}

}  // namespace cuvet::ptx
