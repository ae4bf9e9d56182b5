#include "core/state/launch/pointer_arguments.h"

#include <algorithm>
#include <iterator>
#include <string_view>

#include "absl/strings/match.h"

namespace cuvet {
namespace {

// The smallest integer taken for a buffer length. Smaller ones often divide a size by chance.
constexpr size_t kShortestLength = 32;

// PyTorch's structs that start with a pointer which is always set.
constexpr std::string_view kTorchLeadingPointers[] = {"TensorInfo<",
                                                      "PackedTensorAccessor<",
                                                      "TensorListMetadata<",
                                                      "TensorListScalarListMetadata<",
                                                      "FusedOptimizerTensorListMetadata<",
                                                      "CatArrInputTensorMetadata<"};

// Some consecutive words of a struct.
struct WordRange {
  size_t offset = 0;
  size_t count = 0;
  std::optional<size_t> torch_output;  // If they are a PyTorch kernel's operands, which is written.
};

// Returns "at::native::ReduceOp<" for "at::native::ReduceOp<float, ...>".
std::string_view TemplateOf(std::string_view type) { return type.substr(0, type.find('<') + 1); }

bool IsArrayOfPointers(std::string_view type) {
  const std::string_view name = TemplateOf(type);
  if (!name.ends_with("::array<") && !name.ends_with("::Array<")) return false;
  return type.substr(0, type.rfind(',')).ends_with('*');
}

// PyTorch's closure for strided operands holds an offset calculator, mostly unfilled, then a
// pointer for each operand, then the functor. Their number follows from its size.
WordRange StridedOperands(size_t size) {
  constexpr size_t kMostOperands = 4;
  constexpr size_t kLargestFunctor = 32;
  for (size_t count = 1; count <= kMostOperands; ++count) {
    const size_t offset = CalculatorBytes(count);
    const size_t end = offset + count * sizeof(Address);
    if (end <= size && size <= end + kLargestFunctor) return {offset, count, 0};
  }
  return {};
}

WordRange PointersInStruct(const Kernel& kernel, std::string_view type, size_t size) {
  if (IsArrayOfPointers(type)) {
    const std::string_view name = TemplateOf(kernel.name);
    const bool is_elementwise = name == "at::native::vectorized_elementwise_kernel<" ||
                                name == "at::native::unrolled_elementwise_kernel<";
    return {0, size / sizeof(Address), is_elementwise ? std::optional<size_t>(0) : std::nullopt};
  }
  // PyTorch's functors and the closures of any library may start with an empty member's padding.
  const bool is_closure = absl::StrContains(type, "lambda") || absl::StrContains(type, "__nv_");
  if (!absl::StrContains(type, "at::") && !absl::StrContains(type, "c10::")) {
    return {0, is_closure ? 0u : 1u};
  }
  if (is_closure && absl::StrContains(type, "gpu_kernel_impl_nocast<"))
    return StridedOperands(size);
  const std::string_view name = TemplateOf(type);
  // A reduction ends with its source, two results, and five words of scratch and settings.
  constexpr size_t kReductionTail = 8 * sizeof(Address);
  if (name == "at::native::ReduceOp<" && size > kReductionTail)
    return {size - kReductionTail, 2, 1};
  const auto names_it = [&](std::string_view known) { return name.ends_with(known); };
  return {0, std::ranges::any_of(kTorchLeadingPointers, names_it) ? 1u : 0u};
}

std::vector<ArgumentWord> CandidateWords(const Kernel& kernel) {
  // Without types, PyTorch's functors cannot be told from its pointers.
  if (kernel.types.empty() && kernel.symbol.starts_with("_ZN2at")) return {};
  using Role = ArgumentWord::Role;
  std::vector<ArgumentWord> words;
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    const auto [offset, size] = kernel.parameters[index];
    if (offset % sizeof(Address) != 0 || size < sizeof(Address) || offset + size > UINT16_MAX) {
      continue;
    }
    const std::string_view type = kernel.types.empty() ? std::string_view() : kernel.types[index];
    if (type.ends_with("long") || type.ends_with("__int128") || type.starts_with("double"))
      continue;
    const bool is_pointer = type.ends_with('*');
    const WordRange range = is_pointer ? WordRange{0, 1} : PointersInStruct(kernel, type, size);
    for (size_t i = 0; i < range.count; ++i) {
      const size_t at = range.offset + i * sizeof(Address);
      words.push_back(
          {static_cast<uint16_t>(index), static_cast<uint16_t>(at),
           static_cast<uint16_t>(offset + at),
           is_pointer ? Role::kPointer
           : !range.torch_output
               ? (type.empty() && size == sizeof(Address) ? Role::kUntyped : Role::kOther)
           : i == range.torch_output ? Role::kTorchOutput
                                     : Role::kTorchInput});
    }
  }
  return words;
}

// Allocations are adjacent, so a pointer just outside one is often inside its neighbour.
bool MayBelongToNeighbour(const ArgumentWord& word, const Allocation& allocation,
                          const Launch& launch, const Kernel& kernel, FindAllocation find) {
  const Address address = word.ReadFrom(launch);
  if (address != allocation.base) {
    const size_t to_end = allocation.end() - address;
    return to_end < kLargestBias && find(address + kLargestBias - 1);
  }
  const std::optional<Allocation> before = find(address - 1);
  return before && MayBeEndPointer(word, *before, launch, kernel);
}

}  // namespace

bool MayBeEndPointer(const ArgumentWord& word, const Allocation& before, const Launch& launch,
                     const Kernel& kernel) {
  const auto is_its_begin = [&](const ArgumentWord& other) {
    if (other.offset != 0 || other.parameter == word.parameter) return false;
    const bool is_alike = kernel.types.empty()
                              ? other.parameter + 1 == word.parameter
                              : kernel.types[other.parameter] == kernel.types[word.parameter];
    return is_alike && before.Contains(other.ReadFrom(launch));
  };
  if (std::ranges::none_of(kernel.words, is_its_begin)) return false;
  // A kernel that is told how long its buffers are needs no end pointer.
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    const size_t size = kernel.parameters[index].size;
    const bool may_be_integer = kernel.types.empty() || kernel.types[index].ends_with("int") ||
                                kernel.types[index].ends_with("long");
    if (!may_be_integer || size > sizeof(uint64_t)) continue;
    const uint64_t value = kernel.Read(launch, index, 0, size);
    if (value >= kShortestLength && before.size % value == 0) return false;
  }
  return true;
}

ArgumentWords PointerArguments(const Launch& launch, const Kernel& kernel, FindAllocation find) {
  std::call_once(kernel.candidates_lookup, [&] { kernel.candidates = CandidateWords(kernel); });
  const auto is_pointer = [&](const ArgumentWord& word) {
    const Address address = word.ReadFrom(launch);
    const std::optional<Allocation> allocation =
        word.role < ArgumentWord::Role::kTorchInput ? find(address) : std::nullopt;
    if (!allocation) return address > UINT32_MAX;
    // The word may be a small integer or flag, with padding that holds the rest of an old address.
    constexpr uint32_t kSmallIntegers = 1 << 20;
    const bool may_be_padded = static_cast<uint32_t>(address) < kSmallIntegers || address % 2 != 0;
    if (word.role != ArgumentWord::Role::kPointer && may_be_padded && address != allocation->base) {
      return false;
    }
    return !MayBelongToNeighbour(word, *allocation, launch, kernel, find);
  };
  ArgumentWords words;
  std::ranges::copy_if(kernel.candidates, std::back_inserter(words), is_pointer);
  return words;
}

ArgumentWords TensorArguments(const Launch& launch, const Kernel& kernel,
                              const AddressSpace& memory) {
  const auto find = [&](Address address) { return memory.FindTensorOrAllocation(address); };
  ArgumentWords words;
  for (const ArgumentWord& word : PointerArguments(launch, kernel, find)) {
    // A stale word in a struct is more likely to hit some tensor than to hit one's start.
    if (word.role == ArgumentWord::Role::kOther) {
      const std::optional<Tensor> tensor = memory.tensors().Find(word.ReadFrom(launch));
      if (!tensor || tensor->base != word.ReadFrom(launch)) continue;
    }
    words.push_back(word);
  }
  return words;
}

}  // namespace cuvet
