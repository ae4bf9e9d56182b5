#ifndef CUVET_CORE_PTX_IMAGE_FAT_BINARY_H_
#define CUVET_CORE_PTX_IMAGE_FAT_BINARY_H_

// The container in which nvcc keeps a module's code for several architectures.

#include <cstdint>
#include <string_view>
#include <vector>

namespace cuvet::ptx {

struct FatBinaryEntry {
  enum Compression { kUncompressed, kLz4, kZstd };

  int architecture = 0;  // 90 for sm_90.
  char variant = 0;      // 'a' or 'f' as in sm_90a, or zero.
  int ptx_version = 0;   // 87 for PTX 8.7. Zero for a cubin.
  std::string_view assembler_options;
  std::string_view payload;
  Compression compression = kUncompressed;
  uint64_t uncompressed_bytes = 0;
};

// The size of the fat binary that starts with `head`, or zero if it is not one.
uint64_t FatBinaryBytes(std::string_view head);

// Its cubins and PTX.
std::vector<FatBinaryEntry> ReadFatBinary(std::string_view bytes);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_IMAGE_FAT_BINARY_H_
