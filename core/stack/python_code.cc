#include "core/stack/python_code.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "core/stack/raw_memory.h"
#include "utf8/unchecked.h"

namespace cuvet {
namespace {

constexpr size_t kLongestString = 4096;

using LineTable = std::span<const uint8_t>;

void AppendUtf8(std::string& out, uint32_t point) {
  const bool is_escaped_byte = point >= 0xdc80 && point <= 0xdcff;
  if (is_escaped_byte) {
    out += static_cast<char>(point);
  } else {
    utf8::unchecked::append(point, std::back_inserter(out));
  }
}

// 3.9: pairs of steps, in the bytecode and in lines, to the start of the next line.
int64_t LineFromStarts(LineTable table, int64_t line, int64_t offset) {
  for (size_t i = 0; i + 1 < table.size(); i += 2) {
    offset -= table[i];
    if (offset < 0) break;
    line += static_cast<int8_t>(table[i + 1]);
  }
  return line;
}

// 3.10: pairs of a range's length and its step in lines.
int64_t LineFromRanges(LineTable table, int64_t line, int64_t offset) {
  constexpr int8_t kNoLine = -128;
  for (size_t i = 0; i + 1 < table.size(); i += 2) {
    const auto step = static_cast<int8_t>(table[i + 1]);
    if (step != kNoLine) line += step;
    offset -= table[i];
    if (offset < 0) return step != kNoLine ? line : 0;
  }
  return 0;
}

// Six bits to a byte, lowest first, and the sign in the lowest of all.
int64_t SignedVarint(LineTable bytes) {
  constexpr size_t kLongest = 6;
  int64_t value = 0;
  for (size_t i = 0; i < std::min(bytes.size(), kLongest); ++i) {
    value |= int64_t{bytes[i] & 0x3f} << (6 * i);
    if ((bytes[i] & 0x40) == 0) break;
  }
  return value % 2 != 0 ? -(value / 2) : value / 2;
}

// From 3.11 on: only an entry's first byte has its top bit set, and holds its form and length.
int64_t LineFromLocations(LineTable table, int64_t line, int64_t offset) {
  constexpr int kFirstOneLineForm = 10;
  constexpr int kFirstVarintForm = 13;
  constexpr int kNoLocation = 15;
  for (size_t i = 0; i < table.size(); ++i) {
    if ((table[i] & 0x80) == 0) continue;
    const int form = (table[i] >> 3) & 0xf;
    if (form < kFirstVarintForm) {
      line += std::max(form - kFirstOneLineForm, 0);
    } else if (form != kNoLocation) {
      line += SignedVarint(table.subspan(i + 1));
    }
    offset -= 2 * ((table[i] & 7) + 1);
    if (offset < 0) return form != kNoLocation ? line : 0;
  }
  return 0;
}

}  // namespace

std::string ReadPythonString(const PythonLayout& layout, Address str) {
  const Address body = str + layout.object_size;
  const uint32_t state = Peek<uint32_t>(body + kPythonStrState) >> layout.str_kind_shift;
  const uint32_t width = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  if (width == 0) return "";  // Made by an old API, and not yet converted.
  const size_t length = std::min(Peek<size_t>(body + kPythonLength), kLongestString);
  const Address data = !is_compact ? Peek(str + layout.compact_size)
                                   : str + (is_ascii ? layout.ascii_size : layout.compact_size);
  if (is_ascii) return {reinterpret_cast<const char*>(data), length};
  std::string text;
  for (Address at = data; at < data + length * width; at += width) {
    AppendUtf8(text, width == 1   ? Peek<uint8_t>(at)
                     : width == 2 ? Peek<uint16_t>(at)
                                  : Peek<uint32_t>(at));
  }
  return text;
}

int ReadPythonLine(const PythonLayout& layout, Address code, int64_t offset) {
  const int first = Peek<int>(code + layout.code_first_line);
  if (offset < 0) return first;
  const Address bytes = Peek(code + layout.code_line_table) + layout.object_size;
  const LineTable table(reinterpret_cast<const uint8_t*>(bytes + kPythonBytesData),
                        Peek<size_t>(bytes + kPythonLength));
  const int64_t line = layout.minor == 9    ? LineFromStarts(table, first, offset)
                       : layout.minor == 10 ? LineFromRanges(table, first, offset)
                                            : LineFromLocations(table, first, offset);
  return line > 0 && std::in_range<int>(line) ? static_cast<int>(line) : 0;
}

}  // namespace cuvet
