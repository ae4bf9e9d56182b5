#include "core/checks/common/torch_indices.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/state/launch/pointer_arguments.h"

namespace cuvet {

using IndexTensors = std::vector<TorchIndices>;

struct TorchArguments {
  // A bool, int or long.
  int64_t Integer(size_t parameter) const {
    const size_t bytes = kernel.parameters[parameter].size;
    const uint64_t bits = read(parameter, 0, bytes);
    return bytes == sizeof(int32_t) ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
  }

  // Completes `indices` from a parameter that starts with a pointer to elements of this type.
  IndexTensors At(size_t parameter, std::string_view type, TorchIndices indices) const {
    absl::ConsumeSuffix(&type, " const");
    if (type == "unsigned char") {
      indices.type = TorchIndices::Type::kUint8;
    } else if (type == "int") {
      indices.type = TorchIndices::Type::kInt32;
    } else if (type != "long") {
      indices.count = 0;
    }
    indices.address = read(parameter, 0, sizeof(Address));
    return {indices};
  }

  IndexTensors InArray(size_t parameter, const TorchIndices& indices) const {
    return At(parameter, absl::StripSuffix(kernel.types[parameter], "*"), indices);
  }

  IndexTensors Labels(size_t parameter, int64_t count, size_t classes, size_t ignored) const {
    return InArray(parameter, {.of = TorchIndices::Of::kClasses,
                               .count = count,
                               .limit = Integer(classes),
                               .ignored = Integer(ignored)});
  }

  // A TensorInfo<Element const, Offset> has a pointer, sizes, strides and a rank.
  IndexTensors InTensorInfo(size_t parameter, size_t limit) const {
    std::string_view type = kernel.types[parameter];
    const size_t width = type.ends_with(", unsigned int>") ? sizeof(uint32_t) : sizeof(uint64_t);
    const size_t strides = sizeof(Address) + kTorchDimensions * width;
    const size_t rank = strides + kTorchDimensions * width;
    TorchIndices indices = {.limit = Integer(limit)};
    if (absl::ConsumePrefix(&type, "at::cuda::detail::TensorInfo<") &&
        kernel.parameters[parameter].size == rank + sizeof(Address) &&
        read(parameter, rank, sizeof(int)) == 1) {
      indices.count = static_cast<int64_t>(read(parameter, sizeof(Address), width));
      indices.stride = static_cast<int64_t>(read(parameter, strides, width));
    }
    return At(parameter, type.substr(0, type.find(',')), indices);
  }

  // For a kernel that takes a number of elements and a closure. The closure starts with an
  // OffsetCalculator whose last operand is the indices, and has their address and their limit at
  // these offsets after it.
  TorchIndices InClosure(size_t operands, size_t address, size_t limit,
                         TorchIndices::Type type) const {
    const size_t rest = CalculatorBytes(operands);
    const uint64_t rank = read(1, 0, 4);
    if (kernel.parameters[1].size < rest + limit + 8 || rank > kTorchDimensions) return {};
    TorchIndices indices = {.of = TorchIndices::Of::kElements,
                            .type = type,
                            .address = read(1, rest + address, 8),
                            .limit = static_cast<int64_t>(read(1, rest + limit, 8))};
    std::multimap<uint64_t, uint64_t> size_by_stride;
    uint64_t elements = 1;
    for (size_t axis = 0; axis < rank; ++axis) {
      const uint64_t size = read(1, 4 + axis * 12, 4);
      const uint64_t stride = read(1, kCalculatorStrides + ((axis + 1) * operands - 1) * 4, 4);
      elements *= size;
      if (stride != 0 && size > 1) size_by_stride.emplace(stride, size);
    }
    const uint64_t step = size_by_stride.empty() ? 0 : size_by_stride.begin()->first;
    uint64_t count = 1;
    for (const auto& [stride, size] : size_by_stride) count *= stride == step * count ? size : 0;
    if (elements == static_cast<uint64_t>(Integer(0))) indices.count = static_cast<int64_t>(count);
    indices.stride = static_cast<int64_t>(step) / indices.element_bytes();
    return indices;
  }

  // The closure belongs to a struct whose last template argument is the indices' type. Older
  // releases lack that argument, and take only int64.
  IndexTensors OfScatterOrGather() const {
    const std::string_view closure = kernel.types[1];
    const bool fills = closure.starts_with("at::native::_cuda_scatter_fill_internal_kernel<");
    if (!fills && !closure.starts_with("at::native::_cuda_scatter_gather_internal_kernel<"))
      return {};
    const std::string_view owner = closure.substr(0, closure.find("::operator()"));
    const bool is_narrow =
        owner.ends_with(", int>") && std::ranges::count(owner, ',') == (fills ? 1 : 2);
    return {InClosure(fills ? 2 : 3, 0, 8,
                      is_narrow ? TorchIndices::Type::kInt32 : TorchIndices::Type::kInt64)};
  }

  // This closure has two pointers, the number of index tensors, their addresses, and their limits.
  IndexTensors OfSubscript() const {
    if (!absl::StrContains(kernel.types[1], "gpu_index_kernel<") ||
        kernel.parameters[1].size < CalculatorBytes(3) + 24)
      return {};
    IndexTensors all;
    for (size_t i = 0; i < std::min(read(1, CalculatorBytes(3) + 16, 8), kTorchDimensions); ++i) {
      const size_t address = 24 + i * 8;
      all.push_back(
          InClosure(3, address, address + kTorchDimensions * 8, TorchIndices::Type::kInt64));
      all.back().lowest = -all.back().limit;
    }
    return all;
  }

  const Kernel& kernel;
  const Dim grid;
  const ReadArgument read;
};

struct IndexingKernel {
  std::string_view name;
  // How each parameter's type ends: "*" is any pointer, ">" any template, and "?" any type.
  std::string_view types;
  IndexTensors (*read)(const TorchArguments&);
};

static constexpr IndexingKernel kIndexingKernels[] = {
    // output, total_weight, input, target, weights, size_average, n_classes, ignore_index
    {"nll_loss_forward_reduce_cuda_kernel_1d", "* * * * * bool long long",
     [](const TorchArguments& a) { return a.Labels(3, 1, 6, 7); }},
    // The same, with nframe and ndim before n_classes.
    {"nll_loss_forward_reduce_cuda_kernel_2d", "* * * * * bool long long long long",
     [](const TorchArguments& a) { return a.Labels(3, a.Integer(6), 8, 9); }},
    // batch_size, input, target, output, weights, n_classes, ignore_index
    {"nll_loss_forward_no_reduce_cuda_kernel", "long > * * * long long",
     [](const TorchArguments& a) { return a.Labels(2, a.Integer(0), 5, 6); }},
    // output, total_weight, input, target, weight, n_classes, map_nelem, blocks_per_sample,
    // ignore_index
    {"nll_loss2d_forward_kernel", "* * * * * int int int long",
     [](const TorchArguments& a) {
       const int64_t samples = a.grid.x / std::max<int64_t>(a.Integer(7), 1);
       return a.Labels(3, samples * a.Integer(6), 5, 8);
     }},
    // out, inp, idx, num_ind, slice_size, ind_dim_size, inp_stride, out_stride, allow_neg_indices
    {"vectorized_gather_kernel", "* * * int long long long long bool",
     [](const TorchArguments& a) {
       return a.InArray(2, {.count = a.Integer(3),
                            .lowest = a.Integer(8) != 0 ? -a.Integer(5) : 0,
                            .limit = a.Integer(5)});
     }},
    // dst, src, indices, two dimensions, innerSize, and the size of the indexed dimension. The
    // kernels for many indices have totalSize before innerSize.
    {"indexSelectSmallIndex", "> > > int int ? long",
     [](const TorchArguments& a) { return a.InTensorInfo(2, 6); }},
    {"indexSelectLargeIndex", "> > > int int ? ? long",
     [](const TorchArguments& a) { return a.InTensorInfo(2, 7); }},
    // The same, and then dstNumel, the operation and alpha.
    {"indexFuncSmallIndex", "> > > int int ? long long & ?",
     [](const TorchArguments& a) { return a.InTensorInfo(2, 6); }},
    {"indexFuncLargeIndex", "> > > int int ? ? long long & ?",
     [](const TorchArguments& a) { return a.InTensorInfo(2, 7); }},
    {"_scatter_gather_elementwise_kernel", "int ?",
     [](const TorchArguments& a) { return a.OfScatterOrGather(); }},
    {"index_elementwise_kernel", "long ?", [](const TorchArguments& a) { return a.OfSubscript(); }},
};

const IndexingKernel* FindIndexingKernel(const Kernel& kernel) {
  std::string_view name = kernel.name;
  if (!absl::ConsumePrefix(&name, "at::native::")) return nullptr;
  absl::ConsumePrefix(&name, "(anonymous namespace)::");
  const auto* known =
      std::ranges::find(kIndexingKernels, name.substr(0, name.find('<')), &IndexingKernel::name);
  if (known == std::end(kIndexingKernels)) return nullptr;
  const std::vector<std::string_view> endings = absl::StrSplit(known->types, ' ');
  const auto matches = [](std::string_view type, std::string_view ending) {
    return ending == "?" || type.ends_with(ending);
  };
  return std::ranges::equal(kernel.types, endings, matches) ? known : nullptr;
}

IndexTensors ReadTorchIndices(const IndexingKernel* known, const Kernel& kernel, Dim grid,
                              ReadArgument read) {
  return known != nullptr ? known->read({kernel, grid, read}) : IndexTensors();
}

}  // namespace cuvet
