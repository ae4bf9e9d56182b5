#ifndef CUVET_CORE_BASE_VERSION_H_
#define CUVET_CORE_BASE_VERSION_H_

namespace cuvet {

// The packages take theirs from this line too.
inline constexpr char kVersion[] = "0.1.0";

// Of JSON logs. It changes only if an older reader would misread them.
inline constexpr unsigned kLogVersion = 1;

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_VERSION_H_
