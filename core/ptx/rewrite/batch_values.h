#ifndef CUVET_CORE_PTX_REWRITE_BATCH_VALUES_H_
#define CUVET_CORE_PTX_REWRITE_BATCH_VALUES_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/ptx/rewrite/code_writer.h"
#include "core/ptx/rewrite/plan.h"

namespace cuvet::ptx {

// Writes the code for the values that a batch's checks need, as they can be had at the batch's
// start. Each function returns the register or literal that has the value.
class BatchValues {
 public:
  BatchValues(const Batch& batch, int function, const Plan& plan, CodeWriter& out);

  // `id` is the check's index or its anchor, and `bits` is 32 or 64.
  std::string Index(int id, const Check& check, int bits);
  // The distance in bytes from the start of a root to an access, as 64 bits.
  std::string Offset(const Check& check, int root);
  // The same for shared and local memory, as 32 bits, with `constant` in place of the access's own.
  std::string ShortOffset(const Check& check, int root, int64_t constant);
  // A predicate for whether an access at this offset is not within the root.
  std::string IsOutside(const Check& check, int root, const std::string& offset);
  // A predicate for whether the check's tag allows a candidate.
  std::string Applies(const Check& check, const Check::Candidate& candidate);
  // A predicate for whether the access is made. Empty if it always is.
  std::string Condition(const Check& check);

  // Keys are equal if the values are. They take no code.
  std::vector<int> KeyOfCondition(const Check& check) const;
  std::pair<int, int> KeyOfRegister(int id, const Check& check) const;

 private:
  // What the instruction `use` will find in a register.
  std::string Register(int id, int use);
  // How many bytes of an access, from its address on, must lie before the end of its root.
  std::string BytesThatMustFit(const Check& check);

  const Plan& plan_;
  const Definitions& definitions_;
  const int start_;  // The batch's first instruction.
  CodeWriter& out_;
  std::map<int, std::string> repeats_;
  std::map<std::vector<int>, std::string> conditions_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITE_BATCH_VALUES_H_
