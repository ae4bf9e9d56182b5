#include "core/checks/fault/torch_faults.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/checks/common/torch_indices.h"

namespace cuvet {
namespace {

// Marks an index that, under F.embedding, is a token id.
constexpr std::string_view kBadIndex = "an index is out of range";

struct KnownAssertion {
  std::string_view part_of_condition;
  std::string_view meaning;
};

constexpr KnownAssertion kKnownAssertions[] = {
    {"< n_classes", "a label is out of range, and is not ignore_index"},
    {"srcIndex < srcSelectDimSize", kBadIndex},
    {"ind < ind_dim_size", kBadIndex},
    {"dstIndex < dst", kBadIndex},
    {"< numRows", "an id is outside the table of an embedding bag"},
    {"idx_dim < index_size", "an index of a gather, a scatter or one_hot is out of range"},
    {"index < sizes[i]", "an index in a tensor[indices] is out of range"},
    {"index out of bounds", kBadIndex},
    {"probability tensor contains",
     "the probabilities to sample from hold NaN, infinity or a negative number, as they do after "
     "logits that hold NaN"},
    {"invalid multinomial distribution",
     "the probabilities to sample from do not have a positive sum"},
    {"input_val >= zero", "a probability given to binary_cross_entropy is NaN or outside 0 to 1"},
    {"target_val >= zero", "a target given to binary_cross_entropy is NaN or outside 0 to 1"},
};

std::optional<uint64_t> LimitOf(const FailedAssertion& assertion, const KernelLaunch* launch) {
  // Inductor writes it into the text: "index out of bounds: 0 <= tmp4 < 1000".
  const std::string_view condition = assertion.condition;
  if (uint64_t limit = 0; absl::SimpleAtoi(condition.substr(condition.rfind('<') + 1), &limit))
    return limit;
  if (launch == nullptr || !HaveSameBareName(assertion.place.function, launch->kernel->name))
    return std::nullopt;
  const std::vector<TorchIndices> indices = ReadTorchIndices(
      FindIndexingKernel(*launch->kernel), *launch->kernel, launch->grid,
      [&](size_t parameter, size_t offset, size_t) { return launch->ValueAt(parameter, offset); });
  return indices.size() == 1 ? std::optional(indices[0].limit) : std::nullopt;
}

bool IsInEmbedding(const CallSite& site) {
  return std::ranges::any_of(site.stack, [](const SourceFrame& frame) {
    return frame.framework == "torch" && frame.function == "embedding";
  });
}

std::string LettersOf(std::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", ""}});
}

// Whether the frame is in the operation, such as "embeddingbag", under any of its overloads' names.
bool IsInOperation(const SourceFrame& frame, std::string_view operation) {
  std::string_view name = frame.function;
  if (!absl::ConsumePrefix(&name, "at::_ops::")) return false;
  constexpr std::string_view kLowerCaseOverloads[] = {"dim", "int", "out", "self", "src", "value"};
  name = name.substr(0, name.find(':'));
  while (LettersOf(name) != operation) {
    // "index_Tensor" is an overload of index, but "index_select" is another operation.
    const size_t last = name.rfind('_');
    const std::string_view suffix = name.substr(last + 1);
    if (last == std::string_view::npos || !(suffix.empty() || absl::ascii_isupper(suffix[0]) ||
                                            std::ranges::count(kLowerCaseOverloads, suffix) != 0))
      return false;
    name = name.substr(0, last);
  }
  return true;
}

}  // namespace

std::string MeaningOf(const FailedAssertion& assertion, const KernelLaunch* launch,
                      const CallSite& site) {
  const auto* known = std::ranges::find_if(kKnownAssertions, [&](const KnownAssertion& each) {
    return absl::StrContains(assertion.condition, each.part_of_condition);
  });
  if (known == std::end(kKnownAssertions) || assertion.place.framework != "torch") return "";
  const bool is_token = known->meaning == kBadIndex && IsInEmbedding(site);
  std::string meaning(is_token
                          ? "an id, such as a token's or a position's, is outside its embedding"
                          : known->meaning);
  const uint64_t limit = LimitOf(assertion, launch).value_or(0);
  if (limit == 0) return meaning;
  const std::string_view holder = is_token ? " (the table has $ rows, so ids go from 0 to "
                                  : known == kKnownAssertions
                                      ? " (there are $ classes, so labels go from 0 to "
                                      : " (the dimension has $ elements, so indices go up to ";
  return absl::StrCat(meaning, absl::StrReplaceAll(holder, {{"$", Grouped(limit)}}),
                      Grouped(limit - 1), ")");
}

std::optional<Trace> FindForwardOf(std::string_view node, Context context, Ticks time,
                                   const State& state) {
  const std::string operation = LettersOf(node.substr(0, node.find("Backward")));
  absl::flat_hash_set<TraceId> seen;
  std::optional<Trace> found;
  for (const PastLaunch& launch : state.launches().In(context.id)) {
    if (launch.time >= time || !seen.insert(launch.trace).second) continue;
    const Trace trace = state.traces().Find(launch.trace);
    if (trace.backward != nullptr || trace.python.empty() ||
        (found && found->python == trace.python))
      continue;
    const auto is_in_it = [&](const SourceFrame& frame) { return IsInOperation(frame, operation); };
    if (std::ranges::none_of(state.host().SiteOf(trace, {}).stack, is_in_it)) continue;
    if (found) return std::nullopt;
    found = trace;
  }
  return found;
}

}  // namespace cuvet
