#ifndef CUVET_CORE_PTX_ANALYSIS_ACCESSES_H_
#define CUVET_CORE_PTX_ANALYSIS_ACCESSES_H_

// The memory that an instruction reads or writes.

#include <array>
#include <cstdint>
#include <vector>

#include "core/ptx/checked_kernel.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

inline constexpr int kWarpLanes = 32;

// Points into its instruction.
struct Access {
  enum class Skipping {
    kByThread,
    kByWarp,  // All lanes must execute the instruction, or none.
    kNever,   // Another thread waits for it, and would hang.
  };

  AccessKind kind = AccessKind::kRead;
  Space space = Space::kGeneric;
  // Null if cuvet cannot tell which bytes are touched, as for a copy through a tensor map.
  const Operand* address = nullptr;

  // It covers `bytes`, plus `bytes_per_unit` times the value of the register `units`, if any.
  int64_t bytes = 0;
  const Operand* units = nullptr;
  int64_t bytes_per_unit = 0;
  // Whether it is right as long as it touches one byte of the array. Correct code reads an array's
  // end as part of a whole vector, and updates a byte with an atomic on the word around it.
  bool may_overhang = false;

  // Besides the instruction's guard, each of these can switch the access off.
  const Operand* source_size = nullptr;  // A register that is zero.
  const Operand* ignore = nullptr;       // A predicate that is true.
  int lanes = kWarpLanes;                // The addresses of higher lanes are not used.

  Skipping skipping = Skipping::kByThread;
};

// The registers that decide whether the access is made. Any of them may be null.
std::array<const Operand*, 4> SwitchesOf(const Access& access, const Instruction& instruction);

// Leaves out parameters, textures and prefetches, none of which can overrun an array.
std::vector<Access> AccessesOf(const Program& program, const Instruction& instruction);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ANALYSIS_ACCESSES_H_
