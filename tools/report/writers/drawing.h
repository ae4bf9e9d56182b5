#ifndef CUVET_TOOLS_REPORT_WRITERS_DRAWING_H_
#define CUVET_TOOLS_REPORT_WRITERS_DRAWING_H_

#include <span>
#include <string>

#include "tools/report/model.h"

namespace cuvet {

// An HTML figure of the access, or failing that the pointer, against the allocation.
std::string DrawMemory(const LoggedMemory& memory);

// An HTML figure of who holds a device's memory: one bar, and a table of its parts.
std::string DrawUsage(std::span<const MemoryShare> usage);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_DRAWING_H_
