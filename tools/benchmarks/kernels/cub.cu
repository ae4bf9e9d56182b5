// CUB's flat and segmented reductions behind one C function, for cub.py.
#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstdint>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cuda/functional>
#include <limits>
#include <string_view>

struct Rows {
  const void* in;
  void* out;
  int64_t count;
  int64_t length;
  int64_t pitch;  // In elements.
  void* scratch;
  size_t scratch_bytes;
};

namespace {

struct Offset {
  int64_t pitch;
  int64_t first;
  __host__ __device__ int64_t operator()(int64_t row) const { return row * pitch + first; }
};

template <typename In, typename Out, typename Op, typename Accumulator>
cudaError_t Reduce(Rows rows, Op op, Accumulator identity) {
  const auto* in = static_cast<const In*>(rows.in);
  auto* out = static_cast<Out*>(rows.out);
  if (rows.count == 1) {
    return cub::DeviceReduce::Reduce(rows.scratch, rows.scratch_bytes, in, out, rows.length, op,
                                     identity);
  }
  const thrust::counting_iterator<int64_t> row(0);
  return cub::DeviceSegmentedReduce::Reduce(
      rows.scratch, rows.scratch_bytes, in, out, rows.count,
      thrust::make_transform_iterator(row, Offset{rows.pitch, 0}),
      thrust::make_transform_iterator(row, Offset{rows.pitch, rows.length}), op, identity);
}

template <typename In, typename Sum, typename SumAccumulator = Sum, typename MaxAccumulator = In>
cudaError_t SumOrMax(bool sum, const Rows& rows) {
  if (sum) return Reduce<In, Sum>(rows, cuda::std::plus<SumAccumulator>(), SumAccumulator{0});
  return Reduce<In, In>(rows, cuda::maximum<MaxAccumulator>(),
                        std::numeric_limits<MaxAccumulator>::lowest());
}

}  // namespace

// Enqueues on the legacy default stream.
extern "C" cudaError_t reduce_rows(bool sum, const char* type_name, const Rows* rows) {
  const std::string_view type = type_name;
  if (type == "int8") return SumOrMax<int8_t, int64_t>(sum, *rows);
  if (type == "uint8") return SumOrMax<uint8_t, uint64_t>(sum, *rows);
  if (type == "int32") return SumOrMax<int32_t, int64_t>(sum, *rows);
  if (type == "int64") return SumOrMax<int64_t, int64_t>(sum, *rows);
  if (type == "float16") return SumOrMax<__half, __half, float, float>(sum, *rows);
  if (type == "float32") return SumOrMax<float, float>(sum, *rows);
  if (type == "float64") return SumOrMax<double, double>(sum, *rows);
  return cudaErrorNotSupported;
}
