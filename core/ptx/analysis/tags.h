#ifndef CUVET_CORE_PTX_ANALYSIS_TAGS_H_
#define CUVET_CORE_PTX_ANALYSIS_TAGS_H_

// A register that may point into several bases, as after `p = flag ? a : b`, gets a tag: a further
// register that says at run time which base it is. Otherwise an overrun from a into b would pass.

#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "core/ptx/analysis/flows.h"
#include "core/ptx/analysis/origins.h"

namespace cuvet::ptx {

// A tag holds the index of a base, kNone for a pointer that is not checked, or this.
inline constexpr int kAnyOfItsBases = -2;

// The tag of a node, or else a constant.
struct TagValue {
  int node = kNone;
  int constant = kNone;
};

struct TagUpdate {
  int node = kNone;
  TagValue value;
  bool is_select = false;  // Then it takes `value` or `otherwise`, as the selp does.
  TagValue otherwise;
};

class Tags {
 public:
  Tags(const FlowGraph& graph, Origins& origins);

  // Gives the node a tag if it needs one, and so all nodes that this tag is made from.
  TagValue Require(int node);

  // What must follow an instruction.
  const std::vector<TagUpdate>& UpdatesAfter(int function, int instruction) const;
  // What a call must pass for a node that is among the callee's words.
  TagValue ArgumentOf(int function, int instruction, int node) const;
  // The nodes whose tags a function sets itself.
  const std::set<int>& SetIn(int function) const;
  // The nodes whose tags a function gets from its callers.
  const std::set<int>& PassedTo(int function) const;

 private:
  TagValue Refer(int node);
  TagUpdate UpdateFor(const Flow& flow);

  Origins& origins_;
  std::vector<std::vector<const Flow*>> writers_;
  std::set<int> tagged_;
  std::vector<int> pending_;
  std::map<std::pair<int, int>, std::vector<TagUpdate>> updates_;
  std::map<std::tuple<int, int, int>, TagValue> arguments_;
  std::map<int, std::set<int>> set_in_;
  std::map<int, std::set<int>> passed_to_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ANALYSIS_TAGS_H_
