// Operations describe what a CUDA call asks for, whichever API and ABI version it came through.
#ifndef CUVET_CORE_OPERATIONS_OPERATIONS_H_
#define CUVET_CORE_OPERATIONS_OPERATIONS_H_

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "core/base/processor.h"
#include "core/operations/ids.h"

namespace cuvet {

// Reads a pointer or handle of any type that CUDA has stored for the program.
inline Address ReadResult(const void* result) {
  Address value = 0;
  if (result != nullptr) std::memcpy(&value, result, sizeof(value));
  return value;
}

// The base of all operations. Used by itself for a call of which only the status is checked.
struct Operation {
  // Absent if the call is not ordered on a stream. Null is the default stream.
  std::optional<CUstream> stream;
  CUevent events[2] = {};
  // The name of a required out-pointer or descriptor that the program passed as null, if any.
  const char* null_argument = nullptr;
  // Whether programs make this call to test for something, so that a failure is no mistake.
  bool is_probe = false;
};

template <typename Item>
struct Batch : Operation {
  std::vector<Item> items;
};

// One side of a copy, or the target of a fill.
struct Operand {
  enum class Form : uint8_t { kPointer, kArray, kSymbol };
  // What the call claims the memory is.
  enum class Label : uint8_t { kEither, kHost, kDevice };

  Address address = 0;  // An array's handle, or a symbol's host-side address.
  Form form = Form::kPointer;
  Label label = Label::kEither;
  bool pitch_in_elements = false;
  // Whether the descriptor has neither a valid memory type for this side nor exactly one address.
  bool is_ambiguous = false;
  size_t pitch = 0;
  size_t slice_rows = 0;  // The rows from one slice to the next.
  size_t x = 0;
  size_t y = 0;
  size_t z = 0;
  // Where a peer copy says that the memory is: the runtime by device, the driver by context.
  std::optional<int> device;
  CUcontext context = nullptr;
};

struct Extent {
  size_t width = 0;
  size_t rows = 1;
  size_t slices = 1;

  size_t bytes() const { return width * rows * slices; }
  bool empty() const { return width == 0 || rows == 0 || slices == 0; }
};

struct Copy : Operation {
  Operand dst;
  Operand src;
  Extent extent;
  bool has_pitch = false;
  // Whether the width, and an array operand's x, count array elements instead of bytes.
  bool in_elements = false;
  bool is_async = false;
  // Whether the copy's srcAccessOrder makes it read the source before the call returns.
  bool reads_source_during_call = false;
  // The value of the cudaMemcpyKind or CUmemorytype, if it is outside its enum.
  std::optional<int> invalid_kind;

  bool WaitsForItsStream() const {
    return !is_async && dst.label == Operand::Label::kHost &&
           src.label == Operand::Label::kDevice && !extent.empty();
  }
};

struct Fill : Operation {
  Operand dst;
  Extent extent;  // The width counts elements.
  size_t element_bytes = 1;
  bool has_pitch = false;
  bool is_async = false;

  // The extent with its width in bytes, or SIZE_MAX if that overflows.
  Extent InBytes() const {
    size_t width = 0;
    const bool overflows = __builtin_mul_overflow(extent.width, element_bytes, &width);
    return {overflows ? SIZE_MAX : width, extent.rows, extent.slices};
  }
};

// A prefetch, or any other call on a range of managed memory.
struct Prefetch : Operation {
  // A CUmemLocation as the program passed it, which may be outside the enum.
  struct Location {
    int type = 0;
    int id = 0;
  };

  Address address = 0;
  size_t bytes = 0;
  std::optional<Location> location;
  std::optional<int> advice;
  uint64_t flags = 0;

  bool IsAboutAccess() const {
    return advice == CU_MEM_ADVISE_SET_ACCESSED_BY || advice == CU_MEM_ADVISE_UNSET_ACCESSED_BY;
  }
  // The other kinds of advice ignore the location.
  bool UsesLocation() const {
    return !advice || advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || IsAboutAccess();
  }
};

struct Dim {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;

  uint64_t Volume() const { return uint64_t{x} * y * z; }

  friend bool operator==(const Dim&, const Dim&) = default;
};

struct Launch : Operation {
  CUfunction function = nullptr;  // Or a CUkernel. Null in a runtime call.
  Dim grid;
  Dim block;
  std::optional<Dim> cluster;
  size_t shared_bytes = 0;
  // The arguments are either pointed to one by one, or packed.
  void* const* arguments = nullptr;
  const char* packed_arguments = nullptr;
  size_t packed_bytes = 0;
  bool is_device_updatable = false;  // Applies if the launch becomes a graph node.
  bool records_event = false;
  bool may_overlap_previous = false;  // By programmatic dependent launch.
  bool is_cooperative = false;
  const CUlaunchConfig* config = nullptr;  // Of cuLaunchKernelEx. Valid only during the call.
};

struct LaunchGraph : Operation {
  CUgraphExec executable = nullptr;
};

// Any call that gives CUDA an address range: allocating, registering, mapping or opening memory.
struct Allocate : Operation {
  MemoryKind kind = MemoryKind::kDevice;
  size_t bytes = 0;  // Of one row, if pitched. Zero if only the driver knows.
  size_t rows = 1;
  size_t slice_rows = 0;         // Only cudaMalloc3D says how many rows make a slice.
  Address address = 0;           // Set if the program chooses the address.
  const void* result = nullptr;  // Otherwise, where CUDA stores the address.
  const size_t* pitch = nullptr;
  size_t element_bytes = 0;  // The ElementSizeBytes argument of cuMemAllocPitch.
  bool is_device_mapped = false;
  CUmemGenericAllocationHandle physical = 0;
  CUmemoryPool pool = nullptr;  // If the call names one.

  // Valid once the call has succeeded.
  Address Start() const { return result != nullptr ? ReadResult(result) : address; }
};

struct Free : Operation {
  enum class Way : uint8_t { kFree, kFreeAsync, kFreeHost, kUnregister, kUnmap, kCloseIpc };

  Way way = Way::kFree;
  Address address = 0;
  size_t bytes = 0;  // Only an unmap has a size.
};

// Destroys a memory pool, or makes one a device's current pool.
struct ChangePool : Operation {};

// cuMemAddressReserve: addresses that have no memory until it is mapped.
struct ReserveAddresses : Operation {
  const CUdeviceptr* result = nullptr;
  size_t bytes = 0;
  Address wanted = 0;  // The requested start, or zero for any.
};

struct FreeAddresses : Operation {
  Address start = 0;
};

// cuMemCreate: memory that has no address until it is mapped.
struct CreatePhysical : Operation {
  const CUmemGenericAllocationHandle* result = nullptr;
  size_t bytes = 0;
  int device = kOnHost;
};

struct ReleasePhysical : Operation {
  CUmemGenericAllocationHandle handle = 0;
};

struct PointerQuery : Operation {
  Address address = 0;
  bool is_symbol = false;
  // Whether the answer lets the program use pinned memory as device memory.
  bool maps_to_device = false;
  std::optional<bool> sets_sync_memops;  // Of cuPointerSetAttribute.
};

enum class HandleKind : uint8_t { kStream, kEvent, kArray };

struct ArrayShape {
  size_t element_bytes = 0;  // Zero for planar and compressed formats, and for borrowed arrays.
  Extent extent;             // The width counts elements.

  size_t row_bytes() const { return element_bytes * extent.width; }
  size_t bytes() const { return row_bytes() * extent.rows * extent.slices; }
};

struct CreateHandle : Operation {
  HandleKind kind = HandleKind::kStream;
  const void* result = nullptr;
  ArrayShape shape;
  CUgreenCtx green = nullptr;    // A new stream's green context, if not the current context.
  bool is_non_blocking = false;  // Streams only.
  bool is_shared = false;        // Events only: created for use by other processes.
};

struct DestroyHandle : Operation {
  HandleKind kind = HandleKind::kStream;
  Address handle = 0;
};

// A host-side synchronize or query. Success proves that work has finished: that before the event if
// there is one, otherwise the stream's, otherwise the context's.
struct Wait : Operation {
  CUcontext context = nullptr;  // Null is the current one.
  bool is_query = false;
};

struct RecordEvent : Operation {
  bool is_external = false;  // A capture turns an external record into a node, not an edge.
};

// A stream's wait for an event.
struct AwaitEvent : Operation {
  bool is_external = false;
};

// Any other way for GPU work to wait or to signal its progress, such as cuStreamWaitValue32.
struct Signal : Operation {
  enum class Kind : uint8_t { kUnknown, kWritesValue, kAwaitsValue, kInGraph };

  Kind kind = Kind::kUnknown;
  Address address = 0;
  uint64_t value = 0;
};

struct Capture : Operation {
  bool begins = false;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  CUgraph recaptured = nullptr;  // A graph whose nodes the capture sets anew.
};

struct CreateContext : Operation {
  const CUcontext* result = nullptr;
  int device = 0;
};

// Starts a device's primary context, or takes a further reference to it.
struct RetainContext : Operation {
  const CUcontext* result = nullptr;
};

// Takes a further reference to the current context, which cuCtxDetach gives back.
struct AttachContext : Operation {};

struct CreateGreenContext : Operation {
  const CUgreenCtx* result = nullptr;
  int device = 0;
};

// Gives a green context a handle by which it can be made current.
struct ConvertGreenContext : Operation {
  const CUcontext* result = nullptr;
  CUgreenCtx green = nullptr;
};

// Destroys or detaches a context, or resets or releases a device's primary one. Destroying a green
// context releases its primary one too.
struct EndContext : Operation {
  CUcontext context = nullptr;
  std::optional<int> primary_of;
  CUgreenCtx green = nullptr;
  bool only_if_unused = false;  // Drops a reference; only the last ends the primary context.
  bool detaches = false;
};

struct PeerAccess : Operation {
  CUcontext peer = nullptr;
  bool enable = false;
  unsigned flags = 0;
};

// cuInit.
struct StartDriver : Operation {};

// A question that is cheap enough to watch only for failure, such as which device is current.
struct Question : Operation {};

// Loads device code, or takes a kernel from a library, which is when a lazy load can fail.
struct LoadCode : Operation {
  const void* image = nullptr;  // A fat binary, a cubin or PTX.
  const char* path = nullptr;   // Or the file that holds it.
  const CUlibrary* result = nullptr;
  CUlibrary library = nullptr;  // Or the library that was made from it.
  const char* kernel = nullptr;
  const CUmodule* module = nullptr;  // Where CUDA stores the module, if the call gives one.
};

struct UnloadCode : Operation {
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
};

// The description of a tensor for the Tensor Memory Accelerator. Enums are as the program passed
// them.
struct EncodeTensorMap : Operation {
  Address map = 0;
  int type = 0;
  unsigned rank = 0;
  Address address = 0;
  const cuuint64_t* dimensions = nullptr;
  const cuuint64_t* strides = nullptr;  // In bytes, from the second dimension on.
  const cuuint32_t* element_strides = nullptr;
  int interleave = 0;
  int swizzle = 0;
  int promotion = 0;
  int fill = 0;
  const cuuint32_t* box = nullptr;  // Null for im2col, which has the next two instead.
  unsigned channels_per_pixel = 0;
  unsigned pixels_per_column = 0;
};

// A segmentation fault that is about to end the process. It is no call, so only OnCrash gets it.
struct Crash {
  Address address = 0;
  std::optional<bool> writes;
  // If the crash is inside the driver, the thread's registers and the top of its stack.
  std::span<const Address> words;
};

// The host's use of memory that a check may have protected. Only OnHostAccess gets it.
struct HostAccess {
  // A system call fails on protected memory, so none may be protected until it has returned.
  // The end of asynchronous I/O is not seen.
  enum class Kind : uint8_t {
    kInstruction,
    kSystemCall,
    kSystemCallReturned,
    kAsynchronousIo,
    kFork
  };

  Kind kind = Kind::kInstruction;
  Address address = 0;
  size_t bytes = 1;
  std::optional<bool> writes;
  bool is_programs = true;  // Rather than cuvet's or the driver's.
};

template <typename Op, typename... Others>
inline constexpr bool kIsOneOf = (std::is_same_v<Op, Others> || ...);

template <typename Op>
inline constexpr bool kIsLaunch = kIsOneOf<Op, Launch, LaunchGraph>;

}  // namespace cuvet

#endif  // CUVET_CORE_OPERATIONS_OPERATIONS_H_
