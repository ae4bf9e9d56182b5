// The byte offsets and sizes needed to read a stack in each build of CPython. tests/python/stacks
// checks every number against that build's headers.
#ifndef CUVET_CORE_STACK_PYTHON_LAYOUT_H_
#define CUVET_CORE_STACK_PYTHON_LAYOUT_H_

#include <cstdint>

namespace cuvet {

// Zero stands for a field that the version lacks, unless the field is the first of its struct.
struct PythonLayout {
  uint8_t minor;
  uint8_t object_size;  // Of PyObject, which is larger without the GIL.

  // _PyRuntimeState. From 3.13 on, this locates the debug offset that holds the field's offset.
  uint8_t runtime_finalizing;

  uint8_t thread_cframe;  // 3.11 and 3.12 reach the current frame through a _PyCFrame.
  uint8_t current_frame;

  // PyFrameObject, or from 3.11 on _PyInterpreterFrame.
  uint8_t frame_previous;
  uint8_t frame_code;
  uint8_t frame_instruction;  // An int, or from 3.11 on a pointer.
  uint8_t frame_owner;
  uint8_t frame_is_entry;
  uint8_t frame_bytecode_copy;  // From 3.14 on, without the GIL, threads have their own bytecode.

  // PyCodeObject.
  uint8_t code_size;  // From 3.11 on, the bytecode follows.
  uint8_t code_file;
  uint8_t code_name;
  uint8_t code_first_line;
  uint8_t code_line_table;
  uint8_t code_first_traceable;
  uint8_t code_bytecode_copies;

  uint8_t ascii_size;      // Of PyASCIIObject.
  uint8_t compact_size;    // Of PyCompactUnicodeObject.
  uint8_t str_kind_shift;  // In the bits of its state.
};

// clang-format off
inline constexpr PythonLayout kPythonLayouts[] = {
    // build  runtime  thread   frame                      code                                str
    {9,  16,  16,      0,  24,  24, 32, 104, 0,  0,  0,    176, 104, 112, 40, 120, 0,   0,     48, 72, 2},
    {10, 16,  16,      0,  24,  24, 32, 96,  0,  0,  0,    176, 104, 112, 40, 120, 0,   0,     48, 72, 2},
    {11, 16,  24,      56, 8,   48, 32, 56,  69, 68, 0,    184, 112, 120, 72, 136, 168, 0,     48, 72, 2},
    {12, 16,  24,      56, 0,   8,  0,  56,  70, 0,  0,    192, 112, 120, 68, 136, 176, 0,     40, 56, 2},
    {13, 16,  32,      0,  72,  8,  0,  56,  70, 0,  0,    200, 112, 120, 68, 136, 184, 0,     40, 56, 2},
    {13, 32,  32,      0,  72,  8,  0,  56,  70, 0,  0,    216, 128, 136, 84, 152, 200, 0,     56, 72, 2},
    {14, 16,  32,      0,  72,  8,  0,  56,  74, 0,  0,    208, 112, 120, 68, 136, 192, 0,     40, 56, 2},
    {14, 32,  32,      0,  72,  8,  0,  56,  78, 0,  72,   232, 128, 136, 84, 152, 208, 224,   56, 72, 8},
    {15, 16,  32,      0,  72,  8,  0,  56,  74, 0,  0,    208, 112, 120, 68, 136, 192, 0,     40, 56, 2},
    {15, 32,  32,      0,  72,  8,  0,  56,  78, 0,  72,   232, 128, 136, 84, 152, 208, 224,   56, 72, 8},
};
// clang-format on

// The same in every build, counted from the end of the PyObject.
inline constexpr int kPythonLength = 0;  // Of a str, of bytes, or of bytecode in its units.
inline constexpr int kPythonBytesData = 16;
inline constexpr int kPythonStrState = 16;
inline constexpr int kPythonTypeBasicSize = 16;
inline constexpr int kPythonTypeDealloc = 32;
inline constexpr int kPythonTypeFlags = 152;

inline constexpr int kPythonTypeIsReady = 1 << 12;
inline constexpr int kPythonOwnedByGenerator = 1;
inline constexpr int kPythonOwnedByC = 3;  // Or greater. Such a frame marks an entry from C.

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_PYTHON_LAYOUT_H_
