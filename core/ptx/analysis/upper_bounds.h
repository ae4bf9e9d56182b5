#ifndef CUVET_CORE_PTX_ANALYSIS_UPPER_BOUNDS_H_
#define CUVET_CORE_PTX_ANALYSIS_UPPER_BOUNDS_H_

// Proves that an offset into shared or local memory is small, so that it needs no check.

#include <array>
#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/ptx/analysis/definitions.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

class UpperBounds {
 public:
  UpperBounds(const Program& program, const Definitions& definitions,
              const std::array<uint32_t, 3>& largest_block)
      : program_(program), definitions_(definitions), largest_block_(largest_block) {}

  // The largest distance from the start of `variable` that the operand can point, if it is known
  // never to point before it.
  std::optional<int64_t> LargestOffset(const Operand& operand, int variable);

 private:
  // A value from 0 to `most`, in which only the bits of `mask` can be set. It may stand for that
  // many bytes into a variable.
  struct Bound {
    uint64_t most = 0;
    uint64_t mask = 0;
    int variable = kNone;
  };

  // Returns nullopt unless the bound is below 2^31, so that a value's sign never matters.
  static std::optional<Bound> MakeBound(uint64_t most, uint64_t mask, int variable = kNone);
  static std::optional<Bound> Either(std::optional<Bound> a, std::optional<Bound> b);
  static std::optional<Bound> Sum(std::optional<Bound> a, std::optional<Bound> b);
  static std::optional<Bound> Product(std::optional<Bound> a, std::optional<Bound> b);

  std::optional<Bound> OfOperand(const Operand& operand, int depth);
  std::optional<Bound> OfSpecialRegister(std::string_view name) const;
  std::optional<Bound> OfResult(const Instruction& instruction, int depth);

  const Program& program_;
  const Definitions& definitions_;
  const std::array<uint32_t, 3> largest_block_;
  absl::flat_hash_map<int, std::optional<Bound>> registers_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ANALYSIS_UPPER_BOUNDS_H_
