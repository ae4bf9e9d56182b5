// Reads names and lines out of CPython's objects, none of which change while a frame runs them.
#ifndef CUVET_CORE_STACK_PYTHON_CODE_H_
#define CUVET_CORE_STACK_PYTHON_CODE_H_

#include <string>

#include "core/base/processor.h"
#include "core/stack/python_layout.h"

namespace cuvet {

// A str as UTF-8. A file name's undecodable bytes come back as they were.
std::string ReadPythonString(const PythonLayout& layout, Address str);

// The line of the instruction `offset` bytes into the bytecode. Zero if it has none.
int ReadPythonLine(const PythonLayout& layout, Address code, int64_t offset);

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_PYTHON_CODE_H_
