#include "core/checks/bounds/bounded_launch.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "core/state/launch/pointer_arguments.h"

namespace cuvet {
namespace {

// Finds the array that each of a launch's pointers must stay within.
class ArrayFinder {
 public:
  // The tensors of a graph's pool are to be trusted only while a graph is being built.
  ArrayFinder(const AddressSpace& memory, bool is_for_graph)
      : memory_(memory), is_for_graph_(is_for_graph) {}

  // The allocation that has the address. For mapped memory, the whole of its reserved range.
  std::optional<Allocation> FindBlock(Address address) const {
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

  // The live tensor that has the address, or else the allocation. Nothing for the space around the
  // tensors in `cache`, a framework's block.
  std::optional<Allocation> Find(Address address,
                                 const std::optional<Allocation>& cache = {}) const {
    const bool is_in_cache = cache && cache->Contains(address);
    const std::optional<Allocation> block = is_in_cache ? cache : FindBlock(address);
    if (!block) return std::nullopt;
    if (const std::optional<Tensor> tensor = FindTensor(address)) return tensor->Within(*block);
    return is_in_cache ? std::nullopt : block;
  }

  // For a root of kind kArgument.
  ptx::RootBounds BoundsOf(const ptx::Root& root, const Launch& launch,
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

  // The tensor or allocation that the bounds are those of.
  std::optional<Allocation> ArrayOf(const ptx::RootBounds& bounds) const {
    // A block may start with a tensor that the pointer has nothing to do with.
    const std::optional<Allocation> array = Find(bounds.array.begin);
    return array && array->end() == bounds.array.end ? array : FindBlock(bounds.array.begin);
  }

 private:
  std::optional<Tensor> FindTensor(Address address) const {
    const std::optional<Tensor> tensor = memory_.tensors().Find(address);
    return tensor && tensor->is_live() && (is_for_graph_ || !tensor->is_in_graph_pool)
               ? tensor
               : std::nullopt;
  }

  const AddressSpace& memory_;
  const bool is_for_graph_;
};

// XLA rounds a scatter up to whole blocks. The threads that are left over read an index beyond the
// last, and then do nothing with it.
bool IsUnusedReadOfXla(const KernelLaunch& launch, uint64_t bytes_past_end, const State& state) {
  constexpr uint64_t kFurthestBytes = 16 << 10;
  const std::string& name = launch.kernel->name;
  if (bytes_past_end > kFurthestBytes || !absl::StrContains(name, "scatter")) return false;
  const Trace trace = state.traces().Find(launch.trace);
  return !trace.objects.empty() && BaseName(trace.objects[0]->path) == "xla_cuda_plugin.so" &&
         (absl::StrContains(name, "fusion") || name.starts_with("wrapped_"));
}

// Whether an array other than `own` has had the address at some time since the launch.
bool IsInAnotherArray(Address address, const Allocation& own, const BoundedLaunch& bounded,
                      const AddressSpace& memory) {
  const ArrayFinder finder(memory, bounded.is_in_graph);
  if (const std::optional<Allocation> other = finder.Find(address, finder.FindBlock(own.base)))
    return other->base != own.base;
  const std::optional<Tensor> tensor = memory.tensors().Find(address);
  const std::optional<FreedAllocation> freed = memory.table().FindFreed(address);
  return (tensor && tensor->freed > bounded.time) ||
         (freed && freed->release.time > bounded.time && !freed->allocation.Contains(own.base));
}

}  // namespace

std::optional<Allocation> FindArray(Address address, const AddressSpace& memory) {
  return ArrayFinder(memory, /*is_for_graph=*/false).Find(address);
}

void FindBounds(const Launch& launch, const AddressSpace& memory, BoundedLaunch& bounded) {
  bounded.arrays.resize(bounded.bounds.size());
  const ArrayFinder finder(memory, bounded.is_in_graph);
  for (size_t i = 0; i < bounded.bounds.size(); ++i) {
    const ptx::Root& root = bounded.copy->checked.roots[i];
    if (root.kind != ptx::Root::kArgument) continue;
    ptx::RootBounds& bounds = bounded.bounds[i] =
        finder.BoundsOf(root, launch, *bounded.launch.kernel);
    if (bounded.skips_bad_accesses) bounds.AllowDoubtful();
    if (bounds.is_checked()) {
      bounded.arrays[i] = finder.ArrayOf(bounds);
    } else if (bounds.pointer != 0) {
      bounded.is_checked_in_part = true;
    }
  }
}

Judgement JudgeAccess(const BoundedLaunch& bounded, const ptx::Site& site, int64_t offset,
                      uint64_t size, const State& state) {
  const ptx::RootBounds& bounds = bounded.bounds[site.root];
  if ((ptx::IsFromHost(bounded.copy->checked.roots[site.root].kind) && !bounds.is_checked()) ||
      (site.kind == ptx::AccessKind::kRead &&
       IsUnusedReadOfXla(bounded.launch, offset - size, state)))
    return {.is_correct = true};
  const std::optional<Allocation>& array = bounded.arrays[site.root];
  if (!array) return {};
  const Address address = bounds.array.begin + offset;

  // A graph's pointer may since have become one to a larger allocation.
  const std::optional<Allocation> now =
      bounded.is_in_graph && !array->is_tensor
          ? ArrayFinder(state.memory(), /*is_for_graph=*/true).FindBlock(bounds.pointer)
          : std::nullopt;
  const bool is_in_newer =
      now && now->id > array->id && now->size != array->size && now->Contains(address);
  if (is_in_newer && !bounded.skips_bad_accesses) return {.is_correct = true};

  constexpr std::string_view kMeantForAnother =
      "that is in another array, and is correct only if the pointer is meant for that one";
  if (bounds.doubtful.Contains(address)) return {.doubt = kMeantForAnother};
  if (is_in_newer) return {.doubt = "that is within the allocation that now has the address"};
  if (!IsInAnotherArray(address, *array, bounded, state.memory())) return {};
  // An overrun stays close, and a wild index seldom hits live memory.
  const uint64_t distance = offset < 0 ? -static_cast<uint64_t>(offset) : offset - size;
  if (distance >= std::max(size, kAllocationAlignment)) {
    return {.doubt =
                "that is in another array, and is correct only if the index is the distance "
                "between the two"};
  }
  // Code that indexes its part of a domain globally passes `part - first`, which lands anywhere.
  // Within a tensor, such a pointer is a view.
  return {.doubt = !array->is_tensor && bounds.pointer != array->base ? kMeantForAnother : ""};
}

}  // namespace cuvet
