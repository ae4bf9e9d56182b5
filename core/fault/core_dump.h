#ifndef CUVET_CORE_FAULT_CORE_DUMP_H_
#define CUVET_CORE_FAULT_CORE_DUMP_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fault/dump_format.h"
#include "core/stack/symbolizer.h"
#include "core/state/operations.h"

namespace cuvet {

// What a GPU core dump says of a fault.
struct CoreDump {
  struct Grid {
    uint64_t number = 0;  // Counts the context's launches, the driver's own included, from 1.
    Dim grid;
    Dim block;
    std::string arguments;
  };
  struct Thread {
    Dim block;
    Dim thread;
  };

  // Empty while `bytes` are not a whole dump.
  static std::optional<CoreDump> Parse(std::string_view bytes);

  std::vector<CUcontext> contexts;  // One of them faulted.
  dump::Exception exception = dump::Exception::kNone;
  bool is_trap = false;
  bool is_in_drivers_kernel = false;  // Such as one that copies or fills.
  std::string kernel;                 // Its symbol. Empty if unknown.
  std::vector<SourceFrame> stack;
  // A thread that stores and then exits is gone before its fault arrives. If it is known, so is its
  // grid; otherwise `grid` is the kernel's only running one, which need not be to blame.
  std::optional<Thread> thread;
  std::optional<Grid> grid;
};

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_CORE_DUMP_H_
