#ifndef CUVET_CORE_CHECKS_BOUNDS_ARRAYS_H_
#define CUVET_CORE_CHECKS_BOUNDS_ARRAYS_H_

// Finds the array that each of a launch's pointers must stay within.

#include <optional>

#include "core/ptx/launch_bounds.h"
#include "core/state/launch/kernel.h"
#include "core/state/memory/address_space.h"

namespace cuvet {

class ArrayFinder {
 public:
  // The tensors of a graph's pool are to be trusted only while a graph is being built.
  ArrayFinder(const AddressSpace& memory, bool is_for_graph)
      : memory_(memory), is_for_graph_(is_for_graph) {}

  // The live tensor that has the address, or else the allocation.
  std::optional<Allocation> Find(Address address) const;
  // The same, but nothing for the space around the tensors in `cache`, a framework's block.
  std::optional<Allocation> Find(Address address, const std::optional<Allocation>& cache) const;
  // The allocation that has the address. For mapped memory, the whole of its reserved range.
  std::optional<Allocation> FindBlock(Address address) const;

  // For a root of kind kArgument.
  ptx::RootBounds BoundsOf(const ptx::Root& root, const Launch& launch, const Kernel& kernel) const;
  // The tensor or allocation that the bounds are those of.
  std::optional<Allocation> ArrayOf(const ptx::RootBounds& bounds) const;

 private:
  std::optional<Tensor> FindTensor(Address address) const;

  const AddressSpace& memory_;
  const bool is_for_graph_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_ARRAYS_H_
