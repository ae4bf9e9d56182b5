#include "core/state/state.h"

#include "absl/hash/hash.h"

namespace cuvet {

State::State(Driver& driver, Host& host, const Settings& settings)
    : driver_(driver),
      host_(host),
      tracker_(settings.progress_driver != nullptr
                   ? std::make_unique<ProgressTracker>(*settings.progress_driver,
                                                       settings.may_use_counters)
                   : nullptr),
      launches_block_(settings.launches_block),
      checks_bounds_(settings.checks_bounds),
      launches_(traces_, kernels_, settings.launches_have_python_frames) {}

[[gnu::hot]] void State::Resolve(const Operation& operation, Call& call) const {
  if (operation.stream) [[likely]] {
    ResolveStream(*operation.stream, call);
  }
  if (operation.events[0] != nullptr || operation.events[1] != nullptr) [[unlikely]] {
    ResolveEvents(operation, call);
  }
  if (call.context.id == ContextId::kNone) [[likely]] {
    const std::optional<CUcontext> current = driver_.CurrentContext();
    if (!current) [[unlikely]] {
      return;
    }
    call.context = contexts_.Find(*current);
    if (call.context.green != GreenId::kNone && IsDefaultStream(call.stream)) [[unlikely]] {
      call.stream = DefaultStreamIn(call.context.green, call.stream);
    }
  }
  call.is_driver_running = true;
}

[[gnu::always_inline]] inline void State::ResolveEvents(const Operation& operation,
                                                        Call& call) const {
  const HandleTable& events = handles(HandleKind::kEvent);
  if (operation.events[1] != nullptr) {
    call.uses_destroyed_handle |=
        events.Find(reinterpret_cast<Address>(operation.events[1])).destroyed.has_value();
  }
  const Handle& event = events.Find(reinterpret_cast<Address>(operation.events[0]));
  call.subject = event.id;
  call.uses_destroyed_handle |= event.destroyed.has_value();
  if (!operation.stream && !event.destroyed) call.context = event.context;
}

[[gnu::always_inline]] inline void State::ResolveStream(CUstream stream, Call& call) const {
  if ((stream == nullptr && !call.per_thread_default_stream) || stream == CU_STREAM_LEGACY)
      [[likely]] {
    call.stream = kLegacyStream;
    return;  // The legacy stream cannot be captured.
  }
  if (stream == nullptr) stream = CU_STREAM_PER_THREAD;
  if (stream == CU_STREAM_PER_THREAD) {
    call.stream = StreamId{kPerThreadStreams | ThreadSerial()};
  } else {
    const Handle& handle = handles(HandleKind::kStream).Find(reinterpret_cast<Address>(stream));
    call.stream = StreamId{handle.id != 0 ? handle.id : kUnseenStreams | handle.value};
    call.uses_destroyed_handle = handle.destroyed.has_value();
    if (handle.destroyed || handle.id == 0) return;  // The driver may crash if asked about it.
    call.context = handle.context;
  }
  if (captures_.any()) [[unlikely]] {
    ResolveCapture(stream, call);
  }
}

void State::Resolve(const Free& free, Call& call) const {
  Resolve(static_cast<const Operation&>(free), call);
  const std::optional<Allocation> allocation = memory_.table().Find(free.address);
  if (allocation && allocation->base == free.address) call.subject = allocation->id;
}

void State::Prepare(const Free& free, Call& call) {
  if (call.subject != 0 && memory_.tensors().may_have_any()) {
    const size_t size = memory_.table().Find(free.address).value_or(Allocation()).size;
    memory_.tensors().RemoveOverlapping(free.address, std::max(size, free.bytes));
  }
  PrepareWork(call);
}

void State::Prepare(const DestroyHandle& destroy, Call& call) {
  call.subject = handles(destroy.kind).Find(destroy.handle).id;
  if (destroy.kind != HandleKind::kStream) return;
  AbandonCaptures([&](const OngoingCapture& capture) { return capture.stream == call.stream; });
}

void State::Prepare(const EndContext& end, Call& call) {
  call.context = end.primary_of         ? contexts_.Primary(*end.primary_of)
                 : end.green != nullptr ? contexts_.FindGreen(end.green)
                                        : contexts_.FindCreated(end.context);
  if (end.detaches && contexts_.Detach(call.context.id)) {
    call.context = {};
    call.context_end = Call::ContextEnd::kOnlyReference;
  }
  kernels_.ForgetHandles();
  if (call.context_end == Call::ContextEnd::kOnlyReference) return;
  if (tracker_) tracker_->Pause();
  call.context_end = Call::ContextEnd::kPossible;
}

void State::OnReturn(const EndContext& end, const Call& call, Status status) {
  if (!tracker_ || call.context_end != Call::ContextEnd::kPossible) return;
  // Even a call that returns a fault's error may have ended the context.
  const bool may_have_run = status == CUDA_SUCCESS || IsSticky(status);
  tracker_->Resume(end, call.context, may_have_run, HasEnded(end, call));
}

void State::Record(const Batch<Launch>& batch, const Call& call) {
  for (const Launch& launch : batch.items) {
    const Call own = ResolveItem(launch, call);
    own.capturing ? RecordCaptured(launch, own) : launches_.Add(own, launch, Position{});
  }
}

void State::Record(const Allocate& allocate, const Call& call) {
  if (call.capturing) return RecordCaptured(allocate, call);
  Allocation allocation{.base = allocate.Start(),
                        .size = allocate.bytes,
                        .allocated_at = allocate.stream ? QuickTraceOf(call) : TraceOf(call),
                        .kind = allocate.kind,
                        .is_device_mapped = allocate.is_device_mapped};
  if (allocation.base == 0) return;
  if (allocate.pitch != nullptr) {
    allocation.pitch = *allocate.pitch;
    allocation.row_bytes = allocate.bytes;
    allocation.size = allocation.pitch * allocate.rows;
    if (call.outer != nullptr) allocation.slice_rows = call.outer->slice_rows;
  }
  Place(allocate, call, allocation);
  memory_.Add(allocation);
}

// The range in the answer is right only for memory that has been imported. Asking takes the
// driver's lock, and costs a quarter as much as allocating from a pool.
std::optional<Allocation> State::AskDriverAbout(const Allocate& allocate, const Call& call) {
  const auto ask = [&] { return driver_.DescribePointer(allocate.Start()); };
  if (allocate.bytes == 0) return ask();
  const Address block = allocate.Start() / kBlockBytes;
  return pool_blocks_.Get(absl::HashOf(block, allocate.pool, call.context.id), ask);
}

// Finds the device, context and pool of new memory, and its size if the call did not give one.
void State::Place(const Allocate& allocate, const Call& call, Allocation& allocation) {
  int device = kUnknownDevice;
  switch (allocation.kind) {
    case MemoryKind::kDevice:
    case MemoryKind::kManaged:
      device = call.context.device;
      allocation.context = call.context.id;
      break;
    case MemoryKind::kPinned:
    case MemoryKind::kRegistered:
      device = kOnHost;
      allocation.context = call.context.id;
      break;
    case MemoryKind::kPool:
    case MemoryKind::kIpc:
      if (const auto known = AskDriverAbout(allocate, call); known && known->size != 0) {
        device = known->device;
        allocation.pool = known->pool;
        if (known->kind == MemoryKind::kManaged) allocation.kind = known->kind;
        if (allocation.size == 0) {
          allocation.size = known->end() - allocation.base;
          allocation.has_unknown_extent = known->has_unknown_extent;
        }
      }
      if (allocation.kind == MemoryKind::kIpc) {
        allocation.context = call.context.id;
        // Opening a handle enables peer access if it is needed.
        contexts_.SetPeerAccess(call.context.id, device, true);
      }
      break;
    case MemoryKind::kMapping: {
      const std::lock_guard lock(physical_mutex_);
      const auto physical = physical_.find(allocate.physical);
      if (physical != physical_.end()) device = physical->second.device;
      break;
    }
    case MemoryKind::kGraph:
    case MemoryKind::kArray:
      break;
  }
  allocation.device = static_cast<int16_t>(device);
}

void State::Record(const Free& free, const Call& call) {
  if (call.capturing) return RecordCaptured(free, call);
  if (call.subject == 0 && free.way != Free::Way::kUnmap) return;
  const Release release = free.stream ? QuickReleaseOf(call) : ReleaseOf(call);
  if (free.way == Free::Way::kUnmap) last_unmap_ = release.time;
  memory_.MarkReservationFreed(free.address, release);
  memory_.Update([&](AllocationTable& table) {
    if (free.way == Free::Way::kUnmap) {
      table.RemoveOverlapping(free.address, free.bytes, release);
    } else {
      table.Remove(free.address, call.subject, release);
    }
  });
}

void State::Record(const CreatePhysical& create, const Call& call) {
  const Allocation memory{.size = create.bytes,
                          .allocated_at = TraceOf(call),
                          .device = static_cast<int16_t>(create.device),
                          .kind = MemoryKind::kMapping};
  const std::lock_guard lock(physical_mutex_);
  physical_[ReadResult(create.result)] = memory;
}

void State::Record(const ReleasePhysical& release, const Call&) {
  const std::lock_guard lock(physical_mutex_);
  physical_.erase(release.handle);
}

std::vector<Allocation> State::PhysicalMemory() const {
  const std::lock_guard lock(physical_mutex_);
  std::vector<Allocation> all;
  all.reserve(physical_.size());
  for (const auto& [handle, memory] : physical_) all.push_back(memory);
  return all;
}

void State::Record(const PointerQuery& query, const Call&) {
  if (query.sets_sync_memops) {
    memory_.Amend(query.address, [&](Allocation& allocation) {
      allocation.has_sync_memops = *query.sets_sync_memops;
    });
  }
  if (!query.maps_to_device) return;
  const auto allocation = memory_.table().Find(query.address);
  if (!allocation || allocation->device != kOnHost || allocation->is_device_mapped) return;
  memory_.Amend(query.address, [](Allocation& pinned) { pinned.is_device_mapped = true; });
}

void State::Record(const CreateHandle& create, const Call& call) {
  handles_[static_cast<int>(create.kind)].Add(
      {.value = ReadResult(create.result),
       .context = create.green != nullptr ? contexts_.FindGreen(create.green) : call.context,
       .created_at = create.kind == HandleKind::kEvent ? QuickTraceOf(call) : TraceOf(call),
       .shape = create.shape,
       .is_non_blocking = create.is_non_blocking});
}

void State::Record(const DestroyHandle& destroy, const Call& call) {
  const Release release =
      destroy.kind == HandleKind::kEvent ? QuickReleaseOf(call) : ReleaseOf(call);
  handles_[static_cast<int>(destroy.kind)].Destroy(destroy.handle, call.subject, release);
}

void State::Record(const Wait& wait, const Call& call) {
  if (wait.events[0] != nullptr) {
    waits_.AddEventCompletion(call.subject, call.started);
    return;
  }
  const Context context = ContextOf(wait, call);
  if (tracker_ && !call.capturing) tracker_->AfterWait(call, context);
  if (!wait.stream && context.green != GreenId::kNone) return RecordWaitForGreen(context, call);
  waits_.AddCompletion(context.id, call.stream, call.started);
}

// A wait for a primary context covers its green contexts, but not the other way round.
void State::RecordWaitForGreen(Context green, const Call& call) {
  for (const StreamId stream : {kLegacyStream, StreamId{kPerThreadStreams | ThreadSerial()}}) {
    waits_.AddCompletion(green.id, DefaultStreamIn(green.green, stream), call.started);
  }
  handles(HandleKind::kStream).ForEach([&](const Handle& stream) {
    if (stream.context.green != green.green) return;
    waits_.AddCompletion(green.id, StreamId{stream.id}, call.started);
  });
}

void State::Record(const RecordEvent&, const Call& call) {
  // After a captured record, the event stands for no work that has been launched.
  waits_.AddEventRecord(call.subject, call.capturing ? ContextId::kNone : call.context.id,
                        call.stream, call.started);
}

void State::Record(const AwaitEvent&, const Call& call) {
  if (!call.capturing) waits_.AddEventWait(call.subject, call.stream, call.started);
}

void State::Record(const CreateContext& create, const Call&) {
  if (tracker_) tracker_->OnContext(*create.result);
  contexts_.AddCreated(*create.result, create.device);
}

void State::Record(const CreateGreenContext& create, const Call&) {
  contexts_.AddGreen(*create.result, create.device);
}

void State::Record(const ConvertGreenContext& convert, const Call&) {
  contexts_.AddHandleOfGreen(*convert.result, convert.green);
}

bool State::HasEnded(const EndContext& end, const Call& call) const {
  return call.context.id != ContextId::kNone &&
         (!end.only_if_unused || driver_.IsPrimaryContextActive(call.context.device) == false);
}

void State::Record(const EndContext& end, const Call& call) {
  if (end.green != nullptr) contexts_.RemoveGreen(call.context.green);
  if (!HasEnded(end, call)) return;
  Release release = ReleaseOf(call);
  release.with_context = true;
  memory_.Update([&](AllocationTable& table) { table.RemoveContext(call.context.id, release); });
  for (HandleTable& table : handles_) table.DestroyContext(call.context.id, release);
  AbandonCaptures([&](const OngoingCapture& other) { return other.context == call.context.id; });
  notes_.ForgetContext(call.context.id);
  graphs_.RemoveContext(call.context.id);
  contexts_.Remove(call.context);
}

void State::Record(const PeerAccess& access, const Call& call) {
  contexts_.SetPeerAccess(call.context.id, contexts_.Find(access.peer).device, access.enable);
}

void State::Record(const LoadCode& load, const Call&) {
  if (load.result == nullptr) return;
  const std::lock_guard lock(images_mutex_);
  images_[*load.result] = reinterpret_cast<Address>(load.image);
}

void State::Prepare(const UnloadCode& unload, Call&) {
  kernels_.ForgetHandles();
  const std::lock_guard lock(images_mutex_);
  images_.erase(unload.library);
}

Address State::ImageOf(CUlibrary library) const {
  const std::lock_guard lock(images_mutex_);
  const auto known = images_.find(library);
  return known != images_.end() ? known->second : 0;
}

bool State::CanReach(Context context, const Allocation& allocation, Address address) const {
  if (context.id == ContextId::kNone) return true;
  // Pools and mappings ignore peer access, and are granted access in many ways, some in other
  // processes. So the driver is asked.
  if (allocation.kind == MemoryKind::kMapping) {
    return driver_.CanAccessMapping(address, context.device).value_or(true);
  }
  if (!allocation.IsDeviceOnly() || allocation.device == context.device) return true;
  if (allocation.kind == MemoryKind::kPool) {
    return allocation.pool == nullptr ||
           driver_.CanAccessPool(allocation.pool, context.device).value_or(true);
  }
  return allocation.kind != MemoryKind::kDevice || allocation.id == 0 ||
         contexts_.HasPeerAccess(context.id, allocation.device);
}

}  // namespace cuvet
