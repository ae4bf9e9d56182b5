#ifndef CUVET_CORE_STATE_GRAPH_GRAPH_NODE_H_
#define CUVET_CORE_STATE_GRAPH_GRAPH_NODE_H_

#include <memory>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "core/operations/library_call.h"
#include "core/state/launch/kernel.h"
#include "core/state/memory/address_space.h"

namespace cuvet {

// An address that a node needs, and the memory that was there when the node was set.
struct MemoryUse {
  enum class Way : uint8_t { kReads, kWrites, kFrees, kArgument };

  Address address = 0;
  AllocationWatch watch;
  Way way = Way::kArgument;
  ArgumentWord word;
  const char* operand = nullptr;  // In place of `word`, the name of a library call's operand.
};

// The parameters of a node. They never change, so graphs and their executables share them.
struct GraphNode {
  struct KernelCall {
    // The launch, with its arguments packed. It is valid as long as this KernelCall.
    Launch launch() const;

    SharedKernel kernel;
    Launch shape;
    absl::InlinedVector<char, 64> arguments;
  };
  struct Allocates {
    GraphMemory::Reservation memory;
  };
  struct Frees {
    Address address = 0;
    GraphMemory::Reservation memory;  // Null if the memory has outlived its graph.
  };

  static GraphNode Of(const Launch& launch, const Kernel& kernel, const AddressSpace& memory);
  static GraphNode Of(const Copy& copy, const AddressSpace& memory);
  static GraphNode Of(const Batch<Copy>& batch, const AddressSpace& memory);
  static GraphNode Of(const Fill& fill, const AddressSpace& memory);
  static GraphNode Of(Frees frees, const AddressSpace& memory);

  // Adds the operands of the library call that made the node.
  void AddOperands(const LibraryCall& library, const AddressSpace& memory);
  // Adds the tensors behind the uses, except those of a graph's pool.
  void AddTensors(const AddressSpace& memory);

  std::variant<std::monostate, KernelCall, Copy, Batch<Copy>, Fill, Allocates, Frees> work;
  absl::InlinedVector<MemoryUse, 3> uses;
  TraceId set_at = TraceId::kNone;
  bool was_captured = false;
};

using SharedNode = std::shared_ptr<const GraphNode>;

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_GRAPH_GRAPH_NODE_H_
