// DWARF's line programs of versions 2 to 4, with NVIDIA's extension for inlining, which the
// libraries for DWARF that can be linked statically do not read.
#include "core/fault/line_table.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

enum LineOpcode : uint8_t {
  kExtended = 0,
  kCopyRow = 1,
  kAdvancePc = 2,
  kAdvanceLine = 3,
  kSetFile = 4,
  kConstAddPc = 8,
  kFixedAdvancePc = 9,
};
enum ExtendedOpcode : uint8_t {
  kEndSequence = 1,
  kSetAddress = 2,
  kInlinedCall = 0x90,
  kSetFunctionName = 0x91,
};

// Yields zeros past the end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  std::string_view Take(uint64_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <typename T>
  T Fixed() {
    return ReadAs<T>(Take(sizeof(T)));
  }
  std::string_view String() { return StringAt(Take(StringAt(rest_, 0).size() + 1), 0); }
  uint64_t Leb128(bool is_signed = false) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      const bool is_negative = is_signed && (byte & 0x40) != 0 && shift + 7 < 64;
      return is_negative ? value | ~uint64_t{0} << (shift + 7) : value;
    }
    return value;
  }

 private:
  std::string_view rest_;
};

struct LineRow {
  uint64_t address = 0;
  uint64_t file = 1;
  uint64_t line = 1;
  uint64_t caller = 0;  // The row of the sequence, from 1, at which this one was inlined.
  uint64_t name = 0;
};

class LineProgram {
 public:
  LineProgram(std::string_view unit, std::string_view strings) : program_(unit) {
    const auto version = program_.Fixed<uint16_t>();
    Cursor header(program_.Take(program_.Fixed<uint32_t>()));
    instruction_bytes_ = header.Fixed<uint8_t>();
    header.Take(version >= 4 ? 2 : 1);
    line_base_ = static_cast<uint64_t>(int64_t{header.Fixed<int8_t>()});
    line_range_ = header.Fixed<uint8_t>();
    opcode_base_ = header.Fixed<uint8_t>();
    if (version < 2 || version > 4 || line_range_ == 0 || opcode_base_ == 0) {
      program_ = Cursor({});
      return;
    }
    operand_counts_ = header.Take(opcode_base_ - 1);
    ReadFiles(header);
    names_ = Slice(strings, header.Fixed<uint32_t>());
  }

  std::vector<SourceFrame> Find(uint64_t address) {
    while (!program_.done()) {
      const std::vector<LineRow> rows = NextSequence();
      for (size_t i = 1; i < rows.size(); ++i) {
        if (rows[i - 1].address <= address && address < rows[i].address) return FramesOf(rows, i);
      }
    }
    return {};
  }

 private:
  void ReadFiles(Cursor& header) {
    std::vector<std::string_view> folders = {{}};
    for (auto folder = header.String(); !folder.empty(); folder = header.String()) {
      folders.push_back(folder);
    }
    for (auto name = header.String(); !name.empty(); name = header.String()) {
      const uint64_t folder = header.Leb128();
      header.Leb128();  // Its time...
      header.Leb128();  // ...and size.
      const bool is_whole = folder == 0 || folder >= folders.size() || name.starts_with('/');
      files_.push_back(is_whole ? std::string(name) : absl::StrCat(folders[folder], "/", name));
    }
  }

  // The last row marks the end.
  std::vector<LineRow> NextSequence() {
    std::vector<LineRow> rows;
    LineRow row;
    while (!program_.done()) {
      const auto opcode = program_.Fixed<uint8_t>();
      if (opcode >= opcode_base_) {
        row.address += StepOf(opcode);
        row.line += line_base_ + (opcode - opcode_base_) % line_range_;
        rows.push_back(row);
      } else if (opcode == kCopyRow) {
        rows.push_back(row);
      } else if (opcode != kExtended) {
        RunStandard(opcode, row);
      } else if (RunExtended(row) == kEndSequence) {
        rows.push_back(row);
        break;
      }
    }
    return rows;
  }

  uint64_t StepOf(uint8_t opcode) const {
    return (opcode - opcode_base_) / line_range_ * instruction_bytes_;
  }

  void RunStandard(uint8_t opcode, LineRow& row) {
    switch (opcode) {
      case kAdvancePc:
        row.address += program_.Leb128() * instruction_bytes_;
        break;
      case kAdvanceLine:
        row.line += program_.Leb128(/*is_signed=*/true);
        break;
      case kSetFile:
        row.file = program_.Leb128();
        break;
      case kConstAddPc:
        row.address += StepOf(UINT8_MAX);
        break;
      case kFixedAdvancePc:
        row.address += program_.Fixed<uint16_t>();
        break;
      default:
        for (auto count = ReadAs<uint8_t>(Slice(operand_counts_, opcode - 1)); count > 0; --count) {
          program_.Leb128();
        }
    }
  }

  uint8_t RunExtended(LineRow& row) {
    Cursor operands(program_.Take(program_.Leb128()));
    const auto opcode = operands.Fixed<uint8_t>();
    if (opcode == kSetAddress) row.address = operands.Fixed<uint64_t>();
    if (opcode == kInlinedCall) row.caller = operands.Leb128();
    if (opcode == kInlinedCall || opcode == kSetFunctionName) row.name = operands.Leb128();
    return opcode;
  }

  std::vector<SourceFrame> FramesOf(const std::vector<LineRow>& rows, size_t number) const {
    std::vector<SourceFrame> frames;
    while (number != 0) {
      const LineRow& row = rows[number - 1];
      SourceFrame& frame = frames.emplace_back();
      if (row.file - 1 < files_.size()) frame.file = files_[row.file - 1];
      frame.line = static_cast<int>(row.line);
      number = row.caller < number ? row.caller : 0;
      if (number != 0) {
        frame.function = FunctionName(Demangle(std::string(StringAt(names_, row.name)).c_str()));
      }
    }
    return frames;
  }

  Cursor program_;
  uint64_t instruction_bytes_ = 0;
  uint64_t line_base_ = 0;
  uint64_t line_range_ = 0;
  uint64_t opcode_base_ = 0;
  std::string_view operand_counts_;
  std::string_view names_;
  std::vector<std::string> files_;
};

}  // namespace

std::vector<SourceFrame> LinesAt(const ElfFile& module, uint64_t address) {
  const auto contents = [&](std::string_view name) {
    return module.ContentsOf(module.FindSection(name).value_or(Elf64_Shdr{}));
  };
  const std::string_view strings = contents(".debug_str");
  for (Cursor units(contents(".debug_line")); !units.done();) {
    LineProgram program(units.Take(units.Fixed<uint32_t>()), strings);
    if (std::vector<SourceFrame> frames = program.Find(address); !frames.empty()) return frames;
  }
  return {};
}

}  // namespace cuvet
