// Says whether its weak reference has found NCCL. It links to none.
#include <cstdio>

extern "C" [[gnu::weak]] int ncclGroupStart();

namespace {

[[gnu::constructor]] void OnLoad() { printf("found=%d\n", ncclGroupStart != nullptr); }

}  // namespace
