#ifndef CUVET_CORE_PTX_ANALYSIS_PRODUCTS_H_
#define CUVET_CORE_PTX_ANALYSIS_PRODUCTS_H_

// Keeps floating-point results the same. ptxas fuses a multiplication into the additions that use
// it, which rounds differently, but only within a basic block. A check's branch splits the block,
// so a multiplication before it must move behind it.

#include <map>
#include <vector>

#include "core/ptx/analysis/definitions.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

// Whether it is a floating-point add, sub or mul that names no rounding mode.
bool IsFusable(const Instruction& instruction);

class Products {
 public:
  Products(const Function& function, const Definitions& definitions);

  // Delays what must be delayed for branches around this instruction. Returns false, and delays
  // nothing, if they would change a result. Takes the instructions in order.
  bool AllowBranchesAt(int instruction);

  // The instruction that a delayed one follows, by delayed instruction.
  const std::map<int, int>& delays() const { return delays_; }

  // Whether a product with a factor from constant memory is added in another block. ptxas fuses
  // even those, but not in a copy, which reads constants from global memory.
  bool has_distant_sum_of_constant() const { return has_distant_sum_of_constant_; }

 private:
  struct Product {
    // The multiplication, and the moves and negations that ptxas looks through.
    std::vector<int> steps;
    std::vector<int> additions;
    bool has_constant_factor = false;
    bool has_other_use = false;  // Then it is not fused.
  };

  bool CanDelay(int step, int until) const;

  const Definitions& definitions_;
  std::vector<Product> products_;
  std::map<int, int> delays_;
  bool has_distant_sum_of_constant_ = false;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ANALYSIS_PRODUCTS_H_
