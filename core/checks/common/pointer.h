// What every family of rules asks of a pointer, a size or a device.
#ifndef CUVET_CORE_CHECKS_COMMON_POINTER_H_
#define CUVET_CORE_CHECKS_COMMON_POINTER_H_

#include <string>
#include <string_view>

#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// Nothing is mapped below this, so a small number there is a null pointer plus an offset.
inline constexpr Address kLowestAddress = 1 << 16;

inline constexpr std::string_view kGraphMemoryHint =
    "a graph's allocation exists only from a replay of that graph until it is freed";

// A pointer that a call was given, and what it points to.
struct Pointer {
  Pointer(std::string role, Address address, const State& state)
      : role(std::move(role)), address(address), region(state.memory().FindOrAskDriver(address)) {}

  // For a call that uses the memory, which decides whether that of a graph is there.
  Pointer(std::string role, Address address, const Call& call, const State& state);

  bool IsCuda() const { return region.is == Region::Is::kCuda; }
  // Whether it is a graph's memory that has been neither allocated nor freed.
  bool IsUnborn() const {
    return region.is == Region::Is::kFreed && region.allocation.kind == MemoryKind::kGraph &&
           region.release.at == TraceId::kNone;
  }
  bool IsPageable() const { return region.is == Region::Is::kPageable; }

  // "dst (0x7f2ea2800000)"
  std::string Named() const;
  // "memory on device 0", "pageable host memory"
  std::string Describe() const;
  // The allocation that it points into, if there is or was one.
  std::vector<Subject> Subjects() const;

  std::string role;
  Address address;
  Region region;
  std::optional<Span> access;
};

// Reports a pointer to nothing: null, freed, cut to 32 bits or wild. `verb` is such as "reads".
MaybeFinding CheckExists(const Pointer& pointer, std::string_view verb, const Call& call,
                         const State& state);

// Reports a pointer to nothing that is the low half of a live allocation's address.
MaybeFinding CheckTruncation(const Pointer& pointer, const State& state);

// For a kernel's argument in memory that `device` cannot reach. NameKernel completes the message.
Finding UnreachableArgument(const Pointer& pointer, int device);

// Reports a size that must have been negative in the program.
MaybeFinding CheckNotNegative(std::string_view name, size_t size);

MaybeFinding CheckDeviceExists(std::string_view name, int device, const State& state);

// Why an access of `bytes` from `address` may have been too long. Often empty.
std::string HintForOverrun(size_t bytes, Address address, const Allocation& allocation);

// What the program may have meant by a host address where it needs device memory, or `otherwise`.
std::string HintForHostAddress(Address address, std::string_view otherwise, const State& state);

// Whether the device can use any host address, as with HMM. True where that is not known.
bool CanUsePageableMemory(int device, const State& state);

// Explains a call that the runtime refused because `symbol` is none.
MaybeFinding CheckSymbol(Address symbol, const Call& call, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_COMMON_POINTER_H_
