#include "core/ptx/analysis/origins.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <iterator>
#include <numeric>

namespace cuvet::ptx {
namespace {

// These limits make the analysis end. What exceeds them is not checked.
constexpr size_t kMostOrigins = 32;
constexpr size_t kMostWordsInSum = 4;
// Beyond these, a value is a plain number, and is not thought to be a difference of pointers.
constexpr int kMostScaledWords = 6;
constexpr int64_t kLargestElement = 1024;

constexpr Origin kUnknownOrigin = {Origin::kUnknown};

bool IsFromPointer(const Origin& origin) { return origin.kind >= Origin::kPointer; }

}  // namespace

Origins::Origins(const Program& program, const FlowGraph& graph)
    : program_(program), sets_(graph.node_count) {
  Solve(graph);
}

void Origins::Solve(const FlowGraph& graph) {
  std::vector<std::vector<int>> readers(graph.node_count);
  for (int index = 0; index < std::ssize(graph.flows); ++index) {
    for (const int source : {graph.flows[index].first, graph.flows[index].second}) {
      if (source != kNone) readers[source].push_back(index);
    }
  }
  std::deque<int> pending(graph.flows.size());
  std::iota(pending.begin(), pending.end(), 0);
  std::vector<bool> is_pending(graph.flows.size(), true);
  for (; !pending.empty(); pending.pop_front()) {
    const Flow& flow = graph.flows[pending.front()];
    is_pending[pending.front()] = false;
    bool changed = false;
    ForEachOutcome(flow, [&](const Origin& result, const Origin&, const Origin&) {
      changed |= Insert(flow.result, result);
    });
    if (!changed) continue;
    for (const int reader : readers[flow.result]) {
      if (!is_pending[reader]) pending.push_back(reader);
      is_pending[reader] = true;
    }
  }
}

bool Origins::Insert(int node, Origin origin) {
  Set& set = sets_[node];
  const auto has = [&] { return std::ranges::find(set, origin) != set.end(); };
  if (has()) return false;
  if (origin.kind == Origin::kScaledWord &&
      std::ranges::count(set, Origin::kScaledWord, &Origin::kind) >= kMostScaledWords) {
    origin = {};
  }
  if (set.size() >= kMostOrigins) origin = kUnknownOrigin;
  if (has()) return false;
  set.push_back(origin);
  return true;
}

void Origins::ForEachOutcome(const Flow& flow, Visitor visit) {
  // Copies, as the visitor may add to either.
  const Set firsts = flow.first != kNone ? sets_[flow.first] : Set(1);
  const Set seconds = flow.second != kNone ? sets_[flow.second] : Set(1);
  if (flow.rule == Flow::kSelect) {
    for (const Origin& first : firsts) visit(first, first, {});
    for (const Origin& second : seconds) visit(second, {}, second);
    return;
  }
  for (const Origin& first : firsts) {
    for (const Origin& second : seconds) {
      if (flow.second == kNone) {
        visit(Apply(flow, first), first, second);
      } else if (first.kind == Origin::kScaledWord && second.kind == Origin::kScaledWord) {
        visit(first, first, second);
        visit(second, first, second);
      } else {
        visit(flow.rule == Flow::kAdd ? Sum(first, second) : Difference(first, second), first,
              second);
      }
    }
  }
}

Origin Origins::Apply(const Flow& flow, const Origin& source) {
  const Variable* variable = VariableOf(source);
  const Origin mixed = IsFromPointer(source) ? kUnknownOrigin : Origin();
  switch (flow.rule) {
    case Flow::kLoad:
      return {Origin::kLoaded};
    case Flow::kAddress:
      if (program_.variables[flow.place.variable].space == Space::kParam) return kUnknownOrigin;
      return {Origin::kPointer, BaseOfVariable(flow.place.variable)};
    case Flow::kParameter:
      return {program_.variables[flow.place.variable].is_pointer ? Origin::kPointer : Origin::kWord,
              Intern({.words = {{flow.place.variable, flow.place.offset}}})};
    case Flow::kCopy:
      return source;
    case Flow::kArgument:
    case Flow::kBlindCopy:
      // A device function's variables have another address in each call of it.
      return variable != nullptr && variable->function > Program::kKernel ? kUnknownOrigin : source;
    case Flow::kConvert:
      return source.PointedBase() != kNone ? Origin{Origin::kPointer, source.base} : kUnknownOrigin;
    case Flow::kTruncate:
      return variable != nullptr && HasShortAddresses(variable->space) ? source : mixed;
    case Flow::kMultiply:
      if ((source.kind != Origin::kWord && source.kind != Origin::kScaledWord) ||
          flow.factor < -kLargestElement || flow.factor > kLargestElement ||
          std::abs(flow.factor) * source.scale > kLargestElement) {
        return mixed;
      }
      return {Origin::kScaledWord, source.base, std::abs(flow.factor) * source.scale};
    default:
      return mixed;
  }
}

Origin Origins::Sum(Origin a, Origin b) {
  if (a.kind < b.kind) std::swap(a, b);
  if (IsFromPointer(b)) return kUnknownOrigin;
  if (a.base == kNone || b.base == kNone) return a;
  if (b.kind == Origin::kScaledWord || a.kind == Origin::kPointer) {
    addends_[a.base].emplace(b.base, b.scale);
    return a;
  }
  Base sum;
  std::ranges::set_union(bases_[a.base].words, bases_[b.base].words, std::back_inserter(sum.words));
  if (sum.words.size() > kMostWordsInSum) return kUnknownOrigin;
  const int base = Intern(sum);
  addends_[base].insert({{a.base, 1}, {b.base, 1}});
  return {Origin::kWord, base};
}

Origin Origins::Difference(const Origin& a, const Origin& b) {
  if (a.PointedBase() != kNone && a.PointedBase() == b.PointedBase()) return {};
  // Added to a third pointer, a difference of two may lead into either of them.
  if (IsFromPointer(b) || (a.kind == Origin::kPointer && b.kind == Origin::kLoaded))
    return kUnknownOrigin;
  // A word that is subtracted does not make the result point anywhere.
  if (b.kind == Origin::kWord && a.kind < Origin::kWord) return {Origin::kScaledWord, b.base};
  return Sum(a, b);
}

const Variable* Origins::VariableOf(const Origin& origin) const {
  if (origin.base == kNone || bases_[origin.base].variable == kNone) return nullptr;
  return &program_.variables[bases_[origin.base].variable];
}

int Origins::Intern(const Base& base) {
  const auto [found, is_new] = base_indexes_.emplace(base, bases_.size());
  if (is_new) bases_.push_back(base);
  return found->second;
}

std::set<int> Origins::BasesOf(int node) const {
  std::set<int> bases;
  for (const Origin& origin : sets_[node]) bases.insert(origin.PointedBase());
  if (bases.empty()) bases.insert(kNone);
  return bases;
}

std::set<std::pair<int, int64_t>> Origins::AddendsOf(int base) const {
  std::set<std::pair<int, int64_t>> found;
  for (std::vector<std::pair<int, int64_t>> pending = {{base, 1}}; !pending.empty();) {
    const auto [sum, factor] = pending.back();
    pending.pop_back();
    const auto direct = addends_.find(sum);
    if (direct == addends_.end()) continue;
    for (const auto& [addend, scale] : direct->second) {
      if (factor * scale <= kLargestElement && found.emplace(addend, factor * scale).second)
        pending.emplace_back(addend, factor * scale);
    }
  }
  return found;
}

}  // namespace cuvet::ptx
