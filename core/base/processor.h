// Everything that depends on the processor. This is x86-64.
#ifndef CUVET_CORE_BASE_PROCESSOR_H_
#define CUVET_CORE_BASE_PROCESSOR_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cuvet {

using Address = uintptr_t;

inline constexpr size_t kCacheLineBytes = 64;
inline constexpr size_t kPageBytes = 4096;

constexpr size_t RoundUpTo(size_t unit, size_t bytes) { return (bytes + unit - 1) / unit * unit; }
constexpr Address PageFloor(Address address) { return address - address % kPageBytes; }
constexpr Address PageCeiling(Address address) { return RoundUpTo(kPageBytes, address); }

// Registers as DWARF numbers them.
inline constexpr int kDwarfFramePointer = 6;
inline constexpr int kDwarfStackPointer = 7;
inline constexpr int kDwarfReturnAddress = 16;
inline constexpr int kDwarfRegisterCount = 17;

// The oldest symbol version of glibc, under which every release has dlsym.
inline constexpr char kGlibcBaseVersion[] = "GLIBC_2.2.5";

// The registers from which a stack can be unwound.
struct Frame {
  Address pc = 0;
  Address sp = 0;
  Address fp = 0;
};

// The frame that called the function into which this is inlined.
[[gnu::always_inline]] inline Frame CallerFrame() {
  return {reinterpret_cast<Address>(__builtin_return_address(0)),
          reinterpret_cast<Address>(__builtin_dwarf_cfa()),
          *static_cast<const Address*>(__builtin_frame_address(0))};
}

// For code that runs before the C library can be called.
[[gnu::always_inline]] inline long SystemCall(long number, const void* first, const void* second,
                                              const void* third = nullptr) {
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third)
               : "rcx", "r11", "memory");
  return number;
}

// The code that a signal handler returns to: `mov $SYS_rt_sigreturn, %rax`, and `syscall`.
inline constexpr std::string_view kSignalReturnCode("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9);

// A timestamp-counter value, which orders events across threads without writing shared memory.
using Ticks = uint64_t;
inline Ticks Now() { return __builtin_ia32_rdtsc(); }

// For each round of a loop that waits for another thread.
inline void PauseProcessor() { __builtin_ia32_pause(); }

// The two halves of the 128-bit product, xored. Given __int128, GCC passes them through memory.
inline uint64_t FoldedProduct(uint64_t first, uint64_t second) {
  uint64_t high = 0;
  asm("mulq %2" : "+a"(first), "=d"(high) : "r"(second) : "cc");
  return first ^ high;
}

}  // namespace cuvet

// clang-format off
#define CUVET_ASM_FUNCTION(symbol, body)                                     \
  asm(".pushsection .text\n.p2align 4\n"                                     \
      ".globl " symbol "\n.type " symbol ", @function\n" symbol ":\n"        \
      ".cfi_startproc\nendbr64\n" body ".cfi_endproc\n"                      \
      ".size " symbol ", . - " symbol "\n.popsection")

// Defines the function `symbol` as a jump through the hidden pointer `slot`.
#define CUVET_DEFINE_JUMP(symbol, slot) CUVET_ASM_FUNCTION(symbol, "jmp *" slot "(%rip)\n")

// Defines `symbol(a, b)` as a jump to what the hidden `router(a, b, return_address)` returns. That
// function sees the return address of the original caller, which C++ cannot guarantee.
#define CUVET_DEFINE_ROUTED_JUMP(symbol, router)                             \
  CUVET_ASM_FUNCTION(symbol,                                                 \
      "sub $24, %rsp\n.cfi_adjust_cfa_offset 24\n"                           \
      "mov %rdi, (%rsp)\nmov %rsi, 8(%rsp)\nmov 24(%rsp), %rdx\n"            \
      "call " router "\n"                                                    \
      "mov (%rsp), %rdi\nmov 8(%rsp), %rsi\n"                                \
      "add $24, %rsp\n.cfi_adjust_cfa_offset -24\n"                          \
      "jmp *%rax\n")
// clang-format on

#endif  // CUVET_CORE_BASE_PROCESSOR_H_
