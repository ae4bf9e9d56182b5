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

  // Reads the variables of the innermost launcher (torchrun, MPI, Slurm). Empty if there is none.
  static std::optional<Rank> FromEnvironment();

  // The global rank. Absent if `on_node` is known but the number of processes per node is not.
  std::optional<uint32_t> number;
  std::optional<uint32_t> world_size;
  std::optional<OnNode> on_node;  // Set if the launcher gives only a node and a local rank.
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_RANK_H_
