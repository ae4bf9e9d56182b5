#ifndef CUVET_SHIM_LIBRARIES_LIBRARY_API_H_
#define CUVET_SHIM_LIBRARIES_LIBRARY_API_H_

// The declarations of cuBLAS, cuFFT and NCCL.

#include <cstddef>

#include "shim/loader/cuda_api.h"

// Keeps cuda_runtime.h out, whose C++ overloads would make the runtime's names ambiguous.
#define __CUDA_RUNTIME_H__  // NOLINT(bugprone-reserved-identifier)
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufftXt.h>

// What the headers of later releases of CUDA 12 rename cufftXtSetJITCallback to.
extern "C" decltype(cufftXtSetJITCallback)
    __cufftXtSetJITCallback_12_7;  // NOLINT(bugprone-reserved-identifier)

// NCCL's header comes only with its whole library. Its enums are ints, and communicators opaque.
extern "C" {
using NcclAllToAll = int(const void* sendbuff, void* recvbuff, size_t count, int type, void* comm,
                         cudaStream_t);
using NcclRooted = int(const void* sendbuff, void* recvbuff, size_t count, int type, int root,
                       void* comm, cudaStream_t);
using NcclWithOperator = int(const void* sendbuff, void* recvbuff, size_t count, int type, int op,
                             void* comm, cudaStream_t);
using NcclOneBuffer = int(void* buff, size_t count, int type, int rank, void* comm, cudaStream_t);

NcclAllToAll ncclAllGather, ncclAlltoAll;
NcclRooted ncclBroadcast, ncclGather, ncclScatter;
NcclWithOperator ncclAllReduce, ncclReduceScatter;
NcclOneBuffer ncclBcast, ncclSend, ncclRecv;
int ncclReduce(const void* sendbuff, void* recvbuff, size_t count, int type, int op, int root,
               void* comm, cudaStream_t);
int ncclGroupStart();
int ncclGroupEnd();
int ncclCommCount(void* comm, int* count);
int ncclCommUserRank(void* comm, int* rank);
}

#endif  // CUVET_SHIM_LIBRARIES_LIBRARY_API_H_
