#ifndef CUVET_CORE_REPORT_ORIGIN_H_
#define CUVET_CORE_REPORT_ORIGIN_H_

#include <cstdint>
#include <optional>
#include <string>

namespace cuvet {

// A process's place in a parallel job.
struct Rank {
  // From the variables of the innermost launcher. Empty if there is none.
  static std::optional<Rank> FromEnvironment();

  uint32_t number = 0;
  std::optional<uint32_t> world_size;
};

// Who writes a record, and when.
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
