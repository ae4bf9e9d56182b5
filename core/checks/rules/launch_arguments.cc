#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/pointer.h"
#include "core/checks/rules/rules.h"
#include "core/state/launch/pointer_arguments.h"

namespace cuvet {
namespace {

using Is = Region::Is;
using Role = ArgumentWord::Role;

// Whether a pointer into freed memory may belong to a live neighbour. Allocations are packed, so
// the end pointer of a live allocation often lies in a freed one, or at its start.
bool MayPointBesideLiveMemory(const Pointer& pointer, const ArgumentWord& word,
                              const Launch& launch, const Kernel& kernel, const Call& call,
                              const State& state) {
  const AddressSpace& memory = state.memory();
  if (memory.FindMappingPastSparseBase(pointer.address)) return true;
  const Allocation& freed = pointer.region.allocation;
  const Pointer before("", pointer.address - 1, call, state);
  const std::optional<Allocation> neighbour = memory.FindJustBefore(pointer.address);
  if (pointer.address != freed.base) {
    return before.IsCuda() || neighbour ||
           memory.table().FindOverlapping(pointer.address, kLargestBias);
  }
  if (before.IsCuda() && MayBeEndPointer(word, before.region.allocation, launch, kernel))
    return true;
  // It may end a workspace that is newer than the freed memory and that other arguments point into.
  const auto is_in_neighbour = [&](const ArgumentWord& other) {
    return neighbour->Contains(other.ReadFrom(launch));
  };
  return neighbour && neighbour->end() != pointer.address && neighbour->id > freed.id &&
         freed.id != 0 && std::ranges::any_of(kernel.words, is_in_neighbour);
}

MaybeFinding Examine(const ArgumentWord& word, Address address, const Launch& launch,
                     const Kernel& kernel, const Call& call, const State& state) {
  Pointer pointer("", address, call, state);
  const auto named = [&]() -> const Pointer& {
    pointer.role = kernel.Describe(word);
    return pointer;
  };
  if (pointer.IsCuda() && !state.CanReach(call.context, pointer.region.allocation, address)) {
    return UnreachableArgument(named(), call.context.device);
  }
  if (word.role != Role::kPointer) return std::nullopt;
  if (pointer.IsCuda() && address % word.alignment != 0) {
    return Finding{.rule = Rule::kLaunchMisalignedArgument,
                   .message = absl::StrCat(named().role, " misaligned"),
                   .detail = absl::StrCat("its type needs ", word.alignment, "-byte alignment; ",
                                          Hex(address), " is ", address % word.alignment, " off"),
                   .hint = "round the offset into the allocation up",
                   .subjects = pointer.Subjects()};
  }
  if (pointer.region.is == Is::kFreed &&
      !MayPointBesideLiveMemory(pointer, word, launch, kernel, call, state)) {
    return Finding{.rule = Rule::kLaunchFreedArgument,
                   .message = absl::StrCat(named().role, " pointing to freed memory"),
                   .detail = absl::StrCat("if the kernel uses ", Hex(address),
                                          ", it faults or corrupts another allocation"),
                   .subjects = pointer.Subjects()};
  }
  // An unused argument may hold anything, so only a match with an allocation's start is reported.
  MaybeFinding truncated = CheckTruncation(pointer, state);
  if (!truncated || truncated->subjects[0].address != truncated->subjects[0].allocation.base) {
    return std::nullopt;
  }
  truncated->message = absl::StrCat(named().role, " truncated to 32 bits, ", Hex(address));
  return truncated;
}

[[gnu::always_inline]] inline bool IsPlainlyValid(const ArgumentWord& word, Address address,
                                                  int device, const State& state) {
  if (address < kLowestAddress) return true;
  if (word.role != Role::kPointer) {
    // Most words of a struct are not addresses, so use the table and do not query the driver.
    const auto allocation =
        address > UINT32_MAX ? state.memory().table().FindBounds(address) : std::nullopt;
    return !allocation || !allocation->IsDeviceOnly() || allocation->device == device;
  }
  const CachedRegion cached = state.memory().FindCached(address);
  if (cached.is == Is::kCuda) [[likely]] {
    return (address & (word.alignment - 1)) == 0 &&
           (cached.device == device || !cached.IsDeviceOnly());
  }
  return cached.is == Is::kPageable || cached.is == Is::kUnknown;
}

// Returns the first argument word from `word` on that fails the fast check, or null if none does.
[[gnu::always_inline]] inline const ArgumentWord* NextSuspect(const ArgumentWord* word,
                                                              const Launch& launch,
                                                              const Call& call,
                                                              const State& state) {
  const int device = call.context.device;
  const bool check_structs = state.memory().HasOtherDevices(device);
  for (const ArgumentWord* end = std::to_address(call.kernel->words.end()); word != end; ++word) {
    if (word->role != Role::kPointer && (!check_structs || word->role == Role::kOther)) break;
    if (word->role == Role::kUntyped) continue;
    if (!IsPlainlyValid(*word, word->ReadFrom(launch), device, state)) [[unlikely]] {
      return word;
    }
  }
  return nullptr;
}

// Runs the full check on each word from `first` on that fails the fast check.
[[gnu::noinline]] void ExamineSuspects(const ArgumentWord* first, const Launch& launch,
                                       const Call& call, const State& state, Findings& all) {
  for (const auto* word = first; (word = NextSuspect(word, launch, call, state)) != nullptr;
       ++word) {
    if (!Append(Examine(*word, word->ReadFrom(launch), launch, *call.kernel, call, state), all))
      continue;
    all.back().severity = Severity::kWarning;  // The kernel may never use it.
    all.back().is_fatal = true;
  }
}

}  // namespace

[[gnu::hot]] void CheckArguments(const Launch& launch, const Call& call, const State& state,
                                 Findings& all) {
  if (const ArgumentWord* suspect = NextSuspect(call.kernel->words.data(), launch, call, state))
      [[unlikely]] {
    ExamineSuspects(suspect, launch, call, state, all);
  }
}

MaybeFinding CheckTensorArguments(const Launch& launch, const Call& call, const State& state) {
  // A library's kernels get pointers that they do not use. Its call's operands are checked instead.
  if (!state.memory().tensors().may_have_any() || call.enclosing_library() != nullptr)
    return std::nullopt;
  for (const ArgumentWord& word : TensorArguments(launch, *call.kernel, state.memory())) {
    const Address address = word.ReadFrom(launch);
    if (state.memory().tensors().Allows(address, address + 1)) continue;
    const Pointer pointer(call.kernel->Describe(word), address, call, state);
    if (!pointer.tensor || pointer.tensor->is != Is::kFreed || IsCalledByNvidiaLibrary(call))
      continue;
    // An integer may fall inside a tensor by chance, but hardly on its start.
    if (address != pointer.tensor->allocation.base && word.role == Role::kUntyped) continue;
    return FreedTensor(Rule::kLaunchFreedArgument, pointer.role + " pointing to a freed tensor",
                       pointer);
  }
  return std::nullopt;
}

}  // namespace cuvet
