// Every kernel, as KERNEL(name, its arguments, its class, the class's first parameter).
//
// One kernel that holds all the ways to reduce makes nvcc 12.9 loop for ever.

// clang-format off
#define GENERAL(name, ...)                                                 \
  KERNEL(cuvet_##name##_any, ReduceArguments, AnyReduce, __VA_ARGS__)      \
  KERNEL(cuvet_##name##_segments, SegmentArguments, SegmentReduce, __VA_ARGS__)
#define ALL_WAYS(name, ...)                                                \
  GENERAL(name, __VA_ARGS__)                                               \
  KERNEL(cuvet_##name##_rows, ReduceArguments, RowReduce, __VA_ARGS__)     \
  KERNEL(cuvet_##name##_short, ReduceArguments, ShortReduce, __VA_ARGS__)
#define EXTREMES(WAYS, name, type)                                         \
  WAYS(min_##name, Reduction<CUVET_MIN, type>)                             \
  WAYS(max_##name, Reduction<CUVET_MAX, type>)
#define ALL_OPS(WAYS, name, type)                                          \
  EXTREMES(WAYS, name, type)                                               \
  WAYS(sum_##name, Reduction<CUVET_SUM, type>)                             \
  WAYS(prod_##name, Reduction<CUVET_PROD, type>)

KERNEL(cuvet_copy_1, CopyArguments, TileCopy, uint8_t)
KERNEL(cuvet_copy_2, CopyArguments, TileCopy, uint16_t)
KERNEL(cuvet_copy_4, CopyArguments, TileCopy, uint32_t)
KERNEL(cuvet_copy_8, CopyArguments, TileCopy, uint64_t)
KERNEL(cuvet_copy_16, CopyArguments, TileCopy, Chunk)

// bool is reduced as uint8, and the sums and products of int64 as those of uint64.
ALL_OPS(ALL_WAYS, int8, int8_t)
ALL_OPS(ALL_WAYS, int16, int16_t)
ALL_OPS(ALL_WAYS, int32, int32_t)
EXTREMES(ALL_WAYS, int64, int64_t)
ALL_OPS(ALL_WAYS, uint8, uint8_t)
ALL_OPS(ALL_WAYS, uint16, uint16_t)
ALL_OPS(ALL_WAYS, uint32, uint32_t)
ALL_OPS(ALL_WAYS, uint64, uint64_t)
ALL_OPS(ALL_WAYS, float16, Half)
ALL_OPS(ALL_WAYS, bfloat16, BFloat)
ALL_OPS(ALL_WAYS, float32, float)
ALL_OPS(ALL_WAYS, float64, double)
ALL_OPS(GENERAL, complex64, Complex<float>)
ALL_OPS(GENERAL, complex128, Complex<double>)
// clang-format on

#undef ALL_OPS
#undef EXTREMES
#undef ALL_WAYS
#undef GENERAL
