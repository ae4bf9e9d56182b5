// Overhears what the driver prints about a fault, by redirecting three of its own calls to the C
// library. No other library's calls pass through here.
#ifndef CUVET_SHIM_DRIVER_OUTPUT_H_
#define CUVET_SHIM_DRIVER_OUTPUT_H_

#include <string>

#include "core/base/loaded_objects.h"
#include "core/fault/driver_remarks.h"

namespace cuvet {

// The library that the driver loads to write a dump, well before it opens the file.
std::string DumpWriterBeside(const LoadedObject& driver);

// Assertions are printed as ever. A dump's progress is asked for and kept from the user.
void ListenToDriver(const LoadedObject& driver);

// For while the dumps are not cuvet's.
void PauseListeningToDriver(bool is_paused);

// Those of the latest fault, or of several that were not read in between.
DriverRemarks ReadDriverRemarks();
void DiscardDriverRemarks();

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_OUTPUT_H_
