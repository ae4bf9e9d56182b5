#ifndef CUVET_CORE_STACK_UNWINDER_H_
#define CUVET_CORE_STACK_UNWINDER_H_

#include <cstdint>
#include <span>
#include <utility>

#include "core/base/per_thread.h"
#include "core/base/processor.h"
#include "core/base/thread_cache.h"

namespace cuvet {

struct StackBounds {
  Address begin = 0;
  Address end = 0;

  bool Contains(Address address) const { return address >= begin && address < end; }
};

StackBounds AskForThisThreadsStack();

inline const StackBounds& ThisThreadsStack() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local StackBounds bounds;
  if (bounds.end == 0) [[unlikely]] {
    bounds = AskForThisThreadsStack();
  }
  return bounds;
}

// Walks stacks fast enough to do so at every allocation. libgcc decodes a return address's unwind
// table once; from then on its frame costs a probe of this thread's cache and two loads.
class Unwinder {
 public:
  // Fills `pcs` with return addresses from `start`, a frame of this thread, outwards, and returns
  // their number. `places`, if given, receives where each is stored. Code with no unwind table is
  // passed by its frame pointer, if that leads back to code with one, and else ends the walk.
  size_t Unwind(Frame start, std::span<Address> pcs, Address* places = nullptr) const;

  // Whether this thread has met a return address for the first time since it last asked.
  bool HasMetNewCode() const { return std::exchange(caches_.Mine().has_grown, false); }

 private:
  struct Step {
    enum class Base : uint8_t { kOutermost, kStackPointer, kFramePointer, kGuess, kOther };

    Address pc;
    int32_t frame_end;  // From the base register.
    int16_t saved_fp;   // From the frame's end; zero if the register is left alone.
    Base base;
  };
  struct Cache {
    static constexpr size_t kSlots = 8192;

    const Step& Find(Address pc);

    size_t used = 0;
    bool has_grown = false;
    Step steps[kSlots] = {};
  };

  static Step Decode(Address pc);

  PerThread<Cache> caches_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_UNWINDER_H_
