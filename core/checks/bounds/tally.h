#ifndef CUVET_CORE_CHECKS_BOUNDS_TALLY_H_
#define CUVET_CORE_CHECKS_BOUNDS_TALLY_H_

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "core/report/record.h"
#include "core/state/launch/kernel.h"

namespace cuvet {

// For the summary: how many launches were checked, and why kernels were not.
class Tally {
 public:
  void Add(const BoundsCounts& counts);
  // `reason` completes the sentence "The kernel runs unchanged, because ...".
  void AddUnchecked(const Kernel& kernel, const std::string& reason);

  void WriteTo(Summary& summary);

 private:
  std::mutex mutex_;
  BoundsCounts counts_;
  std::map<std::string, std::set<std::string>> kernels_by_reason_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_TALLY_H_
