#ifndef CUVET_CORE_PTX_IMAGE_LINE_TABLE_H_
#define CUVET_CORE_PTX_IMAGE_LINE_TABLE_H_

// Reads a cubin's tables from machine code to lines. They are DWARF 2, with an extension for
// inlined calls.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/elf/elf_file.h"

namespace cuvet::ptx {

struct LineTable {
  struct Row {
    uint64_t address = 0;
    size_t file = 0;  // An index into `files`.
    int64_t line = 0;
    size_t inlined_at = 0;  // The number of an earlier row of the sequence, from 1. Or zero.
  };

  // The rows for one function, in order of address.
  struct Sequence {
    uint32_t section = 0;  // The one that has its code.
    std::vector<Row> rows;
  };

  // The first is empty, and stands for a file that the table does not name.
  std::vector<std::string> files = {""};
  std::vector<Sequence> sequences;
};

// Returns as much as can be read.
LineTable ReadLineTable(const ElfFile& cubin, std::string_view section);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_IMAGE_LINE_TABLE_H_
