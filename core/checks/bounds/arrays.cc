#include "core/checks/bounds/arrays.h"

#include <algorithm>

#include "core/state/launch/pointer_arguments.h"

namespace cuvet {

std::optional<Tensor> ArrayFinder::FindTensor(Address address) const {
  const std::optional<Tensor> tensor = memory_.tensors().Find(address);
  return tensor && tensor->is_live() && (is_for_graph_ || !tensor->is_in_graph_pool) ? tensor
                                                                                     : std::nullopt;
}

std::optional<Allocation> ArrayFinder::FindBlock(Address address) const {
  std::optional<Allocation> block = memory_.FindLiveOrReserved(address);
  // A program may register one buffer in several pieces.
  if (!block || block->has_unknown_extent || block->kind == MemoryKind::kRegistered)
    return std::nullopt;
  if (block->kind != MemoryKind::kMapping) return block;
  const std::optional<Address> start = memory_.virtual_ranges().StartOfRangeAt(address);
  const std::optional<Address> end =
      start ? memory_.virtual_ranges().EndOfRangeFrom(*start) : std::nullopt;
  if (!start || !end) return std::nullopt;
  block->base = *start;
  block->size = *end - *start;
  return block;
}

std::optional<Allocation> ArrayFinder::Find(Address address) const {
  return Find(address, std::nullopt);
}

std::optional<Allocation> ArrayFinder::Find(Address address,
                                            const std::optional<Allocation>& cache) const {
  const bool is_in_cache = cache && cache->Contains(address);
  const std::optional<Allocation> block = is_in_cache ? cache : FindBlock(address);
  if (!block) return std::nullopt;
  if (const std::optional<Tensor> tensor = FindTensor(address)) return tensor->Within(*block);
  return is_in_cache ? std::nullopt : block;
}

ptx::RootBounds ArrayFinder::BoundsOf(const ptx::Root& root, const Launch& launch,
                                      const Kernel& kernel) const {
  const auto value_of = [&](ptx::ArgumentWord word) {
    return kernel.Read(launch, word.parameter, word.offset, sizeof(Address));
  };
  std::optional<Allocation> cache;
  for (const ptx::ArgumentWord word : root.words) {
    if (FindTensor(value_of(word))) cache = FindBlock(value_of(word));
  }
  ptx::RootBounds bounds = ptx::ChooseBounds(root, value_of, [&](Address address) {
    const std::optional<Allocation> array = Find(address, cache);
    return array ? std::optional(ptx::Extent{array->base, array->end()}) : std::nullopt;
  });
  // A pointer beside an array may be one to memory that cuvet does not track, such as a variable.
  if (bounds.is_checked() && !bounds.array.Contains(bounds.pointer) &&
      memory_.FindCached(bounds.pointer).is != Region::Is::kNothing) {
    return {.word = bounds.word, .pointer = bounds.pointer};
  }
  if (bounds.doubtful.Contains(bounds.pointer - 1)) {
    const ArgumentWord* word = kernel.FindWord(bounds.word.parameter, bounds.word.offset);
    const std::optional<Allocation> before = Find(bounds.pointer - 1, cache);
    if (word != nullptr && before && MayBeEndPointer(*word, *before, launch, kernel))
      bounds.AllowDoubtful();
  }
  return bounds;
}

std::optional<Allocation> ArrayFinder::ArrayOf(const ptx::RootBounds& bounds) const {
  // A block may start with a tensor that the pointer has nothing to do with.
  const std::optional<Allocation> array = Find(bounds.array.begin);
  return array && array->end() == bounds.array.end ? array : FindBlock(bounds.array.begin);
}

}  // namespace cuvet
