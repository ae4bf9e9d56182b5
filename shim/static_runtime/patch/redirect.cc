#include "shim/static_runtime/patch/redirect.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <vector>

#include "core/base/mappings.h"
#include "shim/static_runtime/patch/instructions.h"

namespace cuvet {
namespace {

// The generated code and data for one patched function.
struct Detour {
  char stub[48];        // Goes to the hook.
  char trampoline[32];  // The displaced instructions, and a jump to the rest of the function.
  RedirectedCall call;
};

// The memory that holds one Redirect call's detours. It is never freed, even after a dlclose.
struct Area {
  Address begin;
  Address end;
  const Area* next;
};

constinit std::atomic<const Area*> areas = nullptr;

Address AddressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }

bool Protect(Address begin, Address end, int protection) {
  return mprotect(reinterpret_cast<void*>(begin), end - begin, protection) == 0;
}

void* MapAt(Address address, size_t bytes) {
  void* wanted = reinterpret_cast<void*>(address);
  void* mapped = mmap(wanted, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == wanted) return mapped;
  if (mapped != MAP_FAILED) munmap(mapped, bytes);
  return nullptr;
}

// Free addresses at both ends of each gap between mappings, except where the heap or stack grows.
std::vector<Address> FreePlaces(size_t bytes) {
  std::vector<Address> places;
  Address gap_begin = kPageBytes;
  ForEachMapping([&](Address gap_end, Address mapping_end, std::string_view line) {
    if (gap_end >= gap_begin + bytes) {
      if (gap_begin > PageCeiling(AddressOf(sbrk(0)))) places.push_back(gap_begin);
      if (!line.ends_with("[stack]")) places.push_back(gap_end - bytes);
    }
    gap_begin = mapping_end;
  });
  return places;
}

// Maps memory that jumps can reach from all of [begin, end), and back.
void* MapNear(Address begin, Address end, size_t bytes) {
  for (const Address place : FreePlaces(bytes)) {
    if (!JumpReaches(std::max(end, place + bytes), std::min(begin, place))) continue;
    if (void* mapped = MapAt(place, bytes)) return mapped;
  }
  return nullptr;
}

void WriteJump(Address from, Address to) {
  std::ranges::copy(EncodeJump(from, to), reinterpret_cast<char*>(from));
}

// Returns where the jump to the detour belongs.
Address Build(const Redirection& redirection, Detour& detour) {
  const std::string_view function = redirection.function;
  const auto [offset, stack_bytes, displaced] = *PlaceForJump(function);
  char* after = std::ranges::copy(function.substr(0, displaced), detour.trampoline).out;
  const std::string_view rest = function.substr(displaced);
  std::ranges::copy(EncodeFarJump(JumpTarget(rest).value_or(AddressOf(rest.data()))), after);
  std::ranges::copy(
      EncodeStub(stack_bytes, &redirected_call, &detour.call, AddressOf(redirection.hook)),
      detour.stub);
  detour.call = {redirection.context, detour.trampoline};
  return AddressOf(function.data()) + offset;
}

}  // namespace

bool Redirect(std::span<const Redirection> redirections) {
  if (redirections.empty()) return true;
  Address begin = UINTPTR_MAX;
  Address end = 0;
  for (const Redirection& redirection : redirections) {
    const std::string_view function = redirection.function;
    if (!PlaceForJump(function)) return false;
    begin = std::min(begin, PageFloor(AddressOf(function.data())));
    end = std::max(end, PageCeiling(AddressOf(function.data()) + function.size()));
  }

  const size_t bytes = PageCeiling(redirections.size() * sizeof(Detour));
  auto* detours = static_cast<Detour*>(MapNear(begin, end, bytes));
  if (detours == nullptr) return false;
  std::vector<Address> jumps(redirections.size());
  for (size_t i = 0; i < jumps.size(); ++i) jumps[i] = Build(redirections[i], detours[i]);
  auto area = std::make_unique<Area>(AddressOf(detours), AddressOf(detours) + bytes, areas.load());

  // Keep the code executable while writing to it: a system may forbid making it executable again.
  constexpr int kCode = PROT_READ | PROT_EXEC;
  if (!Protect(area->begin, area->end, kCode) || !Protect(begin, end, kCode | PROT_WRITE)) {
    munmap(detours, bytes);
    return false;
  }
  for (Area* kept = area.release(); !areas.compare_exchange_weak(kept->next, kept);) {
  }
  for (size_t i = 0; i < jumps.size(); ++i) WriteJump(jumps[i], AddressOf(detours[i].stub));
  Protect(begin, end, kCode);
  return true;
}

bool IsRedirected(std::string_view function) {
  const std::optional<Address> target = PlacedJumpTarget(function);
  for (const Area* area = areas.load(); target && area != nullptr; area = area->next) {
    if (*target >= area->begin && *target < area->end) return true;
  }
  return false;
}

}  // namespace cuvet
