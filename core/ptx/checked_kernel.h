#ifndef CUVET_CORE_PTX_CHECKED_KERNEL_H_
#define CUVET_CORE_PTX_CHECKED_KERNEL_H_

// A kernel's bounds-checked copy, and what is needed to launch it and to explain its record.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/ptx/ptx_source.h"

namespace cuvet::ptx {

using BlockSize = std::array<uint32_t, 3>;
inline constexpr BlockSize kLargestBlock = {1024, 1024, 1024};

// 64 bits of a kernel's arguments.
struct ArgumentWord {
  int parameter = 0;    // From zero.
  uint32_t offset = 0;  // Within that parameter, which may be a struct.

  auto operator<=>(const ArgumentWord&) const = default;
};

// The array that an access must stay within.
struct Root {
  enum Kind {
    // The host supplies the bounds of these two at each launch.
    kArgument,
    kModuleVariable,  // A __device__ or __constant__ variable of the original module.
    // The copy knows the bounds of these.
    kSharedArray,
    kDynamicShared,
    kLocalArrays,  // nvcc and LLVM merge all of a function's local arrays into one.
    kLiteral,      // A string or table that the compiler made.
  };

  // A word that the kernel adds to the pointer, times `factor`, or subtracts from it.
  struct Addend {
    ArgumentWord word;
    int64_t factor = 1;  // Zero if it is not known.

    auto operator<=>(const Addend&) const = default;
  };

  Kind kind = kArgument;
  // For kArgument. If there are several, the kernel adds them up, and one of them is the pointer.
  std::vector<ArgumentWord> words;
  std::vector<Addend> addends;
  // For the others.
  std::string name;
  uint64_t bytes = 0;  // As declared.
};

inline bool IsFromHost(Root::Kind kind) { return kind <= Root::kModuleVariable; }

enum class AccessKind { kRead, kWrite, kAtomic };

// One access, against one of the roots that it may belong to.
struct Site {
  AccessKind kind = AccessKind::kRead;
  int64_t bytes = 0;  // Zero if only the running kernel knows.
  int root = 0;
  int ptx_line = 0;
  SourceLines source;
};

// Accesses at pointer + index * scale + c, for c from `lowest` up to but not including `end`.
struct IndexedAccesses {
  enum Index { kSigned32, kUnsigned32, kSigned64 };

  bool has_pointer = false;  // Otherwise the index is the whole address.
  Index index = kSigned64;
  int64_t scale = 1;
  int64_t lowest = 0;
  int64_t end = 0;
  // The kernel adds up to this much to the index, which must not overflow. `end` allows for it.
  int64_t spread = 0;

  // Whether the kernel takes zero as the first safe index, which saves it a subtraction.
  bool StartsAtZero() const { return has_pointer && lowest >= 0; }

  auto operator<=>(const IndexedAccesses&) const = default;
};

// 64 bits of the parameter that the copy has after those of the original.
struct AddedWord {
  enum Kind {
    kRecordAddress,
    kRootBegin,
    kRootSize,
    // The indexes for which all of `accesses` lie within the root.
    kFirstSafeIndex,
    kSafeIndexCount,
  };

  Kind kind = kRecordAddress;
  int root = 0;
  IndexedAccesses accesses;

  auto operator<=>(const AddedWord&) const = default;
};

// Counts instructions, and not how often they run.
struct Coverage {
  int checked = 0;
  int proven = 0;  // Certainly within bounds, so left without a check.
  int unchecked = 0;
};

struct CheckedKernel {
  // A module with this kernel alone, under its own name.
  std::string ptx;
  // The same with fewer registers, fewest first. The first that does not spill is the fastest.
  std::vector<std::string> leaner_ptx;
  std::vector<Root> roots;
  std::vector<Site> sites;

  std::vector<AddedWord> added_words;
  uint32_t added_offset = 0;  // Where they start, among packed arguments.
  // Some accesses were proven safe for this much dynamic shared memory. A launch with less needs
  // another copy.
  uint32_t least_dynamic_shared_bytes = 0;
  // Likewise, a launch whose block is larger along any axis needs another copy.
  BlockSize largest_block = kLargestBlock;

  Coverage global;  // With constant memory and generic addresses.
  Coverage shared_and_local;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_CHECKED_KERNEL_H_
