// Checks of pointers, sizes and device ordinals that several groups of rules share.
#ifndef CUVET_CORE_CHECKS_COMMON_POINTER_H_
#define CUVET_CORE_CHECKS_COMMON_POINTER_H_

#include <string>
#include <string_view>

#include "core/operations/library_call.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// Nothing is mapped below this, so a small number there is a null pointer plus an offset.
inline constexpr Address kLowestAddress = 1 << 16;

inline constexpr std::string_view kGraphMemoryHint =
    "a graph's allocation exists only from a replay of that graph until it is freed";

inline constexpr std::string_view kContextEndHint =
    "a device reset or a context's destruction frees all of its memory";

// A pointer that a call was given, and what it points to.
struct Pointer {
  Pointer(std::string role, Address address, const State& state)
      : role(std::move(role)), address(address), region(state.memory().FindOrAskDriver(address)) {}

  // As above, but also uses `call` to decide whether a graph's allocation counts as live or freed.
  Pointer(std::string role, Address address, const Call& call, const State& state);

  bool IsCuda() const { return region.is == Region::Is::kCuda; }
  // Whether this points into a graph's allocation that no replay has allocated or freed yet.
  bool IsNotYetAllocated() const {
    return region.is == Region::Is::kFreed && region.allocation.kind == MemoryKind::kGraph &&
           region.release.at == TraceId::kNone;
  }
  bool IsPageable() const { return region.is == Region::Is::kPageable; }

  // "dst (0x7f2ea2800000)"
  std::string Named() const;
  // "memory on device 0", "pageable host memory"
  std::string Describe() const;
  // The tensor or else the allocation, live or freed, that this points into, if any.
  std::vector<Subject> Subjects() const;

  std::string role;
  Address address;
  Region region;
  std::optional<Span> access;
  // The tensor inside `region`, live or freed. Only the constructor that takes a call sets it.
  std::optional<Region> tensor;
};

// Whether the access is to a freed tensor, or runs out of a live one. A copy of a whole block, as
// for a checkpoint, is about no one tensor.
bool IsAgainstTensor(const Pointer& pointer, const State& state);

// Whether the operand is multiplied by a scalar on the host that is zero, and so is not read.
bool IsScaledToNothing(const LibraryOperand& operand, const LibraryCall& library,
                       const State& state);

// Whether one of NVIDIA's libraries makes the call, with arguments of its own.
bool IsCalledByNvidiaLibrary(const Call& call);

// Reports a null, freed, truncated or wild pointer. `verb` starts the message, as in "reads".
MaybeFinding CheckExists(const Pointer& pointer, std::string_view verb, const Call& call,
                         const State& state);

// The address in a live allocation whose low 32 bits are `address`, if there is one.
std::optional<Subject> FindWholePointer(Address address, const State& state);
// Reports an unmapped pointer that equals the low 32 bits of an address in a live allocation.
MaybeFinding CheckTruncation(const Pointer& pointer, const State& state);

// Describes a kernel argument in memory that `device` cannot reach. Call NameKernel on the result.
Finding UnreachableArgument(const Pointer& pointer, int device);

// Reports a size that must have been negative in the program.
MaybeFinding CheckNotNegative(std::string_view name, size_t size);

MaybeFinding CheckDeviceExists(std::string_view name, int device, const State& state);

// Why an access of `bytes` from `address` may have been too long. Often empty.
std::string HintForOverrun(size_t bytes, Address address, const Allocation& allocation);

// The hint for a host address given as device memory: `otherwise`, then any likely cause.
std::string HintForHostAddress(Address address, std::string_view otherwise, const State& state);

// Whether the device can use any host address, as with HMM. True where that is not known.
bool CanUsePageableMemory(int device, const State& state);

// Explains a call that the runtime refused because `symbol` is not a device symbol.
MaybeFinding CheckSymbol(Address symbol, const Call& call, const State& state);

// The warning for a pointer into a freed tensor.
Finding FreedTensor(Rule rule, std::string message, const Pointer& pointer);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_COMMON_POINTER_H_
