#include "shim/libraries/cufft.h"

#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace cuvet::translate::fft {
namespace {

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
Plans& ThePlans() {
  static Plans& plans = *new Plans;
  return plans;
}

template <typename Change>
void ChangePlan(const Translation& t, cufftHandle handle, Change change) {
  const std::lock_guard lock(ThePlans().mutex);
  change(ThePlans().by_handle[{&t.library, handle}]);
}

bool IsReal(cudaDataType type) {
  return type == CUDA_R_16F || type == CUDA_R_16BF || type == CUDA_R_32F || type == CUDA_R_64F;
}

// The complex side of a real transform has only half of the last dimension.
LibraryOperand SideOf(const char* name, const Layout& layout, std::vector<int64_t> sizes,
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

}  // namespace

cudaDataType InputOf(cufftType type) {
  if (type == CUFFT_R2C || type == CUFFT_D2Z) return type == CUFFT_R2C ? CUDA_R_32F : CUDA_R_64F;
  return type == CUFFT_C2C || type == CUFFT_C2R ? CUDA_C_32F : CUDA_C_64F;
}

cudaDataType OutputOf(cufftType type) {
  if (type == CUFFT_C2R || type == CUFFT_Z2D) return type == CUFFT_C2R ? CUDA_R_32F : CUDA_R_64F;
  return type == CUFFT_C2C || type == CUFFT_R2C ? CUDA_C_32F : CUDA_C_64F;
}

void RecordPlan(const Translation& t, cufftHandle handle, std::vector<int64_t> sizes, int64_t batch,
                const Layout& input, const Layout& output, const size_t* work_bytes) {
  if (sizes.empty()) return;
  ChangePlan(t, handle, [&](Plan& plan) {
    plan.input = SideOf("idata", input, sizes, batch, IsReal(output.type));
    plan.output = SideOf("odata", output, std::move(sizes), batch, IsReal(input.type));
    if (plan.output.use == LibraryOperand::Use::kReads)
      plan.output.use = LibraryOperand::Use::kWrites;
    plan.work_area.length = work_bytes != nullptr ? static_cast<int64_t>(*work_bytes) : 0;
  });
}

void PlanPacked(Translation& t, const cufftHandle* plan, std::vector<int64_t> sizes, cufftType type,
                int batch, const size_t* work_bytes) {
  t.wants_outcome = true;
  if (!t.is_after) return;
  RecordPlan(t, *plan, std::move(sizes), batch, {.type = InputOf(type)}, {.type = OutputOf(type)},
             work_bytes);
}

void SetStream(Translation& t, cufftHandle plan, cudaStream_t stream) {
  t.wants_outcome = true;
  if (t.is_after) ChangePlan(t, plan, [&](Plan& known) { known.stream = stream; });
}

void SetWorkArea(Translation& t, cufftHandle plan, Array area) {
  t.wants_outcome = true;
  if (t.is_after) ChangePlan(t, plan, [&](Plan& known) { known.work_area.address = area.address; });
}

void MarkUnchecked(Translation& t, cufftHandle plan) {
  t.wants_outcome = true;
  if (t.is_after) ChangePlan(t, plan, [](Plan& known) { known.is_unchecked = true; });
}

void Destroy(Translation& t, cufftHandle plan) {
  const std::lock_guard lock(ThePlans().mutex);
  ThePlans().by_handle.erase({&t.library, plan});
}

void DescribeExecution(Translation& t, cufftHandle handle, Array input, Array output) {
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

}  // namespace cuvet::translate::fft
