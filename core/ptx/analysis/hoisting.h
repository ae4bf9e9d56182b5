#ifndef CUVET_CORE_PTX_ANALYSIS_HOISTING_H_
#define CUVET_CORE_PTX_ANALYSIS_HOISTING_H_

// Computes a register's value earlier in its basic block, by repeating the instructions that make
// it. ptxas merges each repeat with its original, so this adds no machine code.

#include <set>

#include "core/ptx/analysis/address_form.h"
#include "core/ptx/analysis/definitions.h"

namespace cuvet::ptx {

class Hoisting {
 public:
  // Values are wanted just before the instruction `start`.
  Hoisting(const Definitions& definitions, const AddressReader& reader, int start)
      : definitions_(definitions), reader_(reader), start_(start) {}

  // The instruction that writes the register between the start and `use`, or kNone.
  int WriterOf(int id, int use) const;
  // Whether the value that `use` reads takes only a few instructions, which can all be repeated.
  bool CanHoist(int id, int use) const;

 private:
  bool AddToSlice(int id, int use, std::set<int>& slice) const;

  const Definitions& definitions_;
  const AddressReader& reader_;
  const int start_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ANALYSIS_HOISTING_H_
