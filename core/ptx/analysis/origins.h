#ifndef CUVET_CORE_PTX_ANALYSIS_ORIGINS_H_
#define CUVET_CORE_PTX_ANALYSIS_ORIGINS_H_

// Which argument or variable each register may point into. The analysis ignores the order of
// instructions, so a register has every origin that any of its definitions can give it.

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "core/ptx/analysis/flows.h"

namespace cuvet::ptx {

// What a pointer is derived from: a variable, or the sum of some 64-bit words of the kernel's
// parameters. PTX does not say which word of a sum is the pointer, but their values at a launch do.
struct Base {
  int variable = kNone;
  std::vector<std::pair<int, int64_t>> words;  // A parameter, and an offset in it.

  auto operator<=>(const Base&) const = default;
};

struct Origin {
  // In a sum, the later kind decides.
  enum Kind {
    kNumber,
    kLoaded,      // From memory. It may be a pointer or an offset.
    kScaledWord,  // `base` times `scale`, which is no pointer.
    kWord,        // `base`, which may be a pointer or an offset.
    kPointer,     // Into `base`.
    kUnknown,     // A pointer into something else, or a value computed from pointers.
  };

  Kind kind = kNumber;
  int base = kNone;
  int64_t scale = 1;

  // kNone if an access through this value cannot be checked.
  int PointedBase() const { return kind == kWord || kind == kPointer ? base : kNone; }

  auto operator<=>(const Origin&) const = default;
};

class Origins {
 public:
  Origins(const Program& program, const FlowGraph& graph);

  const Base& base(int index) const { return bases_[index]; }
  // The bases that a node may point into, with kNone if it may point elsewhere.
  std::set<int> BasesOf(int node) const;
  int BaseOfVariable(int variable) { return Intern({.variable = variable}); }
  // The other words of the parameters that are added to pointers into a base, each with its
  // factor. That is zero where it is not known.
  std::set<std::pair<int, int64_t>> AddendsOf(int base) const;

  // Visits what a flow gives for each combination of its sources' origins.
  using Visitor =
      absl::FunctionRef<void(const Origin& result, const Origin& first, const Origin& second)>;
  void ForEachOutcome(const Flow& flow, Visitor visit);

 private:
  using Set = absl::InlinedVector<Origin, 2>;

  void Solve(const FlowGraph& graph);
  int Intern(const Base& base);
  // Returns whether the node's set has changed.
  bool Insert(int node, Origin origin);
  Origin Apply(const Flow& flow, const Origin& source);
  Origin Sum(Origin a, Origin b);
  Origin Difference(const Origin& a, const Origin& b);
  // Null unless the value points into a variable.
  const Variable* VariableOf(const Origin& origin) const;

  const Program& program_;
  std::vector<Set> sets_;
  std::vector<Base> bases_;
  std::map<Base, int> base_indexes_;
  // From a base to those that are added to it directly, with their factors.
  std::map<int, std::set<std::pair<int, int64_t>>> addends_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ANALYSIS_ORIGINS_H_
