#include "core/stack/python_stack.h"

#include <optional>

#include "core/stack/python_code.h"

namespace cuvet {
namespace {

constexpr int64_t kCodeUnitBytes = 2;

Address BytecodeOf(const PythonLayout& layout, Address frame, Address code) {
  const int copy =
      layout.frame_bytecode_copy != 0 ? Peek<int>(frame + layout.frame_bytecode_copy) : 0;
  if (copy == 0) return code + layout.code_size;
  // Another thread may replace the array, a size and then pointers, with a longer one.
  while (true) {
    const Address copies = Peek(code + layout.code_bytecode_copies);
    const Address bytecode = Peek(copies + (1 + copy) * sizeof(Address));
    if (Peek(code + layout.code_bytecode_copies) == copies) return bytecode;
  }
}

// The frame's bytecode offset in bytes. Empty if it has not begun: tracebacks omit it too.
std::optional<int64_t> InstructionOf(const PythonLayout& layout, Address frame, Address code) {
  const Address place = frame + layout.frame_instruction;
  if (layout.minor < 11) return Peek<int>(place) * (layout.minor == 9 ? 1 : kCodeUnitBytes);
  const auto offset = static_cast<int64_t>(Peek(place) - BytecodeOf(layout, frame, code));
  const bool has_begun = Peek<uint8_t>(frame + layout.frame_owner) == kPythonOwnedByGenerator ||
                         offset >= Peek<int>(code + layout.code_first_traceable) * kCodeUnitBytes;
  return has_begun ? std::optional(offset) : std::nullopt;
}

bool IsMark(const PythonLayout& layout, Address frame) {
  return layout.minor >= 12 && Peek<uint8_t>(frame + layout.frame_owner) >= kPythonOwnedByC;
}

bool EndsEvaluation(const PythonLayout& layout, Address frame) {
  if (layout.minor == 11) return Peek<uint8_t>(frame + layout.frame_is_entry) != 0;
  return layout.minor < 11 || IsMark(layout, frame);
}

}  // namespace

Address PythonStack::CodeOf(Address frame) const {
  constexpr Address kTagBits = 3;  // From 3.14 on, these bits hold reference-count flags.
  return Peek(frame + python_->layout.frame_code) & ~kTagBits;
}

bool PythonStack::MayHaveNewCodeSince(uint32_t time) const {
  bool is_new = false;
  ForEachFrame([&](Address frame) {
    is_new |= PythonCodeWatch::MayHaveBeenFreedSince(CodeOf(frame), time);
  });
  return is_new;
}

std::vector<PythonFrame> PythonStack::Read() const {
  std::vector<PythonFrame> frames;
  ForEachFrame([&](Address frame) {
    const PythonLayout& layout = python_->layout;
    const Address code = IsMark(layout, frame) ? 0 : CodeOf(frame);
    // An object's type is the last word of its PyObject.
    if (code != 0 && Peek(code + layout.object_size - sizeof(Address)) == python_->code_type) {
      if (const std::optional<int64_t> offset = InstructionOf(layout, frame, code)) {
        frames.push_back({.line = ReadPythonLine(layout, code, *offset),
                          .function = ReadPythonString(layout, Peek(code + layout.code_name)),
                          .file = ReadPythonString(layout, Peek(code + layout.code_file))});
      }
    }
    if (!frames.empty() && EndsEvaluation(layout, frame)) frames.back().was_called_from_c = true;
  });
  return frames;
}

}  // namespace cuvet
