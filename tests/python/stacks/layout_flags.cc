// Prints cuvet's layout of one build of Python as the macros that layout.c takes.
// Usage: layout_flags MINOR_VERSION OBJECT_SIZE
#include <cstdio>
#include <cstdlib>

#include "core/stack/python_layout.h"

#define PRINT_FIELD(name) std::printf("-Dcuvet_" #name "=%d\n", layout.name)
#define PRINT_CONSTANT(name) std::printf("-D" #name "=%d\n", cuvet::name)

int main(int argc, char** argv) {
  for (const cuvet::PythonLayout& layout : cuvet::kPythonLayouts) {
    if (argc != 3 || layout.minor != std::atoi(argv[1]) ||
        layout.object_size != std::atoi(argv[2])) {
      continue;
    }
    PRINT_FIELD(object_size);
    PRINT_FIELD(runtime_finalizing);
    PRINT_FIELD(thread_cframe);
    PRINT_FIELD(current_frame);
    PRINT_FIELD(frame_previous);
    PRINT_FIELD(frame_code);
    PRINT_FIELD(frame_instruction);
    PRINT_FIELD(frame_owner);
    PRINT_FIELD(frame_is_entry);
    PRINT_FIELD(frame_bytecode_copy);
    PRINT_FIELD(code_size);
    PRINT_FIELD(code_file);
    PRINT_FIELD(code_name);
    PRINT_FIELD(code_first_line);
    PRINT_FIELD(code_line_table);
    PRINT_FIELD(code_first_traceable);
    PRINT_FIELD(code_bytecode_copies);
    PRINT_FIELD(ascii_size);
    PRINT_FIELD(compact_size);
    PRINT_FIELD(str_kind_shift);
    PRINT_CONSTANT(kPythonLength);
    PRINT_CONSTANT(kPythonBytesData);
    PRINT_CONSTANT(kPythonStrState);
    PRINT_CONSTANT(kPythonTypeBasicSize);
    PRINT_CONSTANT(kPythonTypeDealloc);
    PRINT_CONSTANT(kPythonTypeFlags);
    PRINT_CONSTANT(kPythonTypeIsReady);
    PRINT_CONSTANT(kPythonOwnedByGenerator);
    PRINT_CONSTANT(kPythonOwnedByC);
    return 0;
  }
  return 1;
}
