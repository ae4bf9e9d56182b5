#include "core/stack/unwinder.h"

#include <pthread.h>
#include <unwind.h>

#include <algorithm>
#include <utility>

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

[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] inline Address Load(Address address) {
  return *reinterpret_cast<const Address*>(address);
}

// The return addresses found so far, and if wanted where each is stored.
struct Output {
  bool IsFull() const { return depth == pcs.size(); }
  void Add(Address pc, Address sp) {
    if (offsets != nullptr) offsets[depth] = static_cast<uint32_t>(sp - sizeof(Address) - start_sp);
    pcs[depth++] = pc;
    last_sp = sp;
  }

  std::span<Address> pcs;
  uint32_t* offsets;
  Address start_sp;
  Address last_sp = 0;
  size_t depth = 0;
};

// libgcc's own walk, ten times slower, adds what lies beyond the frames already found.
_Unwind_Reason_Code AddOuterFrame(_Unwind_Context* context, void* data) {
  auto& out = *static_cast<Output*>(data);
  const Address pc = _Unwind_GetIP(context);
  if (pc == 0 || out.IsFull()) return _URC_END_OF_STACK;
  if (const Address sp = _Unwind_GetCFA(context); sp > out.last_sp) out.Add(pc, sp);
  return _URC_NO_REASON;
}

}  // namespace

const StackBounds& ThisThreadsStack() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local StackBounds bounds;
  if (bounds.end != 0) [[likely]] {
    return bounds;
  }
  bounds = {1, 1};
  if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* begin = nullptr;
    size_t size = 0;
    if (pthread_attr_getstack(&attributes, &begin, &size) == 0) {
      bounds = {reinterpret_cast<Address>(begin), reinterpret_cast<Address>(begin) + size};
    }
    pthread_attr_destroy(&attributes);
  }
  return bounds;
}

Unwinder::Step Unwinder::Decode(Address pc) {
  const Step last{.pc = pc, .base = Step::Base::kNone};
  // Such as a frame that is realigned, or a signal's.
  const Step unusual{.pc = pc, .base = Step::Base::kOther};
  void* call = reinterpret_cast<void*>(pc - 1);
  GccDwarfBases bases;
  GccFrameState state = {};
  // Without a table, __frame_state_for would read the code at `pc`, which may not be mapped.
  if (_Unwind_Find_FDE(call, &bases) == nullptr) return last;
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

inline const Unwinder::Step& Unwinder::Cache::Find(Address pc) {
  size_t slot = SlotOf<kSlots>(pc);
  for (; steps[slot].pc != 0; slot = (slot + 1) % kSlots) {
    if (steps[slot].pc == pc) [[likely]] {
      return steps[slot];
    }
  }
  if (++used > kSlots * 3 / 4) {
    std::ranges::fill(steps, Step{});
    used = 1;
    slot = SlotOf<kSlots>(pc);
  }
  return steps[slot] = Decode(pc);
}

const Unwinder::Known& Unwinder::Learn(Frame start, size_t slot, KnownStacks& stacks) const {
  stacks.slots[slot ^ 1] = stacks.slots[slot].sp != 0 ? stacks.slots[slot] : stacks.slots[slot ^ 1];
  Known& known = stacks.slots[slot];
  known.depth = Walk(start, known.pcs, known.offsets);
  // A coroutine's stack may be gone, or shorter, the next time.
  const StackBounds stack = ThisThreadsStack();
  const bool is_own =
      known.depth > 0 && stack.Contains(start.sp) &&
      (known.depth == 1 || stack.Contains(start.sp + known.offsets[known.depth - 1]));
  known.sp = is_own ? start.sp : 0;
  return known;
}

size_t Unwinder::Walk(Frame start, std::span<Address> pcs, uint32_t* offsets) const {
  Cache& cache = caches_.Mine();
  const StackBounds stack = ThisThreadsStack();
  const bool is_own_stack = stack.Contains(start.sp);
  Output out{pcs, offsets, start.sp};
  auto [pc, sp, fp] = start;
  while (pc != 0 && !out.IsFull()) {
    out.Add(pc, sp);
    const Step& step = cache.Find(pc);
    if (step.base == Step::Base::kOther) _Unwind_Backtrace(AddOuterFrame, &out);
    if (step.base == Step::Base::kOther || step.base == Step::Base::kNone) break;
    const Address end = (step.base == Step::Base::kStackPointer ? sp : fp) + step.frame_end;
    // A step cached for a library that has since been unloaded must not lead off the stack.
    const Address limit = is_own_stack ? stack.end : sp + kLargestForeignFrame;
    if (end <= sp || end > limit || end + step.saved_fp < sp || end % sizeof(Address) != 0) break;
    pc = Load(end - sizeof(Address));
    if (step.saved_fp != 0) fp = Load(end + step.saved_fp);
    sp = end;
  }
  return out.depth;
}

}  // namespace cuvet
