#include "core/checks/common/launch_details.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

constexpr size_t kMostAllocationsShown = 6;

// Formats an argument according to its type, or in hex if the type is unknown.
std::string FormatValue(uint64_t bits, size_t bytes, std::string_view type) {
  if (type == "float") return absl::StrCat(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  if (type == "double") return absl::StrCat(std::bit_cast<double>(bits));
  if (type == "bool") return bits != 0 ? "true" : "false";
  const bool is_integer = type.ends_with("int") || type.ends_with("long") ||
                          type.ends_with("short") || type.ends_with("char");
  if (!is_integer) return Hex(bits);
  if (type.starts_with("unsigned")) return absl::StrCat(bits);
  const size_t spare_bits = 8 * (sizeof(bits) - bytes);
  return absl::StrCat(static_cast<int64_t>(bits << spare_bits) >> spare_bits);
}

}  // namespace

void DescribeLaunch(const KernelLaunch& launch, StreamId stream, Ticks time, const State& state,
                    std::span<const ArgumentWord* const> suspects, Finding& finding) {
  const Kernel& kernel = *launch.kernel;
  LoggedLaunch details{{launch.grid.x, launch.grid.y, launch.grid.z},
                       {launch.block.x, launch.block.y, launch.block.z},
                       launch.shared_bytes,
                       DescribeStream(stream, state)};
  const auto add = [&](const ArgumentWord& word, uint64_t value, size_t bytes) {
    const std::string_view type = kernel.TypeOf(word.parameter);
    details.arguments.push_back({word.parameter + 1U, word.offset, kernel.Describe(word),
                                 FormatValue(value, bytes, type), std::nullopt,
                                 std::ranges::count(suspects, &word) != 0});
  };
  for (size_t i = 0; i < launch.scalars.size(); ++i) {
    add(kernel.scalars[i], launch.scalars[i], kernel.scalars[i].alignment);
  }
  for (size_t i = 0; i < launch.words.size(); ++i) {
    const ArgumentWord& word = kernel.words[i];
    const Address value = launch.words[i];
    std::optional<Allocation> allocation = state.memory().table().Find(value);
    if (const std::optional<Tensor> tensor = state.memory().tensors().Find(value);
        allocation && tensor && tensor->made <= time &&
        (tensor->is_live() || tensor->freed >= time)) {
      allocation = tensor->Within(*allocation);
    }
    const bool is_in_large_struct = word.role == ArgumentWord::Role::kOther &&
                                    kernel.parameters[word.parameter].size > sizeof(Address);
    if ((is_in_large_struct && !allocation) || kernel.IsAddedByTriton(word, value)) continue;
    add(word, value, sizeof(value));
    if (!allocation) continue;
    details.arguments.back().memory = ToLogged({kernel.Describe(word), value, *allocation});
    const auto is_shown = [&](const Subject& s) { return s.allocation.id == allocation->id; };
    if (finding.subjects.size() < kMostAllocationsShown &&
        std::ranges::none_of(finding.subjects, is_shown)) {
      finding.subjects.push_back({.role = kernel.Describe(word),
                                  .address = value,
                                  .allocation = *allocation,
                                  .is_incidental = true});
    }
  }
  std::ranges::sort(details.arguments, {},
                    [](const auto& a) { return std::pair(a.number, a.offset); });
  finding.launch = std::move(details);
}

std::string DescribeStream(StreamId stream, const State& state) {
  const auto id = static_cast<uint64_t>(stream);
  if (IsLegacyStream(stream)) return "the default stream";
  if ((id & kUnseenStreams) != 0) return absl::StrCat("stream ", Hex(id & ~kUnseenStreams));
  if ((id & kPerThreadStreams) != 0) return "its thread's default stream";
  std::string name = "a stream that was destroyed since";
  state.handles(HandleKind::kStream).ForEach([&](const Handle& handle) {
    if (handle.id == id) name = absl::StrCat("stream ", Hex(handle.value));
  });
  return name;
}

std::string DescribeDim(Dim dim) { return absl::StrCat("(", dim.x, ", ", dim.y, ", ", dim.z, ")"); }

std::string WorkOf(const KernelLaunch& launch) {
  return launch.kernel != nullptr ? ShortName(*launch.kernel) : "a graph";
}

std::string KernelOf(const KernelLaunch& launch) {
  return launch.kernel != nullptr ? launch.kernel->name : "";
}

RelatedCall AsCandidate(const KernelLaunch& launch, std::string_view evidence, bool is_in_graph,
                        const State& state) {
  return {absl::StrCat("candidate: ", WorkOf(launch), evidence,
                       is_in_graph ? ", put in a graph" : ", launched"),
          state.traces().Find(launch.trace), KernelOf(launch)};
}

std::string ShortName(const Kernel& kernel) {
  constexpr size_t kLongestName = 80;
  if (kernel.name.empty()) return "a kernel";
  // Numba's tags encode its compiler's options.
  std::string name = kernel.name.substr(0, kernel.name.find("[abi:v"));
  if (name.size() <= kLongestName) return name;
  const size_t arguments = name.find('<');
  return absl::StrCat(name.substr(0, std::min(arguments, kLongestName)),
                      arguments <= kLongestName ? "<...>" : "...");
}

void NameKernel(Finding& finding, const Kernel& kernel) {
  finding.message = absl::StrCat("launches ", ShortName(kernel), " with ", finding.message);
  finding.kernel = kernel.name;
}

}  // namespace cuvet
