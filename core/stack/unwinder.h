#ifndef CUVET_CORE_STACK_UNWINDER_H_
#define CUVET_CORE_STACK_UNWINDER_H_

#include <cstdint>
#include <span>

#include "core/base/per_thread.h"
#include "core/base/processor.h"
#include "core/base/thread_cache.h"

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
  // Fills `pcs` with return addresses from `start`, a frame of this thread, outwards, and returns
  // their number. The walk ends early at code with no unwind table.
  size_t Unwind(Frame start, std::span<Address> pcs) const { return Walk(start, pcs, nullptr); }

  static constexpr size_t kRecognisedDepth = 24;

  // The top of the same stack, quicker still where it was seen before: its return addresses are
  // only compared in place. `hint` tells apart stacks that start alike. The result lasts until this
  // thread's next call.
  std::span<const Address> Recognise(Frame start, Address hint) const {
    KnownStacks& stacks = known_.Mine();
    const size_t slot = SlotOf<KnownStacks::kSlots>(start.pc ^ (start.sp << 16) ^ hint);
    const Known& known = stacks.slots[slot].IsAt(start)       ? stacks.slots[slot]
                         : stacks.slots[slot ^ 1].IsAt(start) ? stacks.slots[slot ^ 1]
                                                              : Learn(start, slot, stacks);
    return {known.pcs, known.depth};
  }

 private:
  struct Step {
    enum class Base : uint8_t { kNone, kStackPointer, kFramePointer, kOther };

    Address pc;
    int32_t frame_end;  // From the base register.
    int16_t saved_fp;   // From the frame's end; zero if the register is left alone.
    Base base;
  };
  struct Known {
    [[gnu::no_sanitize_address, gnu::no_sanitize_thread]] bool IsAt(Frame start) const {
      if (sp != start.sp || pcs[0] != start.pc) return false;
      for (size_t i = 1; i < depth; ++i) {
        if (*reinterpret_cast<const Address*>(sp + offsets[i]) != pcs[i]) return false;
      }
      return true;
    }

    Address sp;
    size_t depth;
    uint32_t offsets[kRecognisedDepth];  // Of each return address, from sp.
    Address pcs[kRecognisedDepth];
  };
  struct KnownStacks {
    static constexpr size_t kSlots = 1024;
    Known slots[kSlots] = {};
  };
  struct Cache {
    static constexpr size_t kSlots = 8192;

    const Step& Find(Address pc);

    size_t used = 0;
    Step steps[kSlots] = {};
  };

  static Step Decode(Address pc);
  size_t Walk(Frame start, std::span<Address> pcs, uint32_t* offsets) const;
  const Known& Learn(Frame start, size_t slot, KnownStacks& stacks) const;

  PerThread<Cache> caches_;
  PerThread<KnownStacks> known_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_UNWINDER_H_
