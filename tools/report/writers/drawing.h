#ifndef CUVET_TOOLS_REPORT_WRITERS_DRAWING_H_
#define CUVET_TOOLS_REPORT_WRITERS_DRAWING_H_

#include <string>

#include "tools/report/model.h"

namespace cuvet {

// An HTML figure of the access, or failing that the pointer, against the allocation.
std::string DrawMemory(const LoggedMemory& memory);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_DRAWING_H_
