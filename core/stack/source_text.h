#ifndef CUVET_CORE_STACK_SOURCE_TEXT_H_
#define CUVET_CORE_STACK_SOURCE_TEXT_H_

#include "core/stack/symbolizer.h"

namespace cuvet {

// Reads the frame's line into frame.source, if its file is there. For code that torch.compile
// generated, it reads the names of the operations that the line stands for.
void AddSourceText(SourceFrame& frame);

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_SOURCE_TEXT_H_
