// Every kernel, as KERNEL(name, its arguments, its class, the class's first parameter).

#define REDUCTION(op, name, ...)                                                \
  KERNEL(cuvet_##name, ReduceArguments, TileReduce, Reduction<op, __VA_ARGS__>) \
  KERNEL(cuvet_##name##_segments, SegmentArguments, SegmentReduce, Reduction<op, __VA_ARGS__>)
#define EXTREMES(name, type) \
  REDUCTION(CUVET_MIN, min_##name, type) REDUCTION(CUVET_MAX, max_##name, type)
#define REDUCTIONS(name, type) \
  EXTREMES(name, type) REDUCTION(CUVET_SUM, sum_##name, type) REDUCTION(CUVET_PROD, prod_##name, type)

// clang-format off
KERNEL(cuvet_copy_1, CopyArguments, TileCopy, uint8_t)
KERNEL(cuvet_copy_2, CopyArguments, TileCopy, uint16_t)
KERNEL(cuvet_copy_4, CopyArguments, TileCopy, uint32_t)
KERNEL(cuvet_copy_8, CopyArguments, TileCopy, uint64_t)
KERNEL(cuvet_copy_16, CopyArguments, TileCopy, Chunk)

// bool is reduced as uint8, and the sums and products of int64 as those of uint64.
REDUCTIONS(int8, int8_t)
REDUCTIONS(int16, int16_t)
REDUCTIONS(int32, int32_t)
EXTREMES(int64, int64_t)
REDUCTIONS(uint8, uint8_t)
REDUCTIONS(uint16, uint16_t)
REDUCTIONS(uint32, uint32_t)
REDUCTIONS(uint64, uint64_t)
REDUCTIONS(float16, Half)
REDUCTIONS(bfloat16, BFloat)
REDUCTIONS(float32, float)
REDUCTIONS(float64, double)
REDUCTIONS(complex64, Complex<float>)
REDUCTIONS(complex128, Complex<double>)
// clang-format on

#undef REDUCTIONS
#undef EXTREMES
#undef REDUCTION
