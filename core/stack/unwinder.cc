#include "core/stack/unwinder.h"

#include <unwind.h>

#include <utility>

#include "core/base/host_memory.h"
#include "core/base/loaded_objects.h"
#include "core/stack/raw_memory.h"

// libgcc has no header for these, but their ABI has been frozen since GCC 3.
extern "C" {
struct GccFrameState {
  void* cfa;
  void* eh_ptr;
  long cfa_offset;
  long args_size;
  long reg_or_offset[cuvet::kDwarfRegisterCount + 1];
  unsigned short cfa_reg;
  unsigned short retaddr_column;
  char saved[cuvet::kDwarfRegisterCount + 1];
};
struct GccDwarfBases {
  void* text;
  void* data;
  void* function;
};
GccFrameState* __frame_state_for(void* pc, GccFrameState* state);
const void* _Unwind_Find_FDE(void* pc, GccDwarfBases* bases);
}

namespace cuvet {
namespace {

constexpr char kUnsaved = 0;
constexpr char kSavedAtOffset = 1;

// On a coroutine's stack, whose end is unknown, a larger frame is taken for a broken one.
constexpr Address kLargestForeignFrame = 1 << 20;

// The return addresses found so far, and if wanted where each is stored.
struct Output {
  bool IsFull() const { return depth == pcs.size(); }
  void Add(const Frame& frame) {
    if (places != nullptr) places[depth] = frame.sp - sizeof(Address);
    pcs[depth++] = frame.pc;
  }

  std::span<Address> pcs;
  Address* places;
  size_t depth = 0;
};

// Falls back on libgcc's unwinder, which is ten times slower. Adds the frames between `frame` and
// the last one that libgcc can reach, and returns that last one, or else `frame`.
Frame WalkWithLibgcc(Frame frame, Output& out) {
  struct Walk {
    Output& out;
    Frame last;
    bool has_moved = false;
  } walk{out, frame};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& [out, last, has_moved] = *static_cast<Walk*>(data);
        const Address pc = _Unwind_GetIP(context);
        const Address sp = _Unwind_GetCFA(context);
        if (pc == 0 || out.IsFull()) return _URC_END_OF_STACK;
        if (sp <= last.sp) return _URC_NO_REASON;
        if (std::exchange(has_moved, true)) out.Add(last);
        last = {pc, sp, _Unwind_GetGR(context, kDwarfFramePointer)};
        return _URC_NO_REASON;
      },
      &walk);
  return walk.last;
}

// Tests whether addresses are readable, with one system call for each run within a page.
class ReadablePages {
 public:
  bool Contains(Address address) {
    if (address / kPageBytes == last_) return true;
    const bool is_readable = IsReadable(address);
    if (is_readable) last_ = address / kPageBytes;
    return is_readable;
  }

 private:
  Address last_ = UINTPTR_MAX;
};

}  // namespace

Unwinder::Step Unwinder::Decode(Address pc) {
  const Step last{.pc = pc, .base = Step::Base::kOutermost};
  // The step for generated code, whose unwind table, if any, is in another copy of libgcc.
  constexpr int16_t kLinkBytes = 2 * sizeof(Address);
  const Step guess{pc, kLinkBytes, -kLinkBytes, Step::Base::kGuess};
  // The step for a frame that only libgcc can unwind, such as a realigned or signal frame.
  const Step unusual{.pc = pc, .base = Step::Base::kOther};
  void* call = reinterpret_cast<void*>(pc - 1);
  GccDwarfBases bases;
  GccFrameState state = {};
  // Without a table, __frame_state_for would read the code at `pc`, which may not be mapped.
  if (_Unwind_Find_FDE(call, &bases) == nullptr) return guess;
  if (__frame_state_for(call, &state) == nullptr) return unusual;
  if (state.saved[kDwarfReturnAddress] != kSavedAtOffset) return last;
  const char fp_rule = state.saved[kDwarfFramePointer];
  const long saved_fp = fp_rule == kSavedAtOffset ? state.reg_or_offset[kDwarfFramePointer] : 0;
  if (state.reg_or_offset[kDwarfReturnAddress] != -static_cast<long>(sizeof(Address)) ||
      (state.cfa_reg != kDwarfStackPointer && state.cfa_reg != kDwarfFramePointer) ||
      (fp_rule != kUnsaved && fp_rule != kSavedAtOffset) || saved_fp > 0 ||
      !std::in_range<int32_t>(state.cfa_offset) || !std::in_range<int16_t>(saved_fp)) {
    return unusual;
  }
  return {
      pc, static_cast<int32_t>(state.cfa_offset), static_cast<int16_t>(saved_fp),
      state.cfa_reg == kDwarfStackPointer ? Step::Base::kStackPointer : Step::Base::kFramePointer};
}

std::optional<Frame> Unwinder::FindFrame(Frame frame, absl::FunctionRef<bool(Address)> is_wanted) {
  while (IsReadable(frame.pc) && IsReadable(frame.pc + kSignalReturnCode.size())) {
    if (is_wanted(frame.pc)) return frame;
    const Step step = Decode(frame.pc);
    if (step.base != Step::Base::kStackPointer && step.base != Step::Base::kFramePointer) break;
    const Address end =
        (step.base == Step::Base::kStackPointer ? frame.sp : frame.fp) + step.frame_end;
    const Address return_place = end - sizeof(Address);
    const Address fp_place = step.saved_fp != 0 ? end + step.saved_fp : return_place;
    if (end <= frame.sp || !IsReadable(fp_place) || !IsReadable(return_place)) break;
    frame = {Peek(return_place), end, step.saved_fp != 0 ? Peek(fp_place) : frame.fp};
  }
  return std::nullopt;
}

const mcontext_t* Unwinder::FindInterrupted(Frame start) {
  const std::optional<Frame> frame = FindFrame(start, [](Address pc) {
    return std::string_view(reinterpret_cast<const char*>(pc), kSignalReturnCode.size()) ==
           kSignalReturnCode;
  });
  return frame ? &reinterpret_cast<const ucontext_t*>(frame->sp)->uc_mcontext : nullptr;
}

inline Unwinder::Step& Unwinder::Cache::PlaceOf(Address pc) {
  const size_t mask = steps.size() - 1;
  size_t slot = SlotOf<kMostSlots>(pc) & mask;
  while (steps[slot].pc != pc && steps[slot].pc != 0) slot = (slot + 1) & mask;
  return steps[slot];
}

void Unwinder::Cache::MakeRoom() {
  const bool may_grow = steps.size() < kMostSlots;
  const std::vector<Step> old =
      std::exchange(steps, std::vector<Step>(steps.size() * (may_grow ? 2 : 1)));
  for (const Step& step : old) {
    if (may_grow && step.pc != 0) PlaceOf(step.pc) = step;
  }
  if (!may_grow) used = 0;
}

inline const Unwinder::Step& Unwinder::Cache::Find(Address pc) {
  if (const Step& known = PlaceOf(pc); known.pc == pc) [[likely]] {
    return known;
  }
  if (used >= steps.size() * 3 / 4) MakeRoom();
  ++used;
  has_grown = true;
  return PlaceOf(pc) = Decode(pc);
}

size_t Unwinder::Unwind(Frame start, std::span<Address> pcs, Address* places) const {
  Cache& cache = caches_.Mine();
  // Another library may have taken the addresses of one that was unloaded.
  if (const uint64_t unloads = UnloadCount(); unloads != cache.unloads) [[unlikely]] {
    cache = {.unloads = unloads};
  }
  const StackBounds stack = ThisThreadsStack();
  const bool is_own_stack = stack.Contains(start.sp);
  Output out{pcs, places};
  ReadablePages readable;
  bool has_guessed = false;
  bool is_guessing = false;
  size_t certain = 0;  // Frames beyond these stand on a guess that nothing has confirmed yet.
  Frame frame = start;
  while (frame.pc != 0 && !out.IsFull()) {
    out.Add(frame);
    const Step& step = cache.Find(frame.pc);
    if (!is_guessing || step.base != Step::Base::kGuess) certain = out.depth;
    is_guessing = step.base == Step::Base::kGuess;
    has_guessed |= is_guessing;
    if (step.base == Step::Base::kOutermost) break;
    if (step.base == Step::Base::kOther) {
      if (has_guessed || IsOnTemporaryStack()) break;  // libgcc would not get this far.
      const Frame last = WalkWithLibgcc(frame, out);
      certain = out.depth;
      if (last.sp == frame.sp) break;
      frame = last;
      continue;
    }
    const Address sp = frame.sp;
    const Address end = (step.base == Step::Base::kStackPointer ? sp : frame.fp) + step.frame_end;
    // Neither a guess nor a wrong unwind table may lead off the stack.
    const Address limit = is_own_stack ? stack.end : sp + kLargestForeignFrame;
    if (end <= sp || end > limit || end + step.saved_fp < sp || end % sizeof(Address) != 0) break;
    const Address return_place = end - sizeof(Address);
    const Address fp_place = step.saved_fp != 0 ? end + step.saved_fp : return_place;
    if (has_guessed && !is_own_stack &&
        !(readable.Contains(fp_place) && readable.Contains(return_place))) {
      break;
    }
    frame = {Peek(return_place), end, step.saved_fp != 0 ? Peek(fp_place) : frame.fp};
  }
  return certain;
}

}  // namespace cuvet
