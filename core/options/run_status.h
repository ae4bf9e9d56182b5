// How the processes under `cuvet run` tell it what they saw: each appends these marks, once, to the
// file that the variable names.
#ifndef CUVET_CORE_OPTIONS_RUN_STATUS_H_
#define CUVET_CORE_OPTIONS_RUN_STATUS_H_

#include <string_view>

namespace cuvet {

inline constexpr char kRunStatusVariable[] = "CUVET_RUN_STATUS";
inline constexpr std::string_view kSawCudaCall = "c";
inline constexpr std::string_view kFoundError = "e";

}  // namespace cuvet

#endif  // CUVET_CORE_OPTIONS_RUN_STATUS_H_
