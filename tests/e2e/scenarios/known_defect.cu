// CuPy 13.6's reduction of rows, by a stand-in with the same name, parameters and 32-bit offsets.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

struct _arange {
  int step;
};

namespace cub::CUB_200800_SM_750 {

template <typename>
struct maximum {};

template <typename Index, typename>
struct CountingInputIterator {
  Index first;
};

template <typename, typename Scale, typename Counter, typename>
struct TransformInputIterator {
  __device__ int operator[](unsigned row) const {
    return static_cast<int>(scale.step * (counter.first + row));
  }

  Scale scale;
  Counter counter;
};

using Offsets = TransformInputIterator<int, _arange, CountingInputIterator<int, long>, long>;

template <typename T>
__global__ void DeviceSegmentedReduceKernel(T* in, T* out, Offsets begin, Offsets end, int,
                                            maximum<void>, T greatest) {
  for (int at = begin[blockIdx.x]; at < end[blockIdx.x]; ++at) greatest = max(greatest, in[at]);
  out[blockIdx.x] = greatest;
}

}  // namespace cub::CUB_200800_SM_750

namespace cuvet::scenarios {
namespace {

using cub::CUB_200800_SM_750::DeviceSegmentedReduceKernel;

// With exactly 2^31 elements only the last row's end wraps, so the kernel does not fault.
struct Matrix {
  static constexpr int kLength = 1024;

  explicit Matrix(bool fits) : rows((1 << 21) - (fits ? 1 : 0)) {
    if (OnRealGpu()) OK(cudaMemset(in, 1, bytes));
    OK(cudaMemset(in + bytes - 1, 7, 1));
    OK(cudaMemset(out, 0, rows));
  }
  ~Matrix() { OK(cudaFree(in)); }

  void FindRowMaxima(cudaStream_t stream) const {
    BUG_LAUNCH(DeviceSegmentedReduceKernel<unsigned char>
               <<<rows, 1, 0, stream>>>(in, out, {kLength, 0}, {kLength, 1}, rows, {}, 0));
  }

  void VerifyRowMaxima() const {
    char* maxima = Pageable(rows);
    OK(cudaMemcpy(maxima, out, rows, kDownload));
    VERIFY(maxima[0] == 1 && maxima[rows - 2] == 1 && maxima[rows - 1] == 7);
  }

  const int rows;
  const size_t bytes = size_t{kLength} * rows;
  unsigned char* const in = reinterpret_cast<unsigned char*>(Device(bytes));
  unsigned char* const out = reinterpret_cast<unsigned char*>(Device(rows));
};

}  // namespace

MISTAKE(CupyRowOffsetsWrap, .error = "known-defect",
        .says = {"32.bit|overflow", "2,097,152 rows x 1,024 elements = 2,147,483,648", "CuPy 14",
                 "DeviceSegmentedReduceKernel"}) {
  Matrix(fixed).FindRowMaxima(nullptr);
}

MISTAKE(CupyRowsAreReducedInItsPlace, .error = "known-defect", .repair = Repair::kSucceeds) {
  SkipUnless(OnRealGpu());  // On the CPU, 2 GiB take too long.
  const Matrix matrix(fixed);
  matrix.FindRowMaxima(nullptr);
  matrix.VerifyRowMaxima();
}

MISTAKE(CupyRowsAreCapturedInItsPlace, .error = "known-defect", .repair = Repair::kSucceeds) {
  const Matrix matrix(fixed);
  const cudaStream_t stream = CapturingStream();
  matrix.FindRowMaxima(stream);
  const cudaGraphExec_t graph = EndCapture(stream);
  if (!OnRealGpu()) return;
  OK(cudaGraphLaunch(graph, stream));
  OK(cudaStreamSynchronize(stream));
  matrix.VerifyRowMaxima();
}

}  // namespace cuvet::scenarios
