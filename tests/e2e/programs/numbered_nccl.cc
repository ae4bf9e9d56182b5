// An NCCL that only says which one it is. Unlike a runtime's, its symbols have no versions.
#include <cstdio>

extern "C" int ncclGroupStart() { return printf("nccl=%d\n", NCCL_NUMBER) < 0; }
