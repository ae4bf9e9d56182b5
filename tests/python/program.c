/* Uses each function of the installed header, as C99. */
#include <cuvet/kernels.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Declared here, to show that cuvet's header needs none of NVIDIA's. */
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxSetCurrent(void* context);
int cuCtxSynchronize(void);
int cuMemAlloc_v2(void** pointer, size_t bytes);

#define EXPECT(condition)                                                           \
  if (!(condition)) {                                                               \
    fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition, cuvet_last_error()); \
    exit(1);                                                                        \
  }

static cuvet_array allocate(cuvet_type type, int ndim, const int64_t* shape) {
  cuvet_array array = {NULL, type, ndim, shape, NULL};
  EXPECT(cuMemAlloc_v2(&array.data, 256) == 0);
  return array;
}

static void copy_bytes(void* dst, const void* src, size_t bytes) {
  EXPECT(cuvet_copy(dst, NULL, src, NULL, NULL, 0, bytes, NULL) == CUVET_SUCCESS);
  EXPECT(cuCtxSynchronize() == 0);
}

int main(void) {
  const int32_t values[] = {1, 2, 3, 40, 50, 60}, bounds[] = {0, 1, 5};
  const int64_t matrix_shape[] = {2, 3}, two = 2, three = 3, six = 6;
  const int last_axis = -1, absent_axis = 2;
  int64_t sums[2];
  void* context;
  cuvet_type sum_type;
  cuvet_array in, out, offsets;

  EXPECT(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&context, 0) == 0);
  EXPECT(cuCtxSetCurrent(context) == 0);
  EXPECT(cuvet_load_kernels() == CUVET_SUCCESS);
  EXPECT(cuvet_result_type(CUVET_SUM, CUVET_INT32, &sum_type) == CUVET_SUCCESS);
  EXPECT(sum_type == CUVET_INT64);

  in = allocate(CUVET_INT32, 2, matrix_shape);
  out = allocate(sum_type, 1, &two);
  copy_bytes(in.data, values, sizeof values);
  EXPECT(cuvet_reduce(CUVET_SUM, &out, &in, &last_axis, 1, NULL) == CUVET_SUCCESS);
  EXPECT(cuvet_reduce(CUVET_PROD, &out, &in, &absent_axis, 1, NULL) == CUVET_INVALID_ARGUMENT);
  EXPECT(strlen(cuvet_last_error()) > 0);
  copy_bytes(sums, out.data, sizeof sums);
  EXPECT(sums[0] == 6 && sums[1] == 150);

  in.ndim = 1;
  in.shape = &six;
  offsets = allocate(CUVET_INT32, 1, &three);
  copy_bytes(offsets.data, bounds, sizeof bounds);
  EXPECT(cuvet_reduce_segments(CUVET_SUM, &out, &in, &offsets, NULL) == CUVET_SUCCESS);
  copy_bytes(sums, out.data, sizeof sums);
  EXPECT(sums[0] == 1 && sums[1] == 95);
  return 0;
}
