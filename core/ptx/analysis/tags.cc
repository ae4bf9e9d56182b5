#include "core/ptx/analysis/tags.h"

namespace cuvet::ptx {
namespace {

// The best that can be said of a pointer without following it at run time.
int ConstantTag(const std::set<int>& bases) {
  if (bases.empty() || bases.contains(kNone)) return kNone;
  return bases.size() == 1 ? *bases.begin() : kAnyOfItsBases;
}

template <typename Map>
const Map::mapped_type& FindOrEmpty(const Map& map, const typename Map::key_type& key) {
  static const auto& empty = *new Map::mapped_type();
  const auto found = map.find(key);
  return found != map.end() ? found->second : empty;
}

}  // namespace

Tags::Tags(const FlowGraph& graph, Origins& origins)
    : origins_(origins), writers_(graph.node_count) {
  for (const Flow& flow : graph.flows) writers_[flow.result].push_back(&flow);
}

TagValue Tags::Require(int node) {
  const TagValue value = Refer(node);
  while (!pending_.empty()) {
    const int next = pending_.back();
    pending_.pop_back();
    for (const Flow* flow : writers_[next]) {
      if (flow->rule == Flow::kArgument) {
        passed_to_[flow->callee].insert(next);
        arguments_[{flow->function, flow->instruction, next}] = UpdateFor(*flow).value;
      } else {
        set_in_[flow->function].insert(next);
        const TagUpdate update = UpdateFor(*flow);
        updates_[{flow->function, flow->instruction}].push_back(update);
      }
    }
  }
  return value;
}

TagValue Tags::Refer(int node) {
  const std::set<int> bases = origins_.BasesOf(node);
  if (bases.size() == 1) return {.constant = *bases.begin()};
  if (tagged_.insert(node).second) pending_.push_back(node);
  return {.node = node};
}

TagUpdate Tags::UpdateFor(const Flow& flow) {
  std::set<int> bases;
  bool follows_first = flow.rule != Flow::kBlindCopy;
  bool follows_second = follows_first;
  origins_.ForEachOutcome(flow,
                          [&](const Origin& result, const Origin& first, const Origin& second) {
                            bases.insert(result.PointedBase());
                            follows_first &= result.PointedBase() == first.PointedBase();
                            follows_second &= result.PointedBase() == second.PointedBase();
                          });
  if (bases.size() > 1) {
    if (flow.rule == Flow::kSelect)
      return {flow.result, Refer(flow.first), true, Refer(flow.second)};
    if (follows_first) return {flow.result, Refer(flow.first)};
    if (follows_second) return {flow.result, Refer(flow.second)};
  }
  return {flow.result, {.constant = ConstantTag(bases)}};
}

const std::vector<TagUpdate>& Tags::UpdatesAfter(int function, int instruction) const {
  return FindOrEmpty(updates_, {function, instruction});
}

TagValue Tags::ArgumentOf(int function, int instruction, int node) const {
  return FindOrEmpty(arguments_, {function, instruction, node});
}

const std::set<int>& Tags::SetIn(int function) const { return FindOrEmpty(set_in_, function); }

const std::set<int>& Tags::PassedTo(int function) const {
  return FindOrEmpty(passed_to_, function);
}

}  // namespace cuvet::ptx
