#ifndef CUVET_CORE_STATE_LAUNCH_KERNEL_LAUNCH_H_
#define CUVET_CORE_STATE_LAUNCH_KERNEL_LAUNCH_H_

#include <vector>

#include "core/stack/trace.h"
#include "core/state/launch/kernel.h"

namespace cuvet {

// What is kept of a launch, or of a graph's kernel node, once the call has returned.
struct KernelLaunch {
  static KernelLaunch Of(const Launch& launch, const Kernel& kernel, TraceId trace) {
    KernelLaunch kept{kernel.shared_from_this(), launch.grid, launch.block,
                      static_cast<uint32_t>(launch.shared_bytes), trace};
    for (const ArgumentWord& word : kernel.words) kept.words.push_back(word.ReadFrom(launch));
    for (const ArgumentWord& scalar : kernel.scalars) {
      kept.scalars.push_back(scalar.ReadScalarFrom(launch));
    }
    return kept;
  }

  // The word or scalar that starts there. Zero if it was not kept.
  uint64_t ValueAt(size_t parameter, size_t offset) const {
    if (const ArgumentWord* word = kernel->FindWord(parameter, offset)) {
      const size_t index = word - kernel->words.data();
      if (index < words.size()) return words[index];
    }
    for (size_t i = 0; i < scalars.size(); ++i) {
      if (kernel->scalars[i].parameter == parameter && offset == 0) return scalars[i];
    }
    return 0;
  }

  SharedKernel kernel;
  Dim grid;
  Dim block;
  uint32_t shared_bytes = 0;
  TraceId trace = TraceId::kNone;
  std::vector<Address> words;     // The value of each of kernel->words.
  std::vector<uint64_t> scalars;  // The value of each of kernel->scalars.
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_KERNEL_LAUNCH_H_
