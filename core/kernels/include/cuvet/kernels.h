/* Copies and reductions on the GPU that are right at any size and layout.
 * Link with -lcuvet_kernels. It needs an NVIDIA driver, 525 or later, and no CUDA runtime.
 *
 * Every function may be called from any thread. Work is ordered on `stream`, a cudaStream_t or
 * CUstream, and can be captured in a graph. Null is the current context's legacy default stream;
 * pass cudaStreamPerThread for the other. A call that is refused writes nothing. */
#ifndef CUVET_KERNELS_H_
#define CUVET_KERNELS_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st;

typedef enum cuvet_status {
  CUVET_SUCCESS = 0,
  CUVET_INVALID_ARGUMENT = 1,
  CUVET_OUT_OF_MEMORY = 2,
  CUVET_CUDA_ERROR = 3 /* There is no driver, or it refused a call. */
} cuvet_status;

typedef enum cuvet_type {
  CUVET_BOOL = 0, /* A byte that is 0 or 1. */
  CUVET_INT8 = 1,
  CUVET_INT16 = 2,
  CUVET_INT32 = 3,
  CUVET_INT64 = 4,
  CUVET_UINT8 = 5,
  CUVET_UINT16 = 6,
  CUVET_UINT32 = 7,
  CUVET_UINT64 = 8,
  CUVET_FLOAT16 = 9,
  CUVET_BFLOAT16 = 10,
  CUVET_FLOAT32 = 11,
  CUVET_FLOAT64 = 12,
  CUVET_COMPLEX64 = 13,
  CUVET_COMPLEX128 = 14
} cuvet_type;

typedef enum cuvet_op { CUVET_SUM = 0, CUVET_PROD = 1, CUVET_MIN = 2, CUVET_MAX = 3 } cuvet_op;

/* A strided view of memory that the stream's device can reach. Its address and strides are
 * multiples of the size of its type. */
typedef struct cuvet_array {
  void* data; /* The element whose indices are all zero. */
  cuvet_type type;
  int ndim; /* 0 to 64. */
  const int64_t* shape;
  const int64_t* strides; /* In bytes, of any sign. Null means packed in C order. */
} cuvet_array;

/* Copies elements of any size and alignment between views in any memory: a device's, managed,
 * pinned or pageable. Strides are as in cuvet_array, and those of `src` may be zero. The views may
 * overlap, as with memmove. With pageable memory the call may wait for the stream. */
cuvet_status cuvet_copy(void* dst, const int64_t* dst_strides, const void* src,
                        const int64_t* src_strides, const int64_t* shape, int ndim,
                        size_t element_bytes, struct CUstream_st* stream);

/* Reduces `in` over `axis_count` distinct axes, which count from the end if negative. `out` has the
 * shape of `in` without those axes, or with each as 1, and may overlap `in`. Its type is the one
 * that cuvet_result_type gives; a sum or product of integers may also wrap into the type of `in`.
 * As in NumPy, NaN wins a minimum or maximum, and those are refused over an empty axis. */
cuvet_status cuvet_reduce(cuvet_op op, const cuvet_array* out, const cuvet_array* in,
                          const int* axes, int axis_count, struct CUstream_st* stream);

/* Sets out[i] to the reduction of in[offsets[i] : offsets[i + 1]]. All three have one dimension,
 * and `offsets` has one element more than `out`, of a 32- or 64-bit integer type. Offsets are read
 * on the device, and clamped to `in`. An empty segment gives 0 for a sum, 1 for a product, and the
 * type's greatest or least value for a minimum or maximum. */
cuvet_status cuvet_reduce_segments(cuvet_op op, const cuvet_array* out, const cuvet_array* in,
                                   const cuvet_array* offsets, struct CUstream_st* stream);

/* NumPy's promotion: sums and products of bool and integers have 64 bits; all else is unchanged. */
cuvet_status cuvet_result_type(cuvet_op op, cuvet_type in, cuvet_type* result);

/* Loads the kernels into the current context, as the first call there would. Loading can wait for
 * running kernels, so call this first if one of yours waits for the host or for later work. */
cuvet_status cuvet_load_kernels(void);

/* Why this thread's last failed call failed. Valid until its next one. */
const char* cuvet_last_error(void);

#ifdef __cplusplus
}
#endif

#endif /* CUVET_KERNELS_H_ */
