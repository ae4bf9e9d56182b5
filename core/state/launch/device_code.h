#ifndef CUVET_CORE_STATE_LAUNCH_DEVICE_CODE_H_
#define CUVET_CORE_STATE_LAUNCH_DEVICE_CODE_H_

// Which GPUs a piece of device code was built for.

#include <string>
#include <vector>

#include "core/base/processor.h"

namespace cuvet {

// Machine code or PTX for one architecture.
struct CodeTarget {
  int architecture = 0;  // 90 for sm_90.
  char variant = 0;      // 'a' or 'f' as in sm_90a, or zero.
  int ptx_version = 0;   // 87 for PTX 8.7. Zero for machine code.

  bool is_ptx() const { return ptx_version != 0; }
  // Whether it can run on a GPU of this architecture, given a driver that is new enough.
  bool Suits(int gpu) const;
  // "sm_90a", "compute_75"
  std::string Name() const;

  auto operator<=>(const CodeTarget&) const = default;
};

// The alternatives in one fat binary, of which the driver needs one. A cubin or PTX has just one.
using CodeImage = std::vector<CodeTarget>;

// Reads what a loading call was given. The memory may have been freed since, and then gives none.
std::vector<CodeImage> ImagesAt(Address image);

// Reads a fat binary, a cubin, PTX, or all fat binaries in a program or shared library.
std::vector<CodeImage> ImagesInFile(const std::string& path);

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_DEVICE_CODE_H_
