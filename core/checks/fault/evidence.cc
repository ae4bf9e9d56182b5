#include "core/checks/fault/evidence.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/pointer.h"

namespace cuvet {
namespace {

using Role = ArgumentWord::Role;
using Weight = Evidence::Weight;
using enum Evidence::Weight;

Weight WeightOf(Role role) {
  if (role == Role::kOther) return kFaint;
  if (role == Role::kInSmallStruct) return kWeak;
  return role == Role::kUntyped ? kFair : kStrong;
}

// Judges one argument. After a fault the driver may not answer, so cuvet's own records come first.
Evidence Weigh(const ArgumentWord& word, Address address, Ticks launched, const FaultInfo& info) {
  const State& state = info.state;
  const Weight weight = WeightOf(word.role);
  const bool is_typed = word.role == Role::kPointer;
  if (address < kLowestAddress) {
    if (!is_typed && (address != 0 || word.role == Role::kOther)) return {};
    return {.weight = is_typed ? kWeak : kFaint,
            .what = address == 0 ? "is null" : "is null plus an offset",
            .may_be_optional = true};
  }
  const AllocationTable& table = state.memory().table();
  if (const auto live = table.Find(address)) {
    if (info.status == CUDA_ERROR_MISALIGNED_ADDRESS && address % word.alignment != 0) {
      return {weight, "is misaligned for its type", Subject{"", address, *live}};
    }
    if (const std::optional<Tensor> tensor = state.memory().tensors().Find(address);
        tensor && !tensor->is_live() && tensor->freed < launched && !tensor->is_in_graph_pool &&
        tensor->base == address && weight >= kFair) {
      // Its memory is still there, so it causes a fault only through what it now holds.
      return {
          .weight = kWeak,
          .what = "is a tensor that had been freed",
          .subject = Subject{"", address, tensor->Within(*live), Release{.at = tensor->freed_at}},
          .may_be_optional = true};
    }
    if (state.CanReach(info.context, *live, address)) return {};
    return {
        weight,
        live->device >= 0 && live->device != info.context.device
            ? absl::StrCat("is device ", live->device, "'s memory, to which this one has no access")
            : "is memory that the device has no access to",
        Subject{"", address, *live}};
  }
  if (info.status == CUDA_ERROR_MISALIGNED_ADDRESS) return {};
  if (const auto fenced = state.memory().FindFenced(address)) {
    if (address == fenced->end()) return {};
    return {weight,
            address < fenced->base
                ? absl::StrCat("is ", Bytes(fenced->base - address), " before its allocation")
                : absl::StrCat("is ", Bytes(address - fenced->end()), " past its allocation's end"),
            Subject{"", address, *fenced}};
  }
  // A graph's own memory is live only while the graph runs, so it is no evidence.
  if (state.memory().FindOrAskDriver(address).is == Region::Is::kReserved) return {};
  if (state.host().IsReadable(address)) {
    const std::optional<Allocation> known = state.driver().DescribePointer(address);
    if ((known && known->size != 0) ||
        state.driver().DeviceAttribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                                       info.context.device) == 1) {
      return {};
    }
    return {weight, "is pageable host memory, which the device cannot reach", {}, address};
  }
  const std::optional<FreedAllocation> freed = table.FindFreed(address);
  const bool may_be_an_end =
      state.memory().FindJustBefore(address) && !(freed && freed->allocation.base == address);
  if (may_be_an_end) return {};
  if (state.memory().FindMappingPastSparseBase(address)) {
    return {kFaint, "is the start of a reserved range whose first page is not mapped"};
  }
  if (freed) {
    // Every free except cuMemUnmap waits for earlier work, or is ordered after it.
    const bool was_freed = freed->release.time < launched;
    if (!was_freed && freed->allocation.kind != MemoryKind::kMapping) return {};
    return {weight,
            was_freed ? "had been freed" : "was unmapped while the kernel may have been running",
            Subject{"", address, freed->allocation, freed->release}};
  }
  if (const std::optional<Subject> whole = FindWholePointer(address, state)) {
    if (!is_typed && whole->address != whole->allocation.base) return {};
    return {weight, "is a pointer truncated to 32 bits", whole};
  }
  const std::optional<Allocation> known = state.driver().DescribePointer(address);
  if (!is_typed || (known && known->size != 0)) return {};
  return {known ? kFair : kWeak, "is in no allocation that cuvet knows"};
}

}  // namespace

std::vector<Evidence> WeighArguments(const KernelLaunch& launch, Ticks launched,
                                     const FaultInfo& info) {
  std::vector<Evidence> all;
  for (size_t i = 0; i < launch.words.size(); ++i) {
    const ArgumentWord& word = launch.kernel->words[i];
    if (launch.kernel->IsAddedByTriton(word, launch.words[i])) continue;
    Evidence evidence = Weigh(word, launch.words[i], launched, info);
    if (evidence.weight == kNone) continue;
    evidence.word = &word;
    evidence.value = launch.words[i];
    const std::string name = launch.kernel->Describe(word);
    evidence.what = absl::StrCat(name, ", ", Hex(launch.words[i]), ", ", evidence.what);
    if (evidence.subject && evidence.subject->role.empty()) evidence.subject->role = name;
    all.push_back(std::move(evidence));
  }

  return all;
}

std::string HintAtOverflow(const KernelLaunch& launch, const State& state) {
  constexpr uint64_t kIntLimit = uint64_t{1} << 31;
  for (size_t i = 0; i < launch.words.size(); ++i) {
    const ArgumentWord& word = launch.kernel->words[i];
    const std::optional<Allocation> allocation = state.memory().table().Find(launch.words[i]);
    // A pointer into the middle of an allocation may be to one small part of a pool.
    if (!allocation || allocation->base != launch.words[i]) continue;
    // An alignment of 1 also stands for a type whose size is not known.
    if (word.alignment == 1 && !absl::StrContains(launch.kernel->TypeOf(word.parameter), "char"))
      continue;
    if (const size_t elements = allocation->size / word.alignment; elements > kIntLimit) {
      return absl::StrCat(launch.kernel->Describe(word), " has room for ",
                          Counted(elements, "element"),
                          ", past 2^31: a 32-bit index would overflow");
    }
  }
  const uint64_t threads = uint64_t{launch.grid.x} * launch.block.x;
  if (threads <= kIntLimit) return "";
  return absl::StrCat("the grid is ", Grouped(threads),
                      " threads wide, past 2^31: a 32-bit index would overflow");
}

}  // namespace cuvet
