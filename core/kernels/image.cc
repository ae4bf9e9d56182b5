#include "core/kernels/image.h"

// Embedded with .incbin, because compiling the fat binary as an array would take minutes.
asm(".pushsection .rodata.cuvet_kernel_image, \"a\"\n"
    ".balign 16\n"
    "cuvet_kernel_image:\n"
    ".incbin \"core/kernels/fatbin.fatbin\"\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const char cuvet_kernel_image[];

const void* cuvet::kernels::KernelImage() { return cuvet_kernel_image; }
