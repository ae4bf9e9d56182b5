#ifndef CUVET_CORE_PTX_ACCESS_KIND_H_
#define CUVET_CORE_PTX_ACCESS_KIND_H_

namespace cuvet::ptx {

enum class AccessKind { kRead, kWrite, kAtomic };

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ACCESS_KIND_H_
