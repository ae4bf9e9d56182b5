#ifndef CUVET_CORE_REPORT_ORIGIN_H_
#define CUVET_CORE_REPORT_ORIGIN_H_

#include <optional>
#include <string>

#include "core/report/rank.h"

namespace cuvet {

// The process and thread that write a record, and the time at which they do.
struct Origin {
  static Origin HereAndNow(std::optional<Rank> rank);

  int pid = 0;
  std::string time;  // RFC 3339, in UTC.
  std::string host;
  int thread_id = 0;
  std::string thread_name;
  std::optional<Rank> rank;
};

std::string HostName();

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_ORIGIN_H_
