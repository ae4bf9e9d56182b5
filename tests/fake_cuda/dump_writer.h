// Lays out a GPU core dump as the driver does, with only what cuvet reads.

#ifndef TESTS_FAKE_CUDA_DUMP_WRITER_H_
#define TESTS_FAKE_CUDA_DUMP_WRITER_H_

#include <string>

#include "core/fault/dump_format.h"

namespace fake_cuda {

struct DumpedFault {
  uint64_t context = 0;
  std::string kernel;
  cuvet::dump::Exception exception = {};  // None for a trap.
  // Without it, only the multiprocessor remembers the fault.
  bool has_thread = true;
  uint64_t number = 0;
  cuvet::dump::Triple grid = {};
  cuvet::dump::Triple block = {};
  std::string arguments;
};

std::string WriteDump(const DumpedFault& fault);

}  // namespace fake_cuda

#endif  // TESTS_FAKE_CUDA_DUMP_WRITER_H_
