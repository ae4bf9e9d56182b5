#ifndef CUVET_CORE_BASE_VERSION_H_
#define CUVET_CORE_BASE_VERSION_H_

namespace cuvet {

// The packaging reads its version from this line too.
inline constexpr char kVersion[] = "0.1.0";

// The version of the JSON log format. It changes only if an older reader would misread a log.
inline constexpr unsigned kLogVersion = 1;

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_VERSION_H_
