#ifndef CUVET_CORE_STACK_CALL_SITE_H_
#define CUVET_CORE_STACK_CALL_SITE_H_

#include <string>
#include <string_view>
#include <vector>

#include "core/stack/symbolizer.h"

namespace cuvet {

// A CUDA call as the program's author wrote it.
struct CallSite {
  std::string api;
  std::vector<SourceFrame> stack;  // Starts at the program's own code.
  int thread_id = 0;               // Zero unless the trace names its thread.
  std::string thread_name;

  // The innermost frame, such as "upload image.cu:41".
  std::string Place() const;
  // The file name of the library that holds it.
  std::string Library() const;
};

// Drops the frames of CUDA itself from the top of `stack`. A static runtime's outermost function
// replaces `api`, which then is only the driver call that it made.
CallSite MakeCallSite(std::string_view api, std::vector<SourceFrame> stack,
                      std::string_view kernel = {});

// "image.cu:41", or "libimage.so+0x1a2b" without debug information.
std::string LocationOf(const SourceFrame& frame);

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_CALL_SITE_H_
