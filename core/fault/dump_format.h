// The parts of a GPU core dump that cuvet reads, as cuda-gdb's cudacoredump.h describes them. Each
// table is a section that names its parent's table and row in sh_link and sh_info. Newer drivers
// add fields to the end of a row.
#ifndef CUVET_CORE_FAULT_DUMP_FORMAT_H_
#define CUVET_CORE_FAULT_DUMP_FORMAT_H_

#include <elf.h>

#include <cstdint>

namespace cuvet::dump {

enum Section : uint32_t {
  kModuleImage = SHT_LOUSER + 7,
  kCallers = SHT_LOUSER + 8,
  kDevices = SHT_LOUSER + 9,
  kContexts = SHT_LOUSER + 10,
  kMultiprocessors = SHT_LOUSER + 11,
  kGrids = SHT_LOUSER + 12,
  kBlocks = SHT_LOUSER + 13,
  kWarps = SHT_LOUSER + 14,
  kThreads = SHT_LOUSER + 15,
  kModules = SHT_LOUSER + 16,
  kArguments = SHT_LOUSER + 18,
};

enum class Exception : uint32_t {
  kNone = 0,
  kIllegalInstruction = 4,
  kOutOfRangeAddress = 5,  // In shared or local memory.
  kMisalignedAddress = 6,
  kAssert = 12,
  kIllegalAddress = 14,
};

// The bit of a symbol's st_other that marks a kernel.
inline constexpr uint8_t kEntrySymbol = 0x10;
inline constexpr uint32_t kDriversOwnKernel = 1;

struct Triple {
  uint32_t x;
  uint32_t y;
  uint32_t z;
};

struct ContextRow {
  uint64_t handle;
};

struct GridRow {
  uint64_t id;
  uint64_t context;
  uint64_t function;
  uint64_t entry;
  uint64_t module;
  uint64_t parent;
  uint64_t arguments_offset;
  uint32_t kernel_type;
  uint32_t origin;
  uint32_t status;
  uint32_t registers;
  Triple grid;
  Triple block;
};

struct MultiprocessorRow {
  uint64_t id;
  Exception exception;
  uint32_t has_error_pc;
  uint64_t error_pc;
};

struct BlockRow {
  uint64_t grid;
  Triple index;
};

struct WarpRow {
  uint64_t error_pc;
  uint32_t id;
  uint32_t valid_lanes;
  uint32_t active_lanes;
  uint32_t has_trapped;
  uint32_t has_error_pc;
};

struct ThreadRow {
  uint64_t pc;
  uint64_t pc_in_function;
  uint32_t lane;
  Triple index;
  Exception exception;
};

struct CallerRow {
  uint64_t return_in_function;
  uint64_t return_address;
};

}  // namespace cuvet::dump

#endif  // CUVET_CORE_FAULT_DUMP_FORMAT_H_
