#ifndef CUVET_SHIM_LIBRARIES_CUFFT_H_
#define CUVET_SHIM_LIBRARIES_CUFFT_H_

// Translators for cuFFT. A plan cannot be asked for its sizes, so they are noted when it is made.

#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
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

struct Plan {
  LibraryOperand input;
  LibraryOperand output;
  LibraryOperand work_area = {
      .name = "the work area", .element_bits = 8, .use = LibraryOperand::Use::kMayUse};
  cudaStream_t stream = nullptr;
  bool is_unchecked = false;
};

struct Plans {
  std::mutex mutex;
  absl::flat_hash_map<std::pair<const LibraryCopy*, cufftHandle>, Plan> by_handle;
};

// Never destroyed, since static destructors destroy plans.
inline Plans& ThePlans() {
  static Plans& plans = *new Plans;
  return plans;
}

// Whether the call has succeeded. Until then, this asks for the translator to be run again.
inline bool HasSucceeded(Translation& t) {
  t.wants_outcome = true;
  return t.is_after;
}

template <typename Change>
void ChangePlan(Translation& t, cufftHandle handle, Change change) {
  if (!HasSucceeded(t)) return;
  const std::lock_guard lock(ThePlans().mutex);
  change(ThePlans().by_handle[{&t.library, handle}]);
}

inline bool IsReal(cudaDataType type) {
  return type == CUDA_R_16F || type == CUDA_R_16BF || type == CUDA_R_32F || type == CUDA_R_64F;
}

// The complex side of a real transform has only half of the last dimension.
inline LibraryOperand SideOf(const char* name, const Layout& layout, std::vector<int64_t> sizes,
                             int64_t batch, bool is_halved) {
  if (is_halved) sizes.back() = sizes.back() / 2 + 1;
  const bool is_packed = layout.embedding.empty();
  int64_t last = 0;
  int64_t elements = 1;
  for (size_t i = 0; i < sizes.size(); ++i) {
    last = last * (is_packed ? sizes[i] : layout.embedding[i]) + sizes[i] - 1;
    elements *= sizes[i];
  }
  const int64_t length = last * (is_packed ? 1 : layout.stride) + 1;
  return {.name = name,
          .element_bits = BitsOf(layout.type),
          .use = length == elements ? LibraryOperand::Use::kReads : LibraryOperand::Use::kPartly,
          .length = length,
          .batch = batch,
          .stride = is_packed ? length : layout.distance};
}

inline cudaDataType InputOf(cufftType type) {
  if (type == CUFFT_R2C || type == CUFFT_D2Z) return type == CUFFT_R2C ? CUDA_R_32F : CUDA_R_64F;
  return type == CUFFT_C2C || type == CUFFT_C2R ? CUDA_C_32F : CUDA_C_64F;
}

inline cudaDataType OutputOf(cufftType type) {
  if (type == CUFFT_C2R || type == CUFFT_Z2D) return type == CUFFT_C2R ? CUDA_R_32F : CUDA_R_64F;
  return type == CUFFT_C2C || type == CUFFT_R2C ? CUDA_C_32F : CUDA_C_64F;
}

inline void RecordPlan(Translation& t, cufftHandle handle, std::vector<int64_t> sizes,
                       int64_t batch, const Layout& input, const Layout& output,
                       const size_t* work_bytes) {
  if (sizes.empty()) return;
  ChangePlan(t, handle, [&](Plan& plan) {
    plan.input = SideOf("idata", input, sizes, batch, IsReal(output.type));
    plan.output = SideOf("odata", output, std::move(sizes), batch, IsReal(input.type));
    if (plan.output.use == LibraryOperand::Use::kReads)
      plan.output.use = LibraryOperand::Use::kWrites;
    plan.work_area.length = work_bytes != nullptr ? static_cast<int64_t>(*work_bytes) : 0;
  });
}

// cufftPlan* return the handle through a pointer, and cufftMakePlan* take one.
inline cufftHandle HandleOf(const cufftHandle* plan) { return *plan; }
inline cufftHandle HandleOf(cufftHandle plan) { return plan; }

inline constexpr auto PlanWithTypes = [](Translation& t, auto plan, int rank, auto* n,
                                         auto* in_embed, int64_t in_stride, int64_t in_distance,
                                         cudaDataType in_type, auto* out_embed, int64_t out_stride,
                                         int64_t out_distance, cudaDataType out_type, int64_t batch,
                                         const size_t* work_bytes, auto... /*execution_type*/) {
  if (!HasSucceeded(t)) return;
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

inline void PlanPacked(Translation& t, const cufftHandle* plan, std::vector<int64_t> sizes,
                       cufftType type, int batch, const size_t* work_bytes) {
  if (!HasSucceeded(t)) return;
  RecordPlan(t, *plan, std::move(sizes), batch, {.type = InputOf(type)}, {.type = OutputOf(type)},
             work_bytes);
}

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

inline void SetStream(Translation& t, cufftHandle plan, cudaStream_t stream) {
  ChangePlan(t, plan, [&](Plan& known) { known.stream = stream; });
}

inline void SetWorkArea(Translation& t, cufftHandle plan, Array area) {
  ChangePlan(t, plan, [&](Plan& known) { known.work_area.address = area.address; });
}

inline void Destroy(Translation& t, cufftHandle plan) {
  const std::lock_guard lock(ThePlans().mutex);
  ThePlans().by_handle.erase({&t.library, plan});
}

inline void DescribeExecution(Translation& t, cufftHandle handle, Array input, Array output) {
  const std::lock_guard lock(ThePlans().mutex);
  const auto known = ThePlans().by_handle.find({&t.library, handle});
  if (known == ThePlans().by_handle.end()) return;
  const Plan& plan = known->second;
  t.out.stream = plan.stream;
  if (plan.is_unchecked) return;
  t.out.operands.Add(plan.input).address = input.address;
  t.out.operands.Add(plan.output).address = output.address;
  if (plan.work_area.address != 0) t.out.operands.Add(plan.work_area);
}

// Callbacks read and write what they like, and several GPUs take descriptors.
inline constexpr auto Unchecked = [](Translation& t, cufftHandle plan, auto...) {
  ChangePlan(t, plan, [](Plan& known) { known.is_unchecked = true; });
};
inline constexpr auto Execute = [](Translation& t, cufftHandle plan, Array input, Array output,
                                   auto... /*direction*/) {
  DescribeExecution(t, plan, input, output);
};

}  // namespace cuvet::translate::fft

#endif  // CUVET_SHIM_LIBRARIES_CUFFT_H_
