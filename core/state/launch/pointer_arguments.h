// Which of a kernel's argument words it is likely to dereference.
//
// That a word points into an allocation proves little: structs carry unused fields, padding and
// unfilled arrays, which hold whatever addresses were on the stack before.
#ifndef CUVET_CORE_STATE_LAUNCH_POINTER_ARGUMENTS_H_
#define CUVET_CORE_STATE_LAUNCH_POINTER_ARGUMENTS_H_

#include "core/state/launch/kernel.h"
#include "core/state/memory/address_space.h"

namespace cuvet {

// How far before its allocation a pointer may point, as it does for indices that start at 1.
inline constexpr size_t kLargestBias = 256;

// PyTorch's structs have room for this many dimensions.
inline constexpr size_t kTorchDimensions = 25;

// PyTorch's OffsetCalculator has a rank, then each dimension's size and two more words, then each
// dimension's stride in bytes for each operand.
inline constexpr size_t kCalculatorStrides = 4 + kTorchDimensions * 12;

constexpr size_t CalculatorBytes(size_t operands) {
  return RoundUpTo(sizeof(Address), kCalculatorStrides + kTorchDimensions * operands * 4);
}

// Whether `word`, which points just past the allocation `before`, may be its end pointer.
bool MayBeEndPointer(const ArgumentWord& word, const Allocation& before, const Launch& launch,
                     const Kernel& kernel);

using ArgumentWords = absl::InlinedVector<ArgumentWord, 16>;
using FindAllocation = absl::FunctionRef<std::optional<Allocation>(Address)>;

// The words whose memory must exist when the kernel runs, judged while that memory is live.
ArgumentWords PointerArguments(const Launch& launch, const Kernel& kernel, FindAllocation find);

// The same, but judged against tensors' bounds. Not every word need point into a tensor.
ArgumentWords TensorArguments(const Launch& launch, const Kernel& kernel,
                              const AddressSpace& memory);

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_POINTER_ARGUMENTS_H_
