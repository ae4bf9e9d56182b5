// A plug-in that holds NCCL itself, and ends a function with a jump to it.
#include <cstdio>

extern "C" int ncclGroupStart() { return puts("started") < 0; }

asm(".text\n.globl main\nmain: jmp ncclGroupStart@PLT");
