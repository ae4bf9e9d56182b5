#ifndef CUVET_CORE_STACK_CALL_SITE_H_
#define CUVET_CORE_STACK_CALL_SITE_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/stack/frameworks.h"
#include "core/stack/symbolizer.h"
#include "core/stack/trace.h"

namespace cuvet {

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
  // Whether a framework's caching allocator made the call, so that it is about a block of tensors.
  bool IsByCachingAllocator() const;
  // Place and Routine as they would be if the user's code began at any frame up to OwnFrame.
  std::vector<std::string> InnerPlaces() const;
  // A key like Place that also tells apart the calls a framework makes for one line of user code.
  std::string Identity() const;
  // The file name of the library that made the call.
  std::string Library() const;
  // The innermost frame that does not just pass its caller's call on. Null if there is none.
  const SourceFrame* Caller() const;
  // Whether the code that chose to make the call is a framework's, or that of a shared library
  // without debug information.
  bool IsMadeByLibrary() const;
  // For a launch, whether the kernel is one that the user neither wrote nor built.
  bool LaunchesLibraryKernel() const;
  // The innermost frame outside any framework, or else the innermost of all. Null if no frames.
  const SourceFrame* OwnFrame() const;
  // The user's innermost Python frame, or else the innermost Python frame. Null if there is none.
  const SourceFrame* PythonLine() const;
  // Between the call and the user's Python, the innermost frame of a library of models such as
  // transformers, or of the code that torch.compile generated. Null if there is none.
  const SourceFrame* ModelFrame() const;
  // Those of ModelFrame, OwnFrame and PythonLine that exist, each once and innermost first.
  std::vector<const SourceFrame*> KeyFrames() const;
};

// Drops the frames of CUDA itself from the top of `stack`. A static runtime's outermost function
// replaces `api`, which then is only the driver call that it made.
CallSite MakeCallSite(std::string_view api, std::vector<SourceFrame> stack,
                      std::string_view kernel = {});

// Puts the trace's Python frames in place of the interpreter's native ones, names the thread if
// there are none, and marks the frames of frameworks. Does nothing outside a Python process.
void MergePython(const Trace& trace, CallSite& site);

// The node of PyTorch's autograd graph that the frames are running, such as "MulBackward0", if any.
std::string_view BackwardNodeIn(std::span<const SourceFrame> frames);

// "image.cu:41", or "libimage.so+0x1a2b" without debug information.
std::string LocationOf(const SourceFrame& frame);

// "upload image.cu:41"
std::string PlaceOf(const SourceFrame& frame);

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_CALL_SITE_H_
