#ifndef CUVET_CORE_PTX_TESTING_INTERPRETER_H_
#define CUVET_CORE_PTX_TESTING_INTERPRETER_H_

// Runs PTX on the CPU, for tests. It knows only the instructions that their kernels use.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx::testing {

// Bytes that were never written are zero.
class Memory {
 public:
  uint64_t Read(uint64_t address, int bytes) const;
  void Write(uint64_t address, int bytes, uint64_t value);

  bool operator==(const Memory&) const = default;

 private:
  std::map<uint64_t, uint8_t> nonzero_bytes_;
};

// Addresses from here up are the host's memory. A store there arrives at a fence or at the kernel's
// end, and is lost if the kernel faults before.
inline constexpr uint64_t kHostMemory = uint64_t{0x7fff} << 32;

struct Launch {
  std::array<uint32_t, 3> grid = {1, 1, 1};
  std::array<uint32_t, 3> block = {1, 1, 1};
  uint32_t dynamic_shared_bytes = 0;
  // The bytes of each argument.
  std::vector<std::string> arguments;
  // The addresses of the module's global and constant variables. Others get memory of their own.
  std::map<std::string, uint64_t, std::less<>> variables;
  // Sees each access to the device's global memory. The kernel faults if it returns false.
  std::function<bool(uint64_t address, int bytes, bool is_write)> admit;
};

// A fault or trap gives an aborted status. Any other error means that it could not run the kernel.
absl::Status Interpret(const Program& program, const Launch& launch, Memory& memory);

}  // namespace cuvet::ptx::testing

#endif  // CUVET_CORE_PTX_TESTING_INTERPRETER_H_
