#ifndef CUVET_CORE_PTX_IMAGE_IMAGE_AT_H_
#define CUVET_CORE_PTX_IMAGE_IMAGE_AT_H_

#include <string_view>

#include "core/base/processor.h"

namespace cuvet::ptx {

// The fat binary, cubin or PTX that a loading call was given, which comes without a size. It is cut
// short where memory cannot be read. The address may be that of the wrapper that nvcc registers.
std::string_view ImageAt(Address image);

// Whether the address is that of such a wrapper, whose code is constant.
bool IsNvccWrapper(Address image);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_IMAGE_IMAGE_AT_H_
