// Overhears what the driver prints about a fault, by redirecting three of its own calls to the C
// library. No other library's calls pass through here.
#ifndef CUVET_SHIM_DRIVER_OUTPUT_H_
#define CUVET_SHIM_DRIVER_OUTPUT_H_

#include <string_view>

#include "core/base/loaded_objects.h"
#include "core/fault/driver_remarks.h"

namespace cuvet {

// The driver loads it to write a dump, well before it opens the file.
inline constexpr std::string_view kDumpWriter = "libcudadebugger.so.1";

// Assertions are printed as ever. A dump's progress is asked for and kept from the user.
void ListenToDriver(const LoadedObject& driver);

// For good, since the dumps are no longer cuvet's.
void StopListeningToDriver();

// Those since the last call.
DriverRemarks TakeDriverRemarks();

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_OUTPUT_H_
