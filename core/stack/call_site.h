#ifndef CUVET_CORE_STACK_CALL_SITE_H_
#define CUVET_CORE_STACK_CALL_SITE_H_

#include <string>
#include <string_view>
#include <vector>

#include "core/stack/symbolizer.h"

namespace cuvet {

// The SourceFrame::framework of the Python interpreter and its own modules.
inline constexpr std::string_view kStandardLibrary = "the standard library";

// A CUDA call as the program's author wrote it.
struct CallSite {
  std::string api;
  std::vector<SourceFrame> stack;  // Starts at the program's own code.
  // Only for a thread of a Python process that has no Python frames. The id may be zero.
  int thread_id = 0;
  std::string thread_name;

  bool NamesThread() const { return thread_id != 0 || !thread_name.empty(); }
  // The innermost frame of the user's own, such as "upload image.cu:41", and if that is native the
  // line of Python that led to it.
  std::string Place() const;
  // Like Place, but without lines and offsets ("upload image.cu"), so it survives most edits.
  std::string Routine() const;
  // A key like Place that also tells apart the calls a framework makes for one line of user code.
  std::string Identity() const;
  // The file name of the library that made the call.
  std::string Library() const;
  // Whether the code that chose to make the call is a framework's, or that of a shared library
  // without debug information. A binding only passes its caller's call on.
  bool IsMadeByLibrary() const;
  // The innermost frame outside any framework, or else the innermost of all. Null if no frames.
  const SourceFrame* OwnFrame() const;
  // The user's innermost Python frame, or else the innermost Python frame. Null if there is none.
  const SourceFrame* PythonLine() const;
};

// Drops the frames of CUDA itself from the top of `stack`. A static runtime's outermost function
// replaces `api`, which then is only the driver call that it made.
CallSite MakeCallSite(std::string_view api, std::vector<SourceFrame> stack,
                      std::string_view kernel = {});

// "image.cu:41", or "libimage.so+0x1a2b" without debug information.
std::string LocationOf(const SourceFrame& frame);

// "upload image.cu:41"
std::string PlaceOf(const SourceFrame& frame);

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_CALL_SITE_H_
