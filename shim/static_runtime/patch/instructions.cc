// The x86-64 implementation.
#include "shim/static_runtime/patch/instructions.h"

#include <utility>

#include "core/elf/elf_file.h"

namespace cuvet {
namespace {

using namespace std::string_view_literals;

constexpr char kJumpOpcode = '\xe9';
constexpr size_t kJumpBytes = 5;

constexpr int kCannotBeUndone = -1;
constexpr int kLastByte = -2;  // The instruction ends with the amount.

// An instruction pattern: matches code whose first bytes equal `bits` wherever `mask` is set.
struct Form {
  std::string_view bits;
  std::string_view mask;
  size_t length;
  int stack_bytes = kCannotBeUndone;  // How much stack it takes, if it changes nothing else.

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
    {"\xf3\x0f\x1e\xfa", "\xff\xff\xff\xff", 4, 0},  // endbr64
    {"\x50", "\xf8", 1, 8},                          // push, of rax to rdi
    {"\x41\x50", "\xff\xf8", 2, 8},                  // push, of r8 to r15
    {"\x58", "\xf8", 1},                             // pop, of rax to rdi
    {"\x41\x58", "\xff\xf8", 2},                     // pop, of r8 to r15
    {"\x89\xc0", "\xfd\xc0", 2},                     // mov between registers
    {"\x40\x89\xc0", "\xf0\xfd\xc0", 3},             // the same with a REX prefix
    {"\x48\x8d\x46", "\xfb\xff\xc6", 4},             // lea disp8(%rsi or %rdi), to a register
    {"\x48\x8d\x86", "\xfb\xff\xc6", 7},             // the same with disp32
    {"\x48\x83\xec", "\xff\xff\xff", 4, kLastByte},  // sub $imm8, %rsp
    {"\x48\x81\xec", "\xff\xff\xff", 7},             // sub $imm32, %rsp
    {"\x90", "\xff", 1},                             // nop
    {"\x66\x90", "\xff\xff", 2},                     // xchg %ax, %ax
    {"\x0f\x1f\x44\x00"sv, "\xff\xff\xff\xff", 5},   // nopl disp8(%rax, %rax)
};

const Form* FormOf(std::string_view code) {
  const Form* form =
      std::ranges::find_if(kMovable, [&](const Form& known) { return known.Matches(code); });
  return form != std::end(kMovable) ? form : nullptr;
}

// Leaves the first instruction in place if it does no more than take stack. Leaves `end` open.
JumpPlace BehindFirstInstruction(std::string_view function) {
  const Form* form = FormOf(function);
  if (form == nullptr || form->stack_bytes == kCannotBeUndone) return {};
  const int bytes = form->stack_bytes == kLastByte ? function[form->length - 1] : form->stack_bytes;
  return {.offset = form->length, .stack_bytes = bytes};
}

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

std::optional<JumpPlace> PlaceForJump(std::string_view function) {
  for (JumpPlace place : {BehindFirstInstruction(function), JumpPlace()}) {
    while (const Form* form = FormOf(function.substr(place.end))) {
      place.end += form->length;
      if (place.end >= place.offset + kJumpBytes) return place;
    }
    if (place.offset != 0 && JumpTarget(function.substr(place.end))) return place;
  }
  return std::nullopt;
}

bool JumpReaches(Address from, Address to) {
  return std::in_range<int32_t>(Displacement(from, to));
}

std::string EncodeJump(Address from, Address to) {
  return kJumpOpcode + BytesOf(static_cast<int32_t>(Displacement(from, to)));
}

std::string EncodeFarJump(Address to) {
  return std::string("\xff\x25\0\0\0\0"sv) + BytesOf(to);  // jmp *0(%rip)
}

std::optional<Address> JumpTarget(std::string_view code) {
  if (code.size() < kJumpBytes || code.front() != kJumpOpcode) return std::nullopt;
  return reinterpret_cast<Address>(code.data()) + kJumpBytes + ReadAs<int32_t>(code.substr(1));
}

std::optional<Address> PlacedJumpTarget(std::string_view function) {
  return JumpTarget(function.substr(BehindFirstInstruction(function).offset));
}

void ForEachAddressLoad(std::string_view code, Address base,
                        absl::FunctionRef<void(Address at, Address operand)> visit) {
  constexpr Form kLea = {"\x48\x8d\x05", "\xfb\xff\xc7", 7};  // lea disp32(%rip), to a register
  constexpr Form kMovq = {"\xf3\x0f\x7e\x05", "\xff\xff\xff\xc7", 8};  // movq, to an xmm register
  for (const Form& form : {kLea, kMovq}) {
    const size_t opcode = form.bits.size() - 2;
    for (size_t at = 0; (at = code.find(form.bits[opcode], at + opcode)) != code.npos; ++at) {
      at -= opcode;
      if (!form.Matches(code.substr(at))) continue;
      const auto displacement = ReadAs<int32_t>(code.substr(at + form.bits.size()));
      visit(base + at, base + at + form.length + displacement);
    }
  }
}

// The stub uses r11, which is caller-saved and carries no argument.
std::string EncodeStub(int stack_bytes, const void* variable, const void* value, Address target) {
  const auto offset = static_cast<int32_t>(reinterpret_cast<Address>(variable) - ThreadPointer());
  return "\x48\x83\xc4" + BytesOf(static_cast<int8_t>(stack_bytes)) +  // add $stack_bytes, %rsp
         "\x49\xbb" + BytesOf(reinterpret_cast<Address>(value)) +      // mov $value, %r11
         "\x64\x4c\x89\x1c\x25" + BytesOf(offset) +                    // mov %r11, %fs:offset
         EncodeFarJump(target);
}

}  // namespace cuvet
