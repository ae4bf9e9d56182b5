// Compiles, and exits with 0, only if cuvet's layout agrees with this Python's headers.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define SAME(ours, theirs) _Static_assert((ours) == (theirs), #ours)
#define FIELD(ours, type, field) SAME(cuvet_##ours, offsetof(type, field))
#define IN_BODY(ours, type, field) SAME(ours + sizeof(PyObject), offsetof(type, field))

SAME(cuvet_object_size, sizeof(PyObject));
SAME(cuvet_object_size - sizeof(void*), offsetof(PyObject, ob_type));
SAME(cuvet_ascii_size, sizeof(PyASCIIObject));
SAME(cuvet_compact_size, sizeof(PyCompactUnicodeObject));
SAME(cuvet_compact_size, offsetof(PyUnicodeObject, data));
SAME(kPythonTypeIsReady, Py_TPFLAGS_READY);
IN_BODY(kPythonLength, PyVarObject, ob_size);
IN_BODY(kPythonLength, PyASCIIObject, length);
IN_BODY(kPythonBytesData, PyBytesObject, ob_sval);
IN_BODY(kPythonStrState, PyASCIIObject, state);
IN_BODY(kPythonTypeBasicSize, PyTypeObject, tp_basicsize);
IN_BODY(kPythonTypeDealloc, PyTypeObject, tp_dealloc);
IN_BODY(kPythonTypeFlags, PyTypeObject, tp_flags);
FIELD(code_file, PyCodeObject, co_filename);
FIELD(code_name, PyCodeObject, co_name);
FIELD(code_first_line, PyCodeObject, co_firstlineno);

#if PY_MINOR_VERSION == 9
FIELD(code_line_table, PyCodeObject, co_lnotab);
#else
FIELD(code_line_table, PyCodeObject, co_linetable);
#endif

#if PY_MINOR_VERSION < 11
SAME(cuvet_code_size, sizeof(PyCodeObject));
FIELD(current_frame, PyThreadState, frame);
FIELD(frame_previous, PyFrameObject, f_back);
FIELD(frame_code, PyFrameObject, f_code);
FIELD(frame_instruction, PyFrameObject, f_lasti);
#else
SAME(kPythonOwnedByGenerator, FRAME_OWNED_BY_GENERATOR);
FIELD(code_size, PyCodeObject, co_code_adaptive);
FIELD(code_first_traceable, PyCodeObject, _co_firsttraceable);
FIELD(frame_previous, _PyInterpreterFrame, previous);
FIELD(frame_owner, _PyInterpreterFrame, owner);
#endif

#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
FIELD(thread_cframe, PyThreadState, cframe);
FIELD(current_frame, _PyCFrame, current_frame);
FIELD(frame_code, _PyInterpreterFrame, f_code);
FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#endif

#if PY_MINOR_VERSION == 11
FIELD(frame_is_entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION >= 14
SAME(kPythonOwnedByC, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
SAME(kPythonOwnedByC, FRAME_OWNED_BY_CSTACK);
#endif

#if PY_MINOR_VERSION < 13
FIELD(runtime_finalizing, _PyRuntimeState, _finalizing);
#else
FIELD(runtime_finalizing, _PyRuntimeState, debug_offsets.runtime_state.finalizing);
FIELD(current_frame, PyThreadState, current_frame);
FIELD(frame_code, _PyInterpreterFrame, f_executable);
FIELD(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif

#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
FIELD(frame_bytecode_copy, _PyInterpreterFrame, tlbc_index);
FIELD(code_bytecode_copies, PyCodeObject, co_tlbc);
SAME(sizeof(void*), offsetof(_PyCodeArray, entries));
#endif

int main(void) {
  const PyASCIIObject str = {.state = {.kind = 2, .compact = 1, .ascii = 1}};
  uint32_t bits;
  memcpy(&bits, &str.state, sizeof(bits));
  return bits != (2U | 8 | 16) << cuvet_str_kind_shift;
}
