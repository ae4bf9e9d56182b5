#ifndef CUVET_CORE_STACK_UNWINDER_H_
#define CUVET_CORE_STACK_UNWINDER_H_

#include <ucontext.h>

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/per_thread.h"
#include "core/base/processor.h"
#include "core/base/thread_cache.h"
#include "core/base/thread_stack.h"

namespace cuvet {

// Walks stacks fast enough to do so at every allocation. libgcc decodes a return address's unwind
// table once; from then on its frame costs a probe of this thread's cache and two loads.
class Unwinder {
 public:
  // Fills `pcs` with return addresses from `start`, a frame of this thread, outwards, and returns
  // their number. `places`, if given, receives where each is stored. Code with no unwind table is
  // passed by its frame pointer, if that leads back to code with one, and else ends the walk.
  size_t Unwind(Frame start, std::span<Address> pcs, Address* places = nullptr) const;

  // The first frame from `start` outwards whose pc is wanted, unless a frame on the way has no
  // ordinary unwind table. It neither allocates nor trusts the stack.
  static std::optional<Frame> FindFrame(Frame start, absl::FunctionRef<bool(Address)> is_wanted);

  // If FindFrame shows that `start` is a frame in a signal handler, the registers of the code that
  // the signal interrupted. Null otherwise.
  static const mcontext_t* FindInterrupted(Frame start);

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
    static constexpr size_t kFewestSlots = 128;
    static constexpr size_t kMostSlots = 8192;

    const Step& Find(Address pc);
    // The step for `pc`, or else the unused entry where it belongs.
    Step& PlaceOf(Address pc);
    // Doubles the table, or empties it if it is as large as it may be.
    void MakeRoom();

    size_t used = 0;
    bool has_grown = false;
    uint64_t unloads = 0;  // The UnloadCount() for which the steps hold.
    std::vector<Step> steps = std::vector<Step>(kFewestSlots);
  };

  static Step Decode(Address pc);

  PerThread<Cache> caches_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_UNWINDER_H_
