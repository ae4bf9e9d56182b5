#include "core/kernels/queue.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "core/base/host_memory.h"

namespace cuvet::kernels {
namespace {

struct PointerFacts {
  bool IsCuda() const { return type != 0 && is_mapped != 0; }
  bool IsOnDevice() const { return IsCuda() && type == CU_MEMORYTYPE_DEVICE && is_managed == 0; }

  unsigned type = 0;
  unsigned is_mapped = 0;
  unsigned is_managed = 0;
  unsigned access = 0;
  int device = 0;
  CUcontext context = nullptr;  // Null for pools and mappings.
  CUdeviceptr device_pointer = 0;
  CUdeviceptr start = 0;
  size_t size = 0;
  CUmemoryPool pool = nullptr;
};

absl::Status Describe(const Driver& driver, uint64_t address, PointerFacts& facts) {
  CUpointer_attribute attributes[] = {
      CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_MAPPED,
      CU_POINTER_ATTRIBUTE_IS_MANAGED,     CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,
      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_CONTEXT,
      CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
      CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
  void* results[] = {&facts.type,   &facts.is_mapped, &facts.is_managed,     &facts.access,
                     &facts.device, &facts.context,   &facts.device_pointer, &facts.start,
                     &facts.size,   &facts.pool};
  return CUVET_CALL(driver, cuPointerGetAttributes, std::size(attributes), attributes, results,
                    address);
}

// Finds a context for the memory. A primary context stays retained, as work may outlast the call.
absl::Status FindOwner(const Driver& driver, const PointerFacts& facts, CUcontext& owner) {
  owner = facts.context;
  if (owner != nullptr) return absl::OkStatus();
  return CUVET_CALL(driver, cuDevicePrimaryCtxRetain, &owner, facts.device);
}

absl::Status FindContext(const Driver& driver, CUstream stream,
                         std::initializer_list<uint64_t> data, CUcontext& context) {
  if (stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
    return CUVET_CALL(driver, cuStreamGetCtx, stream, &context);
  }
  driver.cuCtxGetCurrent(&context);
  if (context != nullptr) return absl::OkStatus();
  for (const uint64_t address : data) {
    PointerFacts facts;
    if (Describe(driver, address, facts).ok() && facts.IsCuda()) {
      return FindOwner(driver, facts, context);
    }
  }
  return absl::FailedPreconditionError(
      "no CUDA context is current on this thread; call cudaSetDevice first, or pass a stream");
}

}  // namespace

absl::Status Queue::On(Gpus& gpus, CUstream stream, std::initializer_list<uint64_t> data,
                       Work work) {
  const Driver& driver = gpus.driver();
  CUVET_RETURN_IF_ERROR(driver.completeness());
  // In the stricter modes, loading the kernels would break any capture in progress.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  const bool is_relaxed = driver.cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
  const absl::Cleanup restore = [&] {
    if (is_relaxed) driver.cuThreadExchangeStreamCaptureMode(&mode);
  };
  CUcontext context = nullptr;
  CUVET_RETURN_IF_ERROR(FindContext(driver, stream, data, context));
  const ContextScope scope(driver, context);
  return work(Queue(gpus, context, stream));
}

absl::StatusOr<const Gpu*> Queue::gpu() const {
  if (gpu_ != nullptr) return gpu_;
  const absl::StatusOr<const Gpu*> found = gpus_.Of(context_);
  if (found.ok()) gpu_ = *found;
  return found;
}

absl::Status Queue::Follow(const Queue& other) const {
  return OrderStreams(driver_, {other.stream_, other.context_}, {stream_, context_});
}

absl::Status Queue::Across(CUcontext context, Work work) const {
  const ContextScope scope(driver_, context);
  Queue other(gpus_, context, nullptr);
  CUVET_RETURN_IF_ERROR(
      CUVET_CALL(driver_, cuStreamCreate, &other.stream_, CU_STREAM_NON_BLOCKING));
  const absl::Cleanup destroy = [&] { driver_.cuStreamDestroy(other.stream_); };
  CUVET_RETURN_IF_ERROR(other.Follow(*this));
  absl::Status outcome = work(other);
  outcome.Update(Follow(other));
  return outcome;
}

absl::StatusOr<MemoryLocation> Queue::Find(std::string_view name, Range range, Use use) const {
  PointerFacts first;
  CUVET_RETURN_IF_ERROR(Describe(driver_, range.begin, first));
  // An allocation that belongs to a context has no holes, so one query describes all of it.
  const bool is_in_first =
      first.IsOnDevice() && first.context != nullptr && range.end <= first.start + first.size;
  PointerFacts last = is_in_first ? first : PointerFacts{};
  if (!is_in_first) CUVET_RETURN_IF_ERROR(Describe(driver_, range.end - 1, last));
  const auto refuse = [&](const auto&... why) {
    return Invalid(name, " spans ", range.end - range.begin, " bytes from 0x",
                   absl::Hex(range.begin), why...);
  };
  if (!first.IsCuda() && !IsReadable(range.begin)) {
    // A graph's allocations are not mapped until the graph runs.
    if (IsCapturing()) return MemoryLocation{MemoryLocation::Is::kReachable, context_};
    return refuse(", where there is no memory");
  }
  if (use == Use::kWrite && (first.IsCuda() ? first.access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ
                                            : !IsWritable(range.begin))) {
    return refuse(", which is read-only");
  }
  if (!first.IsOnDevice()) {
    const bool fits = first.IsCuda() ? range.end <= first.start + first.size
                                     : !last.IsCuda() && IsReadable(range.end - 1);
    if (!fits) return refuse(", which goes past the end of its memory, or is pinned only in part");
    const bool is_reachable = first.IsCuda() && first.device_pointer == range.begin;
    return MemoryLocation{is_reachable ? MemoryLocation::Is::kReachable
                                       : MemoryLocation::Is::kPageable};
  }
  // A view may span adjacent cuMemMap mappings, even across address reservations.
  const bool are_mappings =
      first.context == nullptr && last.context == nullptr && first.pool == nullptr;
  if (!last.IsOnDevice() || (range.end > first.start + first.size && !are_mappings)) {
    return refuse(", which goes past the end of its allocation");
  }
  CUdevice device = 0;
  CUVET_RETURN_IF_ERROR(CUVET_CALL(driver_, cuCtxGetDevice, &device));
  if (first.device_pointer == range.begin && (first.device == device || first.access != 0)) {
    return MemoryLocation{MemoryLocation::Is::kReachable, context_};
  }
  MemoryLocation remote = {MemoryLocation::Is::kOnAnotherDevice};
  CUVET_RETURN_IF_ERROR(FindOwner(driver_, first, remote.owner));
  if (remote.owner == context_) return refuse(", to which its own device has no access");
  return remote;
}

absl::Status Queue::WithScratch(int64_t bytes,
                                absl::FunctionRef<absl::Status(uint64_t)> use) const {
  const absl::StatusOr<const Gpu*> loaded = gpu();
  CUVET_RETURN_IF_ERROR(loaded.status());
  const absl::StatusOr<CUmemoryPool> pool = gpus_.PoolOf((*loaded)->device);
  CUdeviceptr scratch = 0;
  const absl::Status allocated =
      pool.ok() ? CUVET_CALL(driver_, cuMemAllocFromPoolAsync, &scratch, bytes, *pool, stream_)
                : pool.status();
  if (!allocated.ok()) {
    return {allocated.code(),
            absl::StrCat("cannot get ", bytes, " bytes of scratch memory: ", allocated.message())};
  }
  absl::Status outcome = use(scratch);
  outcome.Update(CUVET_CALL(driver_, cuMemFreeAsync, scratch, stream_));
  return outcome;
}

absl::Status Queue::CopyFlat(uint64_t dst, CUcontext dst_owner, uint64_t src, CUcontext src_owner,
                             int64_t bytes) const {
  // Only cuMemcpyPeerAsync can copy from or to another device's pool without access to it, but that
  // call cannot be captured.
  if (dst_owner != nullptr && src_owner != nullptr && dst_owner != src_owner && !IsCapturing()) {
    return CUVET_CALL(driver_, cuMemcpyPeerAsync, dst, dst_owner, src, src_owner, bytes, stream_);
  }
  return CUVET_CALL(driver_, cuMemcpyAsync, dst, src, bytes, stream_);
}

absl::Status Queue::CopyRows(uint64_t dst, uint64_t src, int64_t width,
                             const Dimension& rows) const {
  CUDA_MEMCPY2D copy = {};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = src;
  copy.srcPitch = rows.src;
  copy.dstDevice = dst;
  copy.dstPitch = rows.dst;
  copy.WidthInBytes = width;
  copy.Height = rows.size;
  return CUVET_CALL(driver_, cuMemcpy2DAsync, &copy, stream_);
}

absl::Status Queue::Wait() const { return CUVET_CALL(driver_, cuStreamSynchronize, stream_); }

bool Queue::IsCapturing() const {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  driver_.cuStreamIsCapturing(stream_, &capture);
  return capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace cuvet::kernels
