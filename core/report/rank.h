#ifndef CUVET_CORE_REPORT_RANK_H_
#define CUVET_CORE_REPORT_RANK_H_

#include <cstdint>
#include <optional>

namespace cuvet {

// A process's place in a parallel job.
struct Rank {
  struct OnNode {
    uint32_t node = 0;
    uint32_t local = 0;
  };

  // From the variables of the innermost launcher. Empty if there is none.
  static std::optional<Rank> FromEnvironment();

  // Absent where only `on_node` is known, and not how many processes a node has.
  std::optional<uint32_t> number;
  std::optional<uint32_t> world_size;
  std::optional<OnNode> on_node;  // From a launcher that gives no number itself.
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_RANK_H_
