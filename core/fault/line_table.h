#ifndef CUVET_CORE_FAULT_LINE_TABLE_H_
#define CUVET_CORE_FAULT_LINE_TABLE_H_

#include <vector>

#include "core/elf/elf_file.h"
#include "core/stack/symbolizer.h"

namespace cuvet {

// The source lines of an address in a module of device code, innermost first. Each but the last is
// of an inlined function, and has its name. Empty if the module has no line information.
std::vector<SourceFrame> LinesAt(const ElfFile& module, uint64_t address);

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_LINE_TABLE_H_
