#include "core/checks/bounds/torch_indices.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

class TorchArguments {
 public:
  TorchArguments(const Launch& launch, const Kernel& kernel) : launch_(launch), kernel_(kernel) {}

  // A bool, int or long.
  int64_t Integer(size_t parameter) const {
    const size_t bytes = kernel_.parameters[parameter].size;
    const uint64_t bits = kernel_.Read(launch_, parameter, 0, bytes);
    return bytes == sizeof(int32_t) ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
  }

  // Completes `indices` from its parameter, which is a pointer.
  std::optional<TorchIndices> InArray(TorchIndices indices) const {
    std::string_view type = kernel_.types[indices.parameter];
    absl::ConsumeSuffix(&type, "*");
    return WithElements(type, indices);
  }

  // The same for a TensorInfo<Element const, Offset>: a pointer, sizes, strides and a rank.
  std::optional<TorchIndices> InTensorInfo(TorchIndices indices) const {
    constexpr size_t kMostDimensions = 25;
    std::string_view type = kernel_.types[indices.parameter];
    if (!absl::ConsumePrefix(&type, "at::cuda::detail::TensorInfo<")) return std::nullopt;
    const size_t width = type.ends_with(", unsigned int>") ? sizeof(uint32_t) : sizeof(uint64_t);
    const size_t strides = sizeof(Address) + kMostDimensions * width;
    const size_t rank = strides + kMostDimensions * width;
    if (kernel_.parameters[indices.parameter].size != rank + sizeof(Address) ||
        kernel_.Read(launch_, indices.parameter, rank, sizeof(int)) != 1) {
      return std::nullopt;
    }
    indices.count =
        static_cast<int64_t>(kernel_.Read(launch_, indices.parameter, sizeof(Address), width));
    indices.stride = static_cast<int64_t>(kernel_.Read(launch_, indices.parameter, strides, width));
    return WithElements(type.substr(0, type.find(',')), indices);
  }

  const Launch& launch() const { return launch_; }

 private:
  std::optional<TorchIndices> WithElements(std::string_view type, TorchIndices indices) const {
    absl::ConsumeSuffix(&type, " const");
    if (type == "unsigned char") {
      indices.type = TorchIndices::Type::kUint8;
    } else if (type == "int") {
      indices.type = TorchIndices::Type::kInt32;
    } else if (type != "long") {
      return std::nullopt;
    }
    indices.address = kernel_.Read(launch_, indices.parameter, 0, sizeof(Address));
    return indices;
  }

  const Launch& launch_;
  const Kernel& kernel_;
};

std::optional<TorchIndices> Labels(const TorchArguments& a, size_t parameter, int64_t count,
                                   size_t classes, size_t ignored) {
  return a.InArray({.are_labels = true,
                    .parameter = parameter,
                    .count = count,
                    .limit = a.Integer(classes),
                    .ignored = a.Integer(ignored)});
}

struct IndexingKernel {
  std::string_view name;
  // How each parameter's type ends: "*" is any pointer, ">" any template, and "?" any type.
  std::string_view types;
  std::optional<TorchIndices> (*read)(const TorchArguments&);
};

constexpr IndexingKernel kIndexingKernels[] = {
    // output, total_weight, input, target, weights, size_average, n_classes, ignore_index
    {"nll_loss_forward_reduce_cuda_kernel_1d", "* * * * * bool long long",
     [](const TorchArguments& a) { return Labels(a, 3, 1, 6, 7); }},
    // The same, with nframe and ndim before n_classes.
    {"nll_loss_forward_reduce_cuda_kernel_2d", "* * * * * bool long long long long",
     [](const TorchArguments& a) { return Labels(a, 3, a.Integer(6), 8, 9); }},
    // batch_size, input, target, output, weights, n_classes, ignore_index
    {"nll_loss_forward_no_reduce_cuda_kernel", "long > * * * long long",
     [](const TorchArguments& a) { return Labels(a, 2, a.Integer(0), 5, 6); }},
    // output, total_weight, input, target, weight, n_classes, map_nelem, blocks_per_sample,
    // ignore_index
    {"nll_loss2d_forward_kernel", "* * * * * int int int long",
     [](const TorchArguments& a) {
       const int64_t samples = a.launch().grid.x / std::max<int64_t>(a.Integer(7), 1);
       return Labels(a, 3, samples * a.Integer(6), 5, 8);
     }},
    // out, inp, idx, num_ind, slice_size, ind_dim_size, inp_stride, out_stride, allow_neg_indices
    {"vectorized_gather_kernel", "* * * int long long long long bool",
     [](const TorchArguments& a) {
       return a.InArray({.parameter = 2,
                         .count = a.Integer(3),
                         .lowest = a.Integer(8) != 0 ? -a.Integer(5) : 0,
                         .limit = a.Integer(5)});
     }},
    // dst, src, indices, dstSelectDim, srcSelectDim, innerSize, srcSelectDimSize
    {"indexSelectSmallIndex", "> > > int int ? long",
     [](const TorchArguments& a) {
       return a.InTensorInfo({.parameter = 2, .limit = a.Integer(6)});
     }},
    // The same, with totalSize before innerSize.
    {"indexSelectLargeIndex", "> > > int int ? ? long",
     [](const TorchArguments& a) {
       return a.InTensorInfo({.parameter = 2, .limit = a.Integer(7)});
     }},
};

}  // namespace

std::optional<TorchIndices> FindTorchIndices(const Launch& launch, const Kernel& kernel) {
  if (!kernel.name.starts_with("at::native::")) return std::nullopt;
  const auto* known =
      std::ranges::find(kIndexingKernels, BareName(kernel.name), &IndexingKernel::name);
  if (known == std::end(kIndexingKernels)) return std::nullopt;
  const std::vector<std::string_view> endings = absl::StrSplit(known->types, ' ');
  const auto matches = [](std::string_view type, std::string_view ending) {
    return ending == "?" || type.ends_with(ending);
  };
  if (!std::ranges::equal(kernel.types, endings, matches)) return std::nullopt;
  return known->read({launch, kernel});
}

}  // namespace cuvet
