// Kernels with the names and parameters of PyTorch's, which assert on their indices as those do.
#undef NDEBUG
#include <cassert>
#include <cstdint>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace at::cuda::detail {

template <typename Element, typename Offset>
struct TensorInfo {
  Element* data;
  Offset sizes[25];
  Offset strides[25];
  int dims;
};

}  // namespace at::cuda::detail

namespace at::native {

template <typename Element>
using Info = cuda::detail::TensorInfo<Element, unsigned>;

__global__ void nll_loss_forward_reduce_cuda_kernel_2d(float*, float*, const float*,
                                                       const int64_t* target, const float*, bool,
                                                       int64_t, int64_t, int64_t classes,
                                                       int64_t ignored) {
  const int64_t label = target[threadIdx.x];
  assert(label == ignored || (label >= 0 && label < classes));
}

// A release with other parameters.
__global__ void nll_loss_forward_reduce_cuda_kernel_1d(float*, float*, const float*, const int64_t*,
                                                       const float*, bool, int, int64_t) {}

__global__ void vectorized_gather_kernel(char*, char*, int* indices, int, int64_t, int64_t rows,
                                         int64_t, int64_t, bool allows_negative) {
  const int index = indices[blockIdx.x];
  assert(index >= (allows_negative ? -rows : 0) && index < rows);
}

__global__ void indexSelectSmallIndex(Info<float>, Info<const float>, Info<const int64_t> indices,
                                      int, int, unsigned, int64_t rows) {
  assert(indices.data[threadIdx.x * indices.strides[0]] < rows);
}

struct OffsetCalculator {
  int dims;
  unsigned sizes[25][3];
  unsigned strides[25][3];
};

template <bool kScatters, typename Element, typename Index>
struct _cuda_scatter_gather_internal_kernel {
  struct Closure {
    OffsetCalculator offsets;
    Index* indices;
    int64_t limit;
  };
};

template <typename Closure>
__global__ void _scatter_gather_elementwise_kernel(int, Closure closure) {
  assert(closure.indices[threadIdx.x] < closure.limit);
}

template <typename>
struct gpu_index_kernel {
  OffsetCalculator offsets;
  char* out;
  char* in;
  size_t count;
  int64_t* indices[25];
  int64_t sizes[25];
};

template <typename Closure>
__global__ void index_elementwise_kernel(int64_t, Closure closure) {
  assert(closure.indices[1][threadIdx.x] >= -closure.sizes[1]);
}

}  // namespace at::native

namespace cuvet::scenarios {

constexpr char kBadIndex[] = "index-out-of-range";

template <typename Index>
static Index* ZeroIndices(size_t count) {
  auto* indices = reinterpret_cast<Index*>(Managed(count * sizeof(Index)));
  for (size_t i = 0; i < count; ++i) indices[i] = 0;
  return indices;
}

MISTAKE(LabelEqualsTheNumberOfClasses, .error = kBadIndex,
        .says = {"target.41. is 10, but there are 10 classes",
                 "ended in a failed device assertion"},
        .options = "bounds=1", .fatal = true) {
  int64_t* labels = ZeroIndices<int64_t>(64);
  labels[50] = -100;
  labels[41] = fixed ? 9 : 10;
  BUG_LAUNCH(at::native::nll_loss_forward_reduce_cuda_kernel_2d<<<1, 64>>>(
      nullptr, nullptr, nullptr, labels, nullptr, true, 64, 10, 10, -100));
  TRY(cudaDeviceSynchronize());
}

MISTAKE(NegativeIdInAnEmbedding, .error = kBadIndex,
        .says = {"index.299. is -1, but .* has 50 rows"}, .options = "bounds=1", .fatal = true) {
  int* ids = ZeroIndices<int>(300);
  ids[299] = -1;
  BUG_LAUNCH(at::native::vectorized_gather_kernel<<<300, 1>>>(nullptr, nullptr, ids, 300, 16, 50,
                                                              16, 16, /*allows_negative=*/fixed));
  TRY(cudaDeviceSynchronize());
}

MISTAKE(StridedIndexPastTheRows, .error = kBadIndex, .says = {"index.3. is 7"},
        .options = "bounds=1", .fatal = true) {
  int64_t* ids = ZeroIndices<int64_t>(8);
  ids[fixed ? 5 : 6] = 7;
  BUG_LAUNCH(at::native::indexSelectSmallIndex<<<1, 4>>>({}, {}, {ids, {4}, {2}, 1}, 0, 0, 1, 7));
  TRY(cudaDeviceSynchronize());
}

// Six indices, as a transposed matrix that is repeated five times.
constexpr at::native::OffsetCalculator kSixIndices = {
    3, {{2}, {5}, {3}}, {{0, 0, 24}, {}, {0, 0, 8}}};

MISTAKE(GatherPastItsDimension, .error = kBadIndex,
        .says = {"index.4. is 9, but the dimension has 9 elements"}, .options = "bounds=1",
        .fatal = true) {
  int64_t* ids = ZeroIndices<int64_t>(6);
  ids[4] = fixed ? 8 : 9;
  using Gather = at::native::_cuda_scatter_gather_internal_kernel<false, int, int64_t>;
  const Gather::Closure closure = {kSixIndices, ids, 9};
  BUG_LAUNCH(at::native::_scatter_gather_elementwise_kernel<<<1, 6>>>(30, closure));
  TRY(cudaDeviceSynchronize());
}

MISTAKE(SecondSubscriptBelowItsDimension, .error = kBadIndex,
        .says = {"index.5. is -4", "indices go from -3 to 2"}, .options = "bounds=1",
        .fatal = true) {
  int64_t* columns = ZeroIndices<int64_t>(6);
  columns[5] = fixed ? -3 : -4;
  const at::native::gpu_index_kernel<int> closure = {
      kSixIndices, nullptr, nullptr, 2, {ZeroIndices<int64_t>(6), columns}, {7, 3}};
  BUG_LAUNCH(at::native::index_elementwise_kernel<<<1, 6>>>(30, closure));
  TRY(cudaDeviceSynchronize());
}

CORRECT(IndexThatPassesItsAssertionIsNotBlamed, .options = "bounds=1") {
  int64_t* labels = ZeroIndices<int64_t>(2);
  labels[1] = 10;
  OK_LAUNCH(at::native::nll_loss_forward_reduce_cuda_kernel_2d<<<1, 1>>>(
      nullptr, nullptr, nullptr, labels, nullptr, true, 2, 10, 10, -100));
  OK(cudaDeviceSynchronize());
}

CORRECT(UnknownLayoutIsLeftAlone, .options = "bounds=1") {
  int64_t* labels = ZeroIndices<int64_t>(1);
  labels[0] = 10;
  OK_LAUNCH(at::native::nll_loss_forward_reduce_cuda_kernel_1d<<<1, 1>>>(
      nullptr, nullptr, nullptr, labels, nullptr, true, 10, -100));
  OK(cudaDeviceSynchronize());
}

}  // namespace cuvet::scenarios
