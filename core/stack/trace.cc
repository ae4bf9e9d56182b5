#include "core/stack/trace.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/exported_symbols.h"
#include "core/base/text.h"
#include "core/stack/known_stacks.h"
#include "core/stack/python_stack.h"

namespace cuvet {
namespace {

constexpr size_t kMaxPythonFrames = 1 << 18;

std::string ThisThreadsName() {
  char name[16] = {};
  prctl(PR_GET_NAME, name);
  return name;
}

bool IsAutogradThread() { return ThisThreadsName().starts_with("pt_autograd"); }

void NameThread(Trace& trace) {
  trace.thread_name = ThisThreadsName();
  trace.thread_id = static_cast<int>(syscall(SYS_gettid));
}

// The initial hash of a stack: everything that identifies it besides its return addresses.
[[gnu::always_inline]] inline uint64_t SeedOf(std::string_view api, Address pc, bool with_python,
                                              const PythonStack::Fingerprint& python,
                                              TraceId backward) {
  const uint64_t name = reinterpret_cast<Address>(api.data()) ^ (api.size() << 48);
  return Mix(Mix(UnloadCount() ^ static_cast<uint64_t>(backward) << 32, name, pc),
             with_python ? ~python.hash : 0);
}

[[gnu::always_inline]] inline uint64_t ShapeKeyOf(Frame origin, Address hint) {
  return Mix(Mix(0, origin.pc), origin.sp, hint);
}

// The shape under `key`, if it may be used to read the stack from `sp`. A coroutine's stack has an
// unknown end, so a wrong shape could read past it.
[[gnu::always_inline]] inline const StackShape* UsableShape(StackShapes& shapes, uint64_t key,
                                                            Address sp) {
  const StackBounds stack = ThisThreadsStack();
  const StackShape& shape = shapes.Find(key);
  return shape.tag != 0 && stack.Contains(sp) && shape.End(sp) <= stack.end ? &shape : nullptr;
}

[[gnu::always_inline]] inline TraceId LookUp(KnownTraces& known, uint64_t hash,
                                             const PythonStack& python, uint64_t time) {
  KnownTraces::Entry& entry = known.Find(hash);
  if (entry.time != time && entry.id != TraceId::kNone) [[unlikely]] {
    if (python.MayHaveNewCodeSince(entry.time)) return TraceId::kNone;
    entry.time = static_cast<uint32_t>(time);
  }
  return entry.id;
}

}  // namespace

TraceDepot::TraceDepot() = default;
TraceDepot::~TraceDepot() = default;

size_t TraceDepot::Unwind(Frame origin, std::span<Address> pcs, Address* places) const {
  const size_t depth = unwinder_.Unwind(origin, pcs, places);
  // New code on the stack may belong to a Python that was loaded late, so search again.
  if (unwinder_.HasMetNewCode()) PythonInterpreter::Find();
  return depth;
}

Trace TraceDepot::Capture(std::string_view api, Frame origin) const {
  Address pcs[kMaxDepth];
  const size_t depth = Unwind(origin, pcs);
  return Describe(api, {pcs, depth}, PythonStack(PythonInterpreter::Known()));
}

TraceId TraceDepot::Remember(std::string_view api, Frame origin) {
  Address pcs[kMaxDepth];
  const std::span<const Address> found(pcs, Unwind(origin, pcs));
  uint64_t hash = 0;
  for (const Address pc : found) hash = Mix(hash, pc);
  return Identify(api, origin, found, hash, /*with_python=*/true);
}

[[gnu::hot]] void TraceDepot::PrefetchShape(const Frame& origin, Address hint) const {
  shapes_.Mine().Prefetch(ShapeKeyOf(origin, hint));
}

[[gnu::hot]] StackHash TraceDepot::HashStack(std::string_view api, const Frame& origin,
                                             Address hint, bool with_python) const {
  const PythonStack::Fingerprint python =
      PythonStack(__builtin_expect(with_python, true) ? PythonInterpreter::Known() : nullptr)
          .TakeFingerprint(known_.Mine().python_frames);
  const StackShape* shape = UsableShape(shapes_.Mine(), ShapeKeyOf(origin, hint), origin.sp);
  if (shape == nullptr) [[unlikely]] {
    return {};
  }
  const uint64_t hash = Mix(SeedOf(api, origin.pc, with_python, python, backward_),
                            shape->Hash(0, origin.sp, shape->size));
  known_.Mine().Prefetch(hash);
  return {hash, python.time};
}

[[gnu::hot]] TraceId TraceDepot::FindKnown(StackHash stack) const {
  const KnownTraces::Entry& entry = known_.Mine().Find(stack.hash);
  return entry.time == stack.time ? entry.id : TraceId::kNone;
}

TraceId TraceDepot::Recognise(std::string_view api, Frame origin, Address hint, bool with_python) {
  const PythonStack python(with_python ? PythonInterpreter::Known() : nullptr);
  const PythonStack::Fingerprint fingerprint = python.TakeFingerprint(known_.Mine().python_frames);
  const uint64_t seed = SeedOf(api, origin.pc, with_python, fingerprint, backward_);
  uint64_t key = ShapeKeyOf(origin, hint);
  for (int forks = 0; fingerprint.is_reliable() && forks <= StackShapes::kMaxForks; ++forks) {
    const StackShape* shape = UsableShape(shapes_.Mine(), key, origin.sp);
    if (shape == nullptr) break;
    const uint64_t hash = Mix(seed, shape->Hash(0, origin.sp, shape->size));
    const TraceId id = LookUp(known_.Mine(), hash, python, fingerprint.time);
    if (id != TraceId::kNone) return id;
    if (shape->fork == StackShape::kNoFork) break;
    key = shape->ForkKey(key, origin.sp);
  }
  return Learn(api, origin, hint, with_python);
}

[[gnu::hot]] TraceId TraceDepot::RecogniseBriefly(std::string_view api, const Frame& origin) {
  const PythonStack python(PythonInterpreter::Known());
  // An autograd thread's own frames are all PyTorch's, and cost more than the rest together.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local std::optional<bool> is_autograd;
  if (!python.has_frames()) {
    const bool is_in_backward = python.has_interpreter() && backward_ != TraceId::kNone;
    if (is_in_backward && !is_autograd) [[unlikely]] {
      is_autograd = IsAutogradThread();
    }
    if (!is_in_backward || !*is_autograd) return Recognise(api, origin, 0, /*with_python=*/true);
  }
  // With no native frames, it does not matter where the call came from.
  const PythonStack::Fingerprint fingerprint = python.TakeFingerprint(known_.Mine().python_frames);
  const uint64_t hash = Mix(SeedOf(api, /*pc=*/0, true, fingerprint, backward_), 0);
  KnownTraces& known = known_.Mine();
  if (known.latest.hash == hash && known.latest.time == fingerprint.time) [[likely]] {
    return known.latest.id;
  }
  const TraceId id =
      fingerprint.is_reliable() ? LookUp(known, hash, python, fingerprint.time) : TraceId::kNone;
  if (id == TraceId::kNone) [[unlikely]] {
    return Identify(api, Frame(), {}, 0, /*with_python=*/true);
  }
  known.latest = {hash, id, static_cast<uint32_t>(fingerprint.time)};
  return id;
}

[[gnu::noinline]] TraceId TraceDepot::Learn(std::string_view api, Frame origin, Address hint,
                                            bool with_python) {
  Address pcs[kRecognisedDepth];
  Address places[kRecognisedDepth];
  const bool has_python = PythonStack(PythonInterpreter::Known()).has_frames();
  const size_t depth =
      Unwind(origin, {pcs, has_python ? kRecognisedDepthUnderPython : kRecognisedDepth}, places);
  const StackBounds stack = ThisThreadsStack();
  bool has_shape = depth > 0 && stack.Contains(origin.sp);
  uint16_t slots[StackShape::kMaxSlots];
  uint64_t hash = 0;
  for (size_t i = 1; i < depth; ++i) {
    const Address slot = (places[i] - origin.sp) / sizeof(Address);
    slots[i - 1] = static_cast<uint16_t>(slot);
    hash = StackShape::Add(hash, pcs[i], slot);
    // A frame interrupted by a signal does not keep its pc where a return address would be.
    has_shape = has_shape && slot <= UINT16_MAX && stack.Contains(places[i]) &&
                Peek(origin.sp + slot * sizeof(Address)) == pcs[i];
  }
  if (has_shape) shapes_.Mine().Add(ShapeKeyOf(origin, hint), origin.sp, {slots, depth - 1});
  return Identify(api, origin, {pcs, depth}, hash, with_python);
}

TraceId TraceDepot::Identify(std::string_view api, Frame origin, std::span<const Address> pcs,
                             uint64_t hash_of_pcs, bool with_python) {
  const PythonStack python(with_python ? PythonInterpreter::Known() : nullptr);
  const PythonStack::Fingerprint fingerprint = python.TakeFingerprint(known_.Mine().python_frames);
  if (!fingerprint.is_reliable()) return Keep(Describe(api, pcs, python));
  const uint64_t hash =
      Mix(SeedOf(api, origin.pc, with_python, fingerprint, backward_), hash_of_pcs);
  KnownTraces& known = known_.Mine();
  TraceId id = LookUp(known, hash, python, fingerprint.time);
  if (id != TraceId::kNone) return id;
  id = Keep(Describe(api, pcs, python));
  known.Add({hash, id, static_cast<uint32_t>(fingerprint.time)});
  return id;
}

Trace TraceDepot::Describe(std::string_view api, std::span<const Address> pcs,
                           const PythonStack& python) const {
  Trace trace{api, {pcs.begin(), pcs.end()}};
  AddObjects(trace);
  if (const TraceId backward = backward_; backward != TraceId::kNone && IsAutogradThread()) {
    const std::lock_guard lock(mutex_);
    trace.backward = &traces_[static_cast<size_t>(backward)];
  }
  if (!python.has_interpreter()) return trace;
  std::vector<PythonFrame> frames = python.Read();
  if (frames.empty()) NameThread(trace);
  trace.python.reserve(frames.size());
  const std::lock_guard lock(mutex_);
  for (PythonFrame& frame : frames) {
    trace.is_in_graph_trees |= frame.file.ends_with("/_inductor/cudagraph_trees.py");
    if (python_frames_.size() >= kMaxPythonFrames && !python_frames_.contains(frame)) {
      frame = {.was_called_from_c = frame.was_called_from_c};
    }
    trace.python.push_back(&*python_frames_.insert(std::move(frame)).first);
  }
  return trace;
}

void TraceDepot::AddObjects(Trace& trace) const {
  const uint64_t changes = LoaderChanges();
  std::unique_lock lock(mutex_);
  if (changes != loader_changes_) {
    lock.unlock();
    const std::vector<LoadedObject> loaded = LoadedObjects();
    lock.lock();
    loaded_.clear();
    for (const LoadedObject& object : loaded) {
      loaded_.push_back(
          &objects_.try_emplace({object.path, object.begin, object.end}, object).first->second);
    }
    loader_changes_ = changes;
  }
  for (const Address pc : trace.pcs) {
    const auto has_pc = [&](const LoadedObject* object) { return object->Contains(pc - 1); };
    if (std::ranges::any_of(trace.objects, has_pc)) continue;
    if (const auto object = std::ranges::find_if(loaded_, has_pc); object != loaded_.end()) {
      trace.objects.push_back(*object);
    }
  }
}

TraceId TraceDepot::Keep(Trace trace) {
  const std::lock_guard lock(mutex_);
  // Short-lived threads must not use up the room for stacks.
  if (traces_.size() >= kMaxTraces / 2 && !ids_.contains(Key{&trace})) trace.thread_id = 0;
  if (traces_.size() >= kMaxTraces && !ids_.contains(Key{&trace}))
    trace = {.api = trace.api, .is_in_graph_trees = trace.is_in_graph_trees};
  if (const auto known = ids_.find(Key{&trace}); known != ids_.end()) return known->second;
  const auto id = static_cast<TraceId>(traces_.size());
  ids_.emplace(Key{&traces_.emplace_back(std::move(trace))}, id);
  return id;
}

Trace TraceDepot::Find(TraceId id) const {
  const std::lock_guard lock(mutex_);
  return traces_[static_cast<size_t>(id)];
}

// A nested backward(), as under activation checkpointing, stays part of the outer one.
void TraceDepot::EnterBackward(Frame origin) {
  if (!IsAutogradThread()) SetBackward(Remember("backward", origin));
}

void TraceDepot::LeaveBackward() {
  if (!IsAutogradThread()) SetBackward(TraceId::kNone);
}

void TraceDepot::SetBackward(TraceId id) {
  TraceId& own = backward_of_thread_.Mine();
  const std::lock_guard lock(mutex_);
  own = id;
  std::set<TraceId> all;
  backward_of_thread_.ForEach([&](TraceId each) { all.insert(each); });
  all.erase(TraceId::kNone);
  backward_ = all.size() == 1 ? *all.begin() : TraceId::kNone;
}

std::vector<std::string> TraceDepot::Unavailable() const {
  std::vector<std::string> gaps;
  if (std::string problem = PythonInterpreter::Problem(); !problem.empty())
    gaps.push_back(std::move(problem));
  const std::lock_guard lock(mutex_);
  if (traces_.size() > kMaxTraces) {
    gaps.push_back(absl::StrCat("where earlier calls were made, beyond the first ",
                                Grouped(kMaxTraces), " distinct stacks"));
  }
  return gaps;
}

}  // namespace cuvet
