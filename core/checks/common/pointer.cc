#include "core/checks/common/pointer.h"

#include <driver_types.h>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/stack/frameworks.h"

namespace cuvet {
namespace {

using Is = Region::Is;

Finding UseAfterFree(const Pointer& pointer, std::string_view verb, const Call& call) {
  const Release& release = pointer.region.release;
  Finding finding{.rule = Rule::kUseAfterFree,
                  .message = absl::StrCat(verb, " ", pointer.Named(),
                                          !pointer.IsNotYetAllocated() ? ", which was freed"
                                          : pointer.region.has_lost_its_graph
                                              ? ", which no replay allocated"
                                              : ", which no replay has allocated yet"),
                  .subjects = pointer.Subjects()};
  if (release.with_context) {
    finding.hint = kContextEndHint;
  } else if (release.stream != StreamId::kNone) {
    finding.hint = "a stream-ordered free must be enqueued after the memory's last use";
    // Only a warning across streams: something that cuvet cannot see may delay the free.
    if (call.stream != StreamId::kNone && release.stream != call.stream) {
      finding.severity = Severity::kWarning;
    }
  }
  if (pointer.region.allocation.kind == MemoryKind::kGraph) finding.hint = kGraphMemoryHint;
  if (pointer.region.has_lost_its_graph) {
    finding.detail = "it is memory of a graph that has been destroyed";
  }
  return finding;
}

Finding UnknownPointer(const Pointer& pointer, std::string_view verb, const State& state) {
  Finding finding{
      .rule = Rule::kUnknownPointer,
      .message = absl::StrCat(verb, " ", pointer.Named(), ", an unknown pointer"),
      .detail = "it is in no CUDA allocation, and is not mapped on the host",
      .hint = "it may be uninitialised, freed long ago, out of bounds, or another process's"};
  if (state.memory().virtual_ranges().Has(pointer.address)) {
    finding.detail = "cuMemAddressReserve has set the address aside, but nothing is mapped there";
    finding.hint = "map memory there first, with cuMemMap and cuMemSetAccess";
    return finding;
  }
  const auto below = state.memory().table().FindBelow(pointer.address);
  if (below && !below->has_unknown_extent &&
      pointer.address - below->end() <= std::max(8 * below->size, kPageBytes)) {
    finding.hint = "the nearest allocation before it is shown below";
    finding.subjects = {{pointer.role, pointer.address, *below, std::nullopt, pointer.access}};
  }
  return finding;
}

}  // namespace

Pointer::Pointer(std::string role, Address address, const Call& call, const State& state)
    : Pointer(std::move(role), address, state) {
  if (const std::optional<Tensor> found = state.memory().tensors().Find(address);
      found && IsCuda() && (found->is_live() || !found->is_in_graph_pool)) {
    tensor = state.memory().RegionOf(*found, address);
  }
  if (region.is != Is::kReserved) return;
  // A captured node runs after a replay has allocated the memory, unless its stream just freed it.
  const bool follows_its_free = call.stream != StreamId::kNone &&
                                region.release.stream == call.stream &&
                                region.release.time > state.captures().latest_start();
  region.is = call.capturing && !follows_its_free ? Is::kCuda : Is::kFreed;
}

std::string Pointer::Named() const { return absl::StrCat(role, " (", Hex(address), ")"); }

std::string Pointer::Describe() const {
  return IsCuda() ? DescribeMemory(region.allocation) : "pageable host memory";
}

std::vector<Subject> Pointer::Subjects() const {
  if (tensor) {
    const bool is_freed = tensor->is == Is::kFreed;
    return {{role, address, tensor->allocation,
             is_freed ? std::optional(tensor->release) : std::nullopt, access}};
  }
  if (IsCuda() || IsNotYetAllocated())
    return {{role, address, region.allocation, std::nullopt, access}};
  if (region.is == Is::kFreed) return {{role, address, region.allocation, region.release, access}};
  return {};
}

bool IsAgainstTensor(const Pointer& pointer, const State& state) {
  if (!pointer.tensor || !pointer.access) return false;
  const Allocation& block = pointer.region.allocation;
  const bool is_whole_block = pointer.address == block.base && pointer.access->end == block.end();
  return !is_whole_block && !state.memory().tensors().Allows(pointer.address, pointer.access->end);
}

static MaybeFinding CheckTensorIsLive(const Pointer& pointer, std::string_view verb,
                                      const State& state) {
  if (!IsAgainstTensor(pointer, state) || pointer.tensor->is != Is::kFreed) return std::nullopt;
  return FreedTensor(Rule::kUseAfterFree,
                     absl::StrCat(verb, " ", pointer.Named(), ", a tensor that was freed"),
                     pointer);
}

Finding FreedTensor(Rule rule, std::string message, const Pointer& pointer) {
  return {.rule = rule,
          .message = std::move(message),
          .detail = "its memory is back in the cache, and any new tensor may get it",
          .hint =
              "an address does not keep its tensor alive: hold the tensor until the work has been "
              "enqueued",
          .subjects = pointer.Subjects(),
          .severity = Severity::kWarning};
}

bool IsScaledToNothing(const LibraryOperand& operand, const LibraryCall& library,
                       const State& state) {
  if (!operand.scaled_by || library.are_scalars_on_device) return false;
  const LibraryScalar& scalar = library.scalars.begin()[*operand.scaled_by];
  const CachedRegion memory = state.memory().FindCached(scalar.address);
  if (memory.is != Is::kPageable && (memory.is != Is::kCuda || memory.IsDeviceOnly())) return false;
  const auto* bytes = reinterpret_cast<const char*>(scalar.address);
  // The last bit is the sign, and zero may have either.
  return scalar.bytes == 0 ||
         ((bytes[scalar.bytes - 1] & INT8_MAX) == 0 &&
          std::all_of(bytes, bytes + scalar.bytes - 1, [](char byte) { return byte == 0; }));
}

bool IsCalledByNvidiaLibrary(const Call& call) {
  return IsNvidiaLibrary(FrameworkAt(call.origin.pc));
}

MaybeFinding CheckExists(const Pointer& pointer, std::string_view verb, const Call& call,
                         const State& state) {
  if (pointer.region.is == Is::kFreed) return UseAfterFree(pointer, verb, call);
  if (MaybeFinding found = CheckTensorIsLive(pointer, verb, state)) return found;
  // Memory that a captured call names need not exist until the graph runs.
  if (pointer.region.is != Is::kNothing || (call.capturing && !call.failed())) return std::nullopt;
  if (pointer.address < kLowestAddress) {
    return Finding{
        .rule = Rule::kNullPointer,
        .message = absl::StrCat(verb, " ", pointer.Named(), ", a null pointer",
                                pointer.address != 0 ? " plus an offset" : ""),
        .hint = "it may never have been allocated, or its allocation may have failed unnoticed"};
  }
  if (MaybeFinding truncated = CheckTruncation(pointer, state)) return truncated;
  return UnknownPointer(pointer, verb, state);
}

std::optional<Subject> FindWholePointer(Address address, const State& state) {
  const std::optional<Allocation> origin = state.memory().FindTruncated(address);
  if (!origin) return std::nullopt;
  const Address whole = origin->base + static_cast<uint32_t>(address - origin->base);
  return Subject{"the whole pointer", whole, *origin};
}

MaybeFinding CheckTruncation(const Pointer& pointer, const State& state) {
  if (pointer.region.is != Is::kNothing) return std::nullopt;
  const std::optional<Subject> whole = FindWholePointer(pointer.address, state);
  if (!whole) return std::nullopt;
  return Finding{
      .rule = Rule::kTruncatedPointer,
      .message = absl::StrCat("was given ", pointer.Named(), ", a pointer truncated to 32 bits",
                              pointer.address > UINT32_MAX ? " and sign-extended" : ""),
      .detail = absl::StrCat("it is the low half of ", Hex(whole->address)),
      .hint = "an address passed through an int; in a binding, declare it as a 64-bit type",
      .subjects = {*whole}};
}

Finding UnreachableArgument(const Pointer& pointer, int device) {
  const MemoryKind kind = pointer.region.allocation.kind;
  return {.rule = Rule::kLaunchUnreachableArgument,
          .message = absl::StrCat(pointer.role, " in memory that device ", device, " cannot reach"),
          .detail = absl::StrCat(Hex(pointer.address), " is ", pointer.Describe(),
                                 ", and there is no peer access to it"),
          .hint = absl::StrCat("launch on the memory's device, or grant access with ",
                               kind == MemoryKind::kPool      ? "cudaMemPoolSetAccess"
                               : kind == MemoryKind::kMapping ? "cuMemSetAccess"
                                                              : "cudaDeviceEnablePeerAccess"),
          .subjects = pointer.Subjects()};
}

MaybeFinding CheckNotNegative(std::string_view name, size_t size) {
  const auto as_signed = static_cast<int64_t>(size);
  if (as_signed >= 0) return std::nullopt;
  Finding finding{.rule = Rule::kSizeOverflow,
                  .message = absl::StrCat("was given a negative ", name, ", ", as_signed),
                  .detail = absl::StrCat("as a size_t, that is ", Grouped(size)),
                  .hint = "a subtraction may have gone below zero"};
  if (as_signed >= INT32_MIN) {
    absl::StrAppend(&finding.hint, ", or a 32-bit int may have overflowed on its way to ",
                    Grouped(static_cast<uint32_t>(size)), "; compute sizes in size_t");
  }
  return finding;
}

MaybeFinding CheckDeviceExists(std::string_view name, int device, const State& state) {
  const std::optional<int> count = state.driver().DeviceCount();
  if (!count || (device >= 0 && device < *count)) return std::nullopt;
  return Finding{
      .rule = Rule::kInvalidDevice,
      .message = absl::StrCat("names device ", device, " as ", name, ", but it does not exist"),
      .detail = absl::StrCat("this process sees ", Counted(*count, "device"),
                             ", so the highest ordinal is ", *count - 1),
      .hint = "ordinals count from 0 within CUDA_VISIBLE_DEVICES"};
}

std::string HintForOverrun(size_t bytes, Address address, const Allocation& allocation) {
  const size_t offset = address - allocation.base;
  const size_t remaining = allocation.size - offset;
  if (offset != 0 && bytes <= allocation.size) {
    return absl::StrCat("the size would fit from the allocation's start, but the pointer is ",
                        Bytes(offset), " in");
  }
  if (const size_t factor = bytes / remaining;
      bytes % remaining == 0 && (factor == 2 || factor == 4 || factor == 8 || factor == 16)) {
    return absl::StrCat("the size is exactly ", factor, " times what fits; is an element's size ",
                        "applied twice here, or missing from the allocation?");
  }
  if (bytes > INT32_MAX && bytes <= UINT32_MAX && allocation.size <= INT32_MAX) {
    return absl::StrCat("as a 32-bit int the size is negative, ", static_cast<int32_t>(bytes));
  }
  return "";
}

std::string HintForHostAddress(Address address, std::string_view otherwise, const State& state) {
  if (state.handles(HandleKind::kArray).Find(address).id != 0) {
    return "it is an array's handle, not a pointer: arrays have calls of their own, such as "
           "cudaMemcpy2DToArray";
  }
  std::string guess;
  if (state.host().IsOnThisStack(address)) {
    guess = "it is on the stack: a local array, or a pointer's own address, taken with &";
  } else if (const auto variable = state.host().VariableAt(address)) {
    guess = absl::StrCat("if ", variable->name,
                         " is a __device__ variable, the host has only its symbol: use ",
                         "cudaMemcpyToSymbol, cudaMemcpyFromSymbol or cudaGetSymbolAddress");
  }
  return absl::StrCat(otherwise, otherwise.empty() || guess.empty() ? "" : "; ", guess);
}

bool CanUsePageableMemory(int device, const State& state) {
  return state.driver().DeviceAttribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                                        std::max(device, 0)) != 0;
}

MaybeFinding CheckSymbol(Address symbol, const Call& call, const State& state) {
  if (call.status != cudaErrorInvalidSymbol) return std::nullopt;
  const Pointer pointer("the symbol", symbol, state);
  Finding finding{.rule = Rule::kInvalidSymbol,
                  .message = absl::StrCat("was given ", Hex(symbol), ", which is no device symbol"),
                  .hint =
                      "pass a __device__ or __constant__ variable itself, not its name in a "
                      "string, its address or one of its elements",
                  .subjects = pointer.Subjects()};
  if (pointer.IsCuda()) {
    finding.detail = absl::StrCat("it is an address in ", pointer.Describe());
    finding.hint = "an address needs no symbol call: use cudaMemcpy";
  } else if (state.host().IsOnThisStack(symbol)) {
    finding.detail = "it is on the stack, as the temporary is that &symbol makes";
    finding.hint = "pass the variable itself, without &";
  } else if (const auto variable = state.host().VariableAt(symbol)) {
    finding.detail = variable->address == symbol
                         ? absl::StrCat("it is the host's variable ", variable->name)
                         : absl::StrCat("it is ", Bytes(symbol - variable->address), " into ",
                                        variable->name, "; pass that as the offset");
  }
  return finding;
}

}  // namespace cuvet
