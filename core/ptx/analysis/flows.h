#ifndef CUVET_CORE_PTX_ANALYSIS_FLOWS_H_
#define CUVET_CORE_PTX_ANALYSIS_FLOWS_H_

// How values move through a program, reduced to what matters for telling where a pointer is from.

#include <cstdint>
#include <span>
#include <vector>

#include "core/ptx/analysis/address_form.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

// Gives the node `result` a value. The first nodes are the program's registers. The others stand
// for literals, for the halves of a mad, and for the words that calls pass and return.
struct Flow {
  enum Rule {
    // These have no sources.
    kNumber,
    kLoad,       // 64 bits from memory.
    kAddress,    // Of `place`.
    kParameter,  // The 64 bits at `place`, among the kernel's parameters.
    // These have one.
    kCopy,
    kArgument,   // From a caller's word to the callee's.
    kBlindCopy,  // A returned value, or min or max. No code can be added to follow it.
    kConvert,    // cvta, which shows that the value is a pointer.
    kTruncate,   // To 32 bits, or back.
    kMultiply,   // By `factor`. Zero stands for a division.
    kMix,        // Anything else that computes with the value.
    // These have two.
    kAdd,
    kSubtract,
    kSelect,  // selp
  };

  Rule rule = kNumber;
  int result = kNone;
  int first = kNone;
  int second = kNone;
  Place place;
  int64_t factor = 0;
  int callee = kNone;  // For kArgument.
  // Where it happens.
  int function = 0;
  int instruction = kNone;
};

struct FlowGraph {
  int node_count = 0;
  std::vector<Flow> flows;
};

// Takes a reader for each function.
FlowGraph FindFlows(const Program& program, std::span<const AddressReader> readers);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ANALYSIS_FLOWS_H_
