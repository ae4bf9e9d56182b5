#include "core/state/graph/graph_node.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/operations/span.h"
#include "core/state/launch/pointer_arguments.h"

namespace cuvet {
namespace {

// Returns false, adding nothing, if the address is not CUDA's: it may be the host's, or unmapped.
bool AddUse(MemoryUse use, const AddressSpace& memory, GraphNode& node) {
  use.watch = memory.WatchOrReservation(use.address);
  if (use.watch == nullptr) return false;
  node.uses.push_back(std::move(use));
  return true;
}

void AddRange(const Operand& operand, const Extent& extent, MemoryUse::Way way,
              const AddressSpace& memory, GraphNode& node) {
  if (operand.form != Operand::Form::kPointer || extent.empty()) return;
  const std::optional<Span> span = Span::Of(operand, extent);
  if (!span) return;
  // A range may cross many mappings, but rows may step over some.
  const bool is_dense = span->bytes() == extent.bytes();
  Address next = span->begin;
  while (AddUse({.address = next, .way = way}, memory, node) && is_dense) {
    next = node.uses.back().watch->allocation.end();
    if (next >= span->end) break;
  }
  // Watch the last byte too: a later allocation at the same start may be shorter.
  AddUse({.address = span->end - 1, .way = way}, memory, node);
}

void AddRanges(const Copy& copy, const AddressSpace& memory, GraphNode& node) {
  AddRange(copy.dst, copy.extent, MemoryUse::Way::kWrites, memory, node);
  AddRange(copy.src, copy.extent, MemoryUse::Way::kReads, memory, node);
}

void PackArguments(const Launch& launch, const Kernel& kernel, GraphNode::KernelCall& call) {
  if (kernel.parameters.empty()) return;
  auto& packed = call.arguments;
  packed.resize(kernel.parameters.back().offset + kernel.parameters.back().size);
  if (launch.arguments == nullptr) {
    std::copy_n(launch.packed_arguments, std::min(launch.packed_bytes, packed.size()),
                packed.begin());
    return;
  }
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    const auto [offset, size] = kernel.parameters[index];
    if (launch.arguments[index] != nullptr && offset + size <= packed.size()) {
      std::memcpy(packed.data() + offset, launch.arguments[index], size);
    }
  }
}

}  // namespace

Launch GraphNode::KernelCall::launch() const {
  Launch launch = shape;
  launch.config = nullptr;
  launch.arguments = nullptr;
  launch.packed_arguments = arguments.data();
  launch.packed_bytes = arguments.size();
  return launch;
}

GraphNode GraphNode::Of(const Launch& launch, const Kernel& kernel, const AddressSpace& memory) {
  GraphNode node;
  PackArguments(launch, kernel, node.work.emplace<KernelCall>(kernel.shared_from_this(), launch));
  const auto find = [&](Address address) { return memory.FindLiveOrReserved(address); };
  const ArgumentWords words = PointerArguments(launch, kernel, find);
  node.uses.reserve(words.size());
  for (const ArgumentWord& word : words) {
    AddUse({.address = word.ReadFrom(launch), .word = word}, memory, node);
  }
  return node;
}

void GraphNode::AddOperands(const LibraryCall& library, const AddressSpace& memory) {
  if (!std::holds_alternative<KernelCall>(work)) return;
  for (const LibraryOperand& operand : library.operands) {
    // Which scalars were zero is not known here, but C is the one operand that is often left out.
    if (operand.IsUsed() && operand.scaled_by.value_or(0) == 0)
      AddUse({.address = operand.address, .operand = operand.name}, memory, *this);
  }
}

void GraphNode::AddTensors(const AddressSpace& memory) {
  std::vector<MemoryUse> all;
  const auto add = [&](MemoryUse use) {
    const std::optional<Tensor> tensor = memory.tensors().Find(use.address);
    // XLA replays a graph only while its buffers have the same addresses as before.
    if (!tensor || tensor->is_in_graph_pool || tensor->framework == Framework::kXla) return;
    const std::optional<Region> region = memory.RegionOf(*tensor, use.address);
    use.watch = region ? memory.tensors().Watch(region->allocation) : nullptr;
    if (use.watch != nullptr) all.push_back(std::move(use));
  };
  const auto* call = std::get_if<KernelCall>(&work);
  if (call != nullptr) {
    const Launch launch = call->launch();
    for (const ArgumentWord& word : TensorArguments(launch, *call->kernel, memory)) {
      add({.address = word.ReadFrom(launch), .word = word});
    }
  }
  for (const MemoryUse& use : uses) {
    if (call == nullptr || use.operand != nullptr) add(use);
  }
  // First, so that a finding speaks of the tensor even if its block has gone too.
  uses.insert(uses.begin(), all.begin(), all.end());
}

GraphNode GraphNode::Of(const Copy& copy, const AddressSpace& memory) {
  GraphNode node{copy};
  AddRanges(copy, memory, node);
  return node;
}

GraphNode GraphNode::Of(const Batch<Copy>& batch, const AddressSpace& memory) {
  GraphNode node{batch};
  for (const Copy& copy : batch.items) AddRanges(copy, memory, node);
  return node;
}

GraphNode GraphNode::Of(const Fill& fill, const AddressSpace& memory) {
  GraphNode node{fill};
  AddRange(fill.dst, fill.InBytes(), MemoryUse::Way::kWrites, memory, node);
  return node;
}

GraphNode GraphNode::Of(Frees frees, const AddressSpace& memory) {
  GraphNode node;
  AddUse({.address = frees.address, .way = MemoryUse::Way::kFrees}, memory, node);
  node.work = std::move(frees);
  return node;
}

}  // namespace cuvet
