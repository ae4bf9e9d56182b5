// The x86-64 implementation.
#include "shim/static_runtime/patch/instructions.h"

#include <utility>

#include "core/elf/elf_file.h"

namespace cuvet {
namespace {

using namespace std::string_view_literals;

constexpr char kJumpOpcode = '\xe9';
constexpr size_t kJumpBytes = 5;

// An instruction pattern: matches code whose first bytes equal `bits` wherever `mask` is set.
struct Form {
  std::string_view bits;
  std::string_view mask;
  size_t length;

  bool Matches(std::string_view code) const {
    if (code.size() < length) return false;
    for (size_t i = 0; i < bits.size(); ++i) {
      if ((code[i] & mask[i]) != bits[i]) return false;
    }
    return true;
  }
};

// Instructions that can be moved, since they neither branch nor read the instruction pointer.
constexpr Form kMovable[] = {
    {"\xf3\x0f\x1e\xfa", "\xff\xff\xff\xff", 4},    // endbr64
    {"\x50", "\xf0", 1},                            // push or pop, of rax to rdi
    {"\x41\x50", "\xff\xf0", 2},                    // push or pop, of r8 to r15
    {"\x89\xc0", "\xfd\xc0", 2},                    // mov between registers
    {"\x40\x89\xc0", "\xf0\xfd\xc0", 3},            // the same with a REX prefix
    {"\x48\x8d\x46", "\xfb\xff\xc6", 4},            // lea disp8(%rsi or %rdi), to a register
    {"\x48\x8d\x86", "\xfb\xff\xc6", 7},            // the same with disp32
    {"\x48\x83\xec", "\xff\xff\xff", 4},            // sub $imm8, %rsp
    {"\x48\x81\xec", "\xff\xff\xff", 7},            // sub $imm32, %rsp
    {"\x90", "\xff", 1},                            // nop
    {"\x66\x90", "\xff\xff", 2},                    // xchg %ax, %ax
    {"\x0f\x1f\x44\x00"sv, "\xff\xff\xff\xff", 5},  // nopl disp8(%rax, %rax)
};

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

intptr_t Displacement(Address from, Address to) {
  return static_cast<intptr_t>(to - (from + kJumpBytes));
}

Address ThreadPointer() {
  Address pointer = 0;
  asm("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}

}  // namespace

std::optional<size_t> DisplacedBytes(std::string_view function) {
  size_t length = 0;
  while (length < kJumpBytes) {
    const Form* form = std::ranges::find_if(
        kMovable, [&](const Form& known) { return known.Matches(function.substr(length)); });
    if (form == std::end(kMovable)) return std::nullopt;
    length += form->length;
  }
  return length;
}

bool JumpReaches(Address from, Address to) {
  return std::in_range<int32_t>(Displacement(from, to));
}

std::string EncodeJump(Address from, Address to) {
  return kJumpOpcode + BytesOf(static_cast<int32_t>(Displacement(from, to)));
}

std::optional<Address> JumpTarget(std::string_view code) {
  if (code.size() < kJumpBytes || code.front() != kJumpOpcode) return std::nullopt;
  return reinterpret_cast<Address>(code.data()) + kJumpBytes + ReadAs<int32_t>(code.substr(1));
}

// The stub uses r11, which is caller-saved and carries no argument.
std::string EncodeStub(const void* variable, const void* value, Address target) {
  const auto offset = static_cast<int32_t>(reinterpret_cast<Address>(variable) - ThreadPointer());
  return "\x49\xbb" + BytesOf(reinterpret_cast<Address>(value)) +  // mov $value, %r11
         "\x64\x4c\x89\x1c\x25" + BytesOf(offset) +                // mov %r11, %fs:offset
         "\x49\xbb" + BytesOf(target) +                            // mov $target, %r11
         "\x41\xff\xe3";                                           // jmp *%r11
}

}  // namespace cuvet
