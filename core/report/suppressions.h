#ifndef CUVET_CORE_REPORT_SUPPRESSIONS_H_
#define CUVET_CORE_REPORT_SUPPRESSIONS_H_

#include <string>
#include <string_view>
#include <vector>

#include "core/base/settings.h"
#include "core/report/finding.h"
#include "core/stack/call_site.h"

namespace cuvet {

// Findings that the user has asked not to see. The format is in docs/options.md.
class Suppressions {
 public:
  // A bad line adds to `problems` and suppresses nothing; the others still apply.
  static Suppressions Parse(std::string_view text, std::string_view file_name,
                            std::vector<std::string>& problems);
  static Suppressions Load(const std::string& path, std::vector<std::string>& problems);

  bool Match(const Finding& finding, const CallSite& site) const;

 private:
  std::vector<std::vector<Setting>> entries_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_SUPPRESSIONS_H_
