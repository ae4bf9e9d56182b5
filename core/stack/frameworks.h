#ifndef CUVET_CORE_STACK_FRAMEWORKS_H_
#define CUVET_CORE_STACK_FRAMEWORKS_H_

// Tells the user's code from that of frameworks and libraries, which stacks fold away.

#include <string_view>

#include "core/stack/symbolizer.h"

namespace cuvet {

// The SourceFrame::framework of the Python interpreter and its own modules.
inline constexpr std::string_view kStandardLibrary = "the standard library";

// Such as "torch" or "Thrust". Empty for the user's own code.
std::string_view FrameworkOf(const SourceFrame& frame);
// The same for the loaded library at this address.
std::string_view FrameworkAt(Address address);

// Whether the framework only passes its caller's CUDA calls on, as ctypes and Thrust do.
bool OnlyPassesCallsOn(const SourceFrame& frame);
// Whether it is a library of templates, which are compiled into the user's own binary.
bool IsTemplateLibrary(std::string_view framework);
// Whether it compiles and launches kernels that the user wrote, as Triton does.
bool RunsUsersKernels(std::string_view framework);
// Whether it provides arrays and their operations, as opposed to models that are built of them.
bool IsArrayLibrary(std::string_view framework);
bool IsNvidiaLibrary(std::string_view framework);

// Whether torch.compile generated the file.
bool IsInductorFile(std::string_view path);
// Whether the frame is in the Python interpreter's native code.
bool IsInterpreter(const SourceFrame& frame);
// Whether the frame is in a system library that starts processes or threads.
bool IsStartUp(const SourceFrame& frame);

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_FRAMEWORKS_H_
