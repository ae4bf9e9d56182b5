// GPU core dumps, with what the real ones do to a fault's error.

#ifndef TESTS_FAKE_CUDA_DRIVER_DUMPS_H_
#define TESTS_FAKE_CUDA_DRIVER_DUMPS_H_

#include <cuda.h>

#include "tests/fake_cuda/dump_writer.h"

namespace fake_cuda::driver {

// Whether a context made now dumps.
bool AreDumpsOn();

// Returns the error that the context ends with.
CUresult NoteKernelFault(CUcontext context, CUresult error, DumpedFault fault);

// Whether a wait for the context succeeds although it has faulted. The dump is written meanwhile.
bool HidesFault(CUcontext context);

// Takes a lock that a lost dump leaves with a thread that has ended, and tells the dump's writer.
void NoteEndOfContext();

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_DUMPS_H_
