#ifndef CUVET_CORE_PTX_ANALYSIS_DEFINITIONS_H_
#define CUVET_CORE_PTX_ANALYSIS_DEFINITIONS_H_

// Which instruction gave a register its value, within one function. Instructions are named by
// their index in its body.

#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

class Definitions {
 public:
  explicit Definitions(const Function& function);

  const Instruction& at(int index) const { return function_.body[index]; }
  bool AreInOneBlock(int first, int second) const { return block_of_[first] == block_of_[second]; }

  // All instructions that may write the register, in order.
  std::span<const int> All(int id) const;
  // The last one before `use` in the basic block of `use`, or kNone.
  int LastInBlock(int id, int use) const;
  // The same, but kNone if that comes before the instruction `start`.
  int LastSince(int start, int id, int use) const {
    const int writer = LastInBlock(id, use);
    return writer >= start ? writer : kNone;
  }
  // The one whose result `use` is certain to read, or kNone.
  int Reaching(int id, int use) const;
  // Whether the register has at `use` the value that `earlier` read. `earlier` is a definition
  // that reaches `use`, directly or through others.
  bool IsUnchanged(int id, int earlier, int use) const;

 private:
  // The successors of each basic block.
  std::vector<std::vector<int>> FindBlocks();
  void FindDominators(const std::vector<std::vector<int>>& successors);
  // Whether every path to `second` passes `first`.
  bool Dominates(int first, int second) const;

  const Function& function_;
  absl::flat_hash_map<int, std::vector<int>> writers_;
  std::vector<int> block_of_;
  // For each block: its immediate dominator, and its place in post-order. kNone if unreachable.
  std::vector<int> dominator_;
  std::vector<int> order_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ANALYSIS_DEFINITIONS_H_
