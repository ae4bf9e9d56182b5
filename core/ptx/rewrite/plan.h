#ifndef CUVET_CORE_PTX_REWRITE_PLAN_H_
#define CUVET_CORE_PTX_REWRITE_PLAN_H_

// Decides which accesses are checked, against what, and which of them share a branch.

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/ptx/analysis/accesses.h"
#include "core/ptx/analysis/address_form.h"
#include "core/ptx/analysis/definitions.h"
#include "core/ptx/analysis/flows.h"
#include "core/ptx/analysis/origins.h"
#include "core/ptx/analysis/tags.h"
#include "core/ptx/analysis/upper_bounds.h"
#include "core/ptx/checked_kernel.h"
#include "core/ptx/rewriter.h"

namespace cuvet::ptx {

// The kind of root that a variable is. It must not be a parameter.
Root::Kind RootKindOf(const Variable& variable);

struct Check {
  struct Candidate {
    int base = kNone;
    int root = kNone;
    int site = kNone;
  };

  int instruction = 0;
  Access access;
  AddressForm form;
  Anchor anchor;
  std::vector<Candidate> candidates;
  // Says which candidate applies. Only for an address that may have several origins.
  std::optional<TagValue> tag;
  // Whether the candidates are all of its origins.
  bool is_complete = true;
};

// The checks that are made together, before the instruction of the first.
using Batch = std::vector<Check>;

class Plan {
 public:
  // Adds the roots, sites and coverage to `kernel`. The sites lack their source lines.
  Plan(const Program& program, const RewriteOptions& options, bool may_fuse, CheckedKernel& kernel);

  const RewriteOptions& options() const { return options_; }
  // Whether ptxas may fuse multiplications and additions.
  bool may_fuse() const { return may_fuse_; }

  const std::vector<Batch>& batches(int function) const { return batches_[function]; }
  const Definitions& definitions(int function) const { return definitions_[function]; }
  // From each instruction that moves to the one that it then follows.
  const std::map<int, int>& delays(int function) const { return delays_[function]; }
  const Tags& tags() const { return tags_; }
  // The instruction of each site.
  const std::vector<const Instruction*>& site_instructions() const { return site_instructions_; }

  const Root& root(int index) const { return kernel_.roots[index]; }
  const Base& BaseOfRoot(int root) const { return origins_.base(root_bases_[root]); }
  // Why the kernel must run unchanged, or empty.
  std::string_view obstacle() const { return obstacle_; }
  // The root of a variable that belongs to the original module, or kNone.
  int RelocatedRoot(int variable) const;

 private:
  void PlanFunction(int function);
  std::optional<Check> PlanAccess(int function, int instruction, const Access& access,
                                  UpperBounds& upper_bounds);
  void AddSites(Check& check, const Instruction& instruction);
  Coverage& CoverageOf(const Access& access);
  bool CanCheck(int base, const Access& access, int function) const;
  bool IsProvenSafe(int base, const Access& access, UpperBounds& upper_bounds);
  AddressForm FormOf(int base, const Access& access, int function, int instruction) const;
  bool CanJoin(const Batch& batch, const Check& check, int function) const;
  int RootOf(int base);
  std::vector<ArgumentWord> WordsOf(int base) const;

  const Program& program_;
  const RewriteOptions& options_;
  const bool may_fuse_;
  CheckedKernel& kernel_;
  const std::vector<Definitions> definitions_;
  const std::vector<AddressReader> readers_;
  const FlowGraph graph_;
  Origins origins_;
  Tags tags_;
  std::vector<std::vector<Batch>> batches_;
  std::vector<std::map<int, int>> delays_;
  std::string_view obstacle_;
  std::vector<int> root_bases_;
  std::map<int, int> relocated_roots_;
  std::vector<const Instruction*> site_instructions_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITE_PLAN_H_
