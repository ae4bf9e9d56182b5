#ifndef CUVET_CORE_STACK_UNWINDER_H_
#define CUVET_CORE_STACK_UNWINDER_H_

#include <cstdint>
#include <span>

#include "core/base/per_thread.h"
#include "core/base/processor.h"

namespace cuvet {

struct StackBounds {
  Address begin = 0;
  Address end = 0;

  bool Contains(Address address) const { return address >= begin && address < end; }
};

const StackBounds& ThisThreadsStack();

// Walks stacks fast enough to do so at every launch. libgcc decodes a return address's unwind
// table once; from then on its frame costs a probe of this thread's cache and two loads.
class Unwinder {
 public:
  // Fills `pcs` with return addresses from `start` outwards and returns their number. The walk
  // ends early at code with no unwind table, or with a frame that only a DWARF expression finds.
  size_t Unwind(Frame start, std::span<Address> pcs) const;

 private:
  struct Step {
    enum class Base : uint8_t { kNone, kStackPointer, kFramePointer };

    Address pc;
    int32_t frame_end;  // From the base register.
    int16_t saved_fp;   // From the frame's end; zero if the register is left alone.
    Base base;
  };
  struct Cache {
    static constexpr size_t kSlots = 8192;

    const Step& Find(Address pc);

    size_t used = 0;
    Step steps[kSlots] = {};
  };

  static Step Decode(Address pc);

  PerThread<Cache> caches_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_UNWINDER_H_
