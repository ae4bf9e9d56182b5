#ifndef CUVET_SHIM_DUMP_FILE_H_
#define CUVET_SHIM_DUMP_FILE_H_

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/fault/core_dump.h"

namespace cuvet {

// A file in memory, which ends with the process. If the program closes its descriptor, it is empty.
class DumpFile {
 public:
  static std::optional<DumpFile> Create();

  // By which the driver can open it.
  std::string path() const;
  size_t size() const;
  std::optional<CoreDump> Parse() const;
  void Clear() const;

 private:
  int descriptor_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_SHIM_DUMP_FILE_H_
