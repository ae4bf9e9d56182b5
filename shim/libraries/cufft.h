#ifndef CUVET_SHIM_LIBRARIES_CUFFT_H_
#define CUVET_SHIM_LIBRARIES_CUFFT_H_

// Translators for cuFFT. A plan cannot be asked for its sizes, so they are noted when it is made.

#include <tuple>
#include <vector>

#include "shim/libraries/array.h"
#include "shim/libraries/library_hook.h"

namespace cuvet::translate::fft {

// How one side of a transform lies in memory. Without `embedding` it is packed.
struct Layout {
  std::vector<int64_t> embedding;
  int64_t stride = 1;
  int64_t distance = 0;
  cudaDataType type = CUDA_C_32F;
};

void RecordPlan(const Translation& t, cufftHandle plan, std::vector<int64_t> sizes, int64_t batch,
                const Layout& input, const Layout& output, const size_t* work_bytes);
cudaDataType InputOf(cufftType type);
cudaDataType OutputOf(cufftType type);

// cufftPlan* return the handle through a pointer, and cufftMakePlan* take one.
inline cufftHandle HandleOf(const cufftHandle* plan) { return *plan; }
inline cufftHandle HandleOf(cufftHandle plan) { return plan; }

inline constexpr auto PlanWithTypes = [](Translation& t, auto plan, int rank, auto* n,
                                         auto* in_embed, int64_t in_stride, int64_t in_distance,
                                         cudaDataType in_type, auto* out_embed, int64_t out_stride,
                                         int64_t out_distance, cudaDataType out_type, int64_t batch,
                                         const size_t* work_bytes, auto... /*execution_type*/) {
  t.wants_outcome = true;
  if (!t.is_after) return;
  Layout input = {{}, in_stride, in_distance, in_type};
  Layout output = {{}, out_stride, out_distance, out_type};
  // If either embedding is null, cuFFT ignores the whole advanced layout.
  if (in_embed != nullptr && out_embed != nullptr) {
    input.embedding.assign(in_embed, in_embed + rank);
    output.embedding.assign(out_embed, out_embed + rank);
  }
  RecordPlan(t, HandleOf(plan), {n, n + rank}, batch, input, output, work_bytes);
};

inline constexpr auto PlanMany = [](Translation& t, auto plan, int rank, auto* n, auto* in_embed,
                                    int64_t in_stride, int64_t in_distance, auto* out_embed,
                                    int64_t out_stride, int64_t out_distance, cufftType type,
                                    int64_t batch, auto... work_bytes) {
  PlanWithTypes(t, plan, rank, n, in_embed, in_stride, in_distance, InputOf(type), out_embed,
                out_stride, out_distance, OutputOf(type), batch,
                std::get<sizeof...(work_bytes)>(std::tuple(nullptr, work_bytes...)));
};

void PlanPacked(Translation& t, const cufftHandle* plan, std::vector<int64_t> sizes, cufftType type,
                int batch, const size_t* work_bytes);

inline void Plan1d(Translation& t, const cufftHandle* plan, int x, cufftType type, int batch) {
  PlanPacked(t, plan, {x}, type, batch, nullptr);
}
inline void Plan2d(Translation& t, const cufftHandle* plan, int x, int y, cufftType type) {
  PlanPacked(t, plan, {x, y}, type, 1, nullptr);
}
inline void Plan3d(Translation& t, const cufftHandle* plan, int x, int y, int z, cufftType type) {
  PlanPacked(t, plan, {x, y, z}, type, 1, nullptr);
}
inline void MakePlan1d(Translation& t, cufftHandle plan, int x, cufftType type, int batch,
                       const size_t* work) {
  PlanPacked(t, &plan, {x}, type, batch, work);
}
inline void MakePlan2d(Translation& t, cufftHandle plan, int x, int y, cufftType type,
                       const size_t* work) {
  PlanPacked(t, &plan, {x, y}, type, 1, work);
}
inline void MakePlan3d(Translation& t, cufftHandle plan, int x, int y, int z, cufftType type,
                       const size_t* work) {
  PlanPacked(t, &plan, {x, y, z}, type, 1, work);
}

void SetStream(Translation& t, cufftHandle plan, cudaStream_t stream);
void SetWorkArea(Translation& t, cufftHandle plan, Array area);
void Destroy(Translation& t, cufftHandle plan);
// Callbacks read and write what they like, and several GPUs take descriptors.
void MarkUnchecked(Translation& t, cufftHandle plan);
void DescribeExecution(Translation& t, cufftHandle plan, Array input, Array output);

inline constexpr auto Unchecked = [](Translation& t, cufftHandle plan, auto...) {
  MarkUnchecked(t, plan);
};
inline constexpr auto Execute = [](Translation& t, cufftHandle plan, Array input, Array output,
                                   auto... /*direction*/) {
  DescribeExecution(t, plan, input, output);
};

}  // namespace cuvet::translate::fft

#endif  // CUVET_SHIM_LIBRARIES_CUFFT_H_
