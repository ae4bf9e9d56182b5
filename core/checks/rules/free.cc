#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/pointer.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

using Way = Free::Way;

struct Deallocator {
  Way way;
  std::string_view name;
};

Deallocator DeallocatorOf(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::kPinned:
      return {Way::kFreeHost, "cudaFreeHost or cuMemFreeHost"};
    case MemoryKind::kRegistered:
      return {Way::kUnregister, "cudaHostUnregister or cuMemHostUnregister"};
    case MemoryKind::kMapping:
      return {Way::kUnmap, "cuMemUnmap"};
    case MemoryKind::kIpc:
      return {Way::kCloseIpc, "cudaIpcCloseMemHandle or cuIpcCloseMemHandle"};
    case MemoryKind::kPool:
    case MemoryKind::kGraph:
      return {Way::kFreeAsync, "cudaFreeAsync or cudaFree"};
    case MemoryKind::kArray:
      return {Way::kFree, "cudaFreeArray or cuArrayDestroy"};
    case MemoryKind::kDevice:
    case MemoryKind::kManaged:
      break;
  }
  return {Way::kFree, "cudaFree or cuMemFree"};
}

Finding FreedAgain(const Subject& subject) {
  if (subject.release->with_context) {
    return {.rule = Rule::kFreeAfterReset,
            .message =
                absl::StrCat("frees ", Hex(subject.address),
                             ", which a device reset or its context's destruction already freed"),
            .hint = "free memory before the reset; destructors often run after it",
            .subjects = {subject}};
  }
  return {.rule = Rule::kDoubleFree,
          .message = absl::StrCat("frees ", Hex(subject.address), " twice: it was already freed"),
          .hint =
              "free it in one place only; a copy of a pointer, or of an object that holds one, "
              "shares its memory",
          .subjects = {subject}};
}

Finding WrongDeallocator(const Subject& subject) {
  return {
      .rule = Rule::kFreeWrongDeallocator,
      .message = absl::StrCat("is the wrong call to release ", DescribeMemory(subject.allocation)),
      .hint = absl::StrCat("use ", DeallocatorOf(subject.allocation.kind).name),
      .subjects = {subject}};
}

MaybeFinding CheckCudaMemory(const Free& free, const Pointer& pointer, const Call& call) {
  const Allocation& allocation = pointer.region.allocation;
  if (allocation.kind == MemoryKind::kGraph || allocation.has_unknown_extent || !call.failed()) {
    return std::nullopt;
  }
  const Subject subject = pointer.Subjects().front();
  if (allocation.id == 0) {
    return Finding{.rule = Rule::kFreeWrongDeallocator,
                   .message = absl::StrCat("was given ", pointer.Describe(),
                                           " that no allocation call returned"),
                   .hint = "a __device__ variable, or memory imported from elsewhere, is not freed",
                   .subjects = {subject}};
  }
  const Way expected = DeallocatorOf(allocation.kind).way;
  // Some memory can be released by several calls, so only CUDA's refusal proves this call wrong.
  const bool is_wrong_call = call.status == CUDA_ERROR_INVALID_VALUE ||
                             call.status == CUDA_ERROR_NOT_SUPPORTED ||
                             call.status == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
  if (free.address == allocation.base) {
    return expected != free.way && is_wrong_call ? MaybeFinding(WrongDeallocator(subject))
                                                 : std::nullopt;
  }
  return Finding{
      .rule = Rule::kFreeInterior,
      .message =
          absl::StrCat("was given an interior pointer, ", Bytes(free.address - allocation.base),
                       " after the start of its allocation"),
      .hint = absl::StrCat("pass the address that was allocated, ", Hex(allocation.base)),
      .subjects = {subject}};
}

MaybeFinding CheckHostMemory(const Free& free, const Call& call, const State& state) {
  if (!call.failed()) return std::nullopt;
  // Find a double free: freed pinned memory may stay mapped, and unregistered memory always does.
  const auto freed = state.memory().table().FindFreed(free.address);
  if (freed && freed->allocation.base == free.address &&
      DeallocatorOf(freed->allocation.kind).way == free.way) {
    return FreedAgain({"the pointer", free.address, freed->allocation, freed->release});
  }
  const Handle array = state.handles(HandleKind::kArray).Find(free.address);
  if (array.id != 0 && !array.destroyed) {
    return WrongDeallocator({"the handle", free.address, AsAllocation(array)});
  }
  Finding finding{
      .rule = Rule::kFreeHostPointer,
      .message = absl::StrCat("was given ", Hex(free.address),
                              ", pageable host memory that CUDA did not allocate"),
      .hint = HintForHostAddress(free.address,
                                 "memory from malloc or new goes back to free or delete", state)};
  if (free.way == Way::kUnregister) {
    finding.message =
        absl::StrCat("was given ", Hex(free.address), ", host memory that is not registered");
    finding.hint = "its registration may have failed unnoticed";
  }
  return finding;
}

}  // namespace

MaybeFinding Check(const Free& free, const Call& call, const State& state) {
  if (free.address == 0) return std::nullopt;
  if (!call.failed() && (call.subject != 0 || state.memory().table().FindBounds(free.address)))
    return std::nullopt;
  Pointer pointer("the pointer", free.address, call, state);
  // The driver may keep a destroyed graph's memory mapped.
  if (call.failed() && pointer.IsCuda() && pointer.region.allocation.id == 0) {
    pointer.region = state.memory().FindOfDestroyedGraph(free.address).value_or(pointer.region);
  }
  // CUDA refuses to free a graph's memory that is not live, and a free node runs only later.
  if (pointer.region.allocation.kind == MemoryKind::kGraph && !call.failed()) return std::nullopt;
  if (pointer.IsNotYetAllocated()) return CheckExists(pointer, "frees", call, state);
  if (pointer.IsCuda()) return CheckCudaMemory(free, pointer, call);
  if (pointer.IsPageable()) return CheckHostMemory(free, call, state);
  // Programs unmap whole reservations, mapped or not.
  if (free.way == Way::kUnmap && !call.failed()) return std::nullopt;
  if (pointer.region.is == Region::Is::kFreed) {
    Finding finding = FreedAgain(pointer.Subjects().front());
    if (pointer.region.has_lost_its_graph) {
      finding.hint = "it was the memory of a graph, since destroyed, that had its own free for it";
    }
    return finding;
  }
  return call.failed() ? CheckExists(pointer, "frees", call, state) : std::nullopt;
}

MaybeFinding Check(const DestroyHandle& destroy, const Call&, const State& state) {
  if (destroy.kind != HandleKind::kArray) return std::nullopt;
  const Handle array = state.handles(HandleKind::kArray).Find(destroy.handle);
  if (array.destroyed) {
    return FreedAgain({"the array", destroy.handle, AsAllocation(array), array.destroyed});
  }
  const std::optional<Allocation> live = state.memory().table().Find(destroy.handle);
  if (!live || !live->IsDeviceOnly()) return std::nullopt;
  return WrongDeallocator({"the pointer", destroy.handle, *live});
}

}  // namespace cuvet
