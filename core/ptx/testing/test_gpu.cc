#include "core/ptx/testing/test_gpu.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/elf/elf_file.h"
#include "core/ptx/syntax/parser.h"
#include "gtest/gtest.h"

namespace cuvet::ptx::testing {
namespace {

// Returns whether the kernel has faulted.
bool Execute(std::string_view ptx, std::string_view kernel, const Launch& launch, Memory& memory) {
  const absl::Status status =
      Interpret(ParseKernel(ParseModule(ptx).value(), kernel).value(), launch, memory);
  EXPECT_TRUE(status.ok() || absl::IsAborted(status)) << status << "\n" << ptx;
  return !status.ok();
}

std::string Summarize(const Site& site, const Root& root, const RootBounds& bounds,
                      int64_t offset) {
  constexpr std::string_view kKinds[] = {"read", "write", "atomic"};
  std::string name = root.name;
  if (root.kind == Root::kArgument) name = absl::StrCat("argument ", bounds.word.parameter);
  if (bounds.word.offset != 0) absl::StrAppend(&name, "+", bounds.word.offset);
  if (root.kind == Root::kSharedArray) name = absl::StrCat(root.bytes, " shared bytes");
  if (root.kind == Root::kDynamicShared) name = "dynamic shared memory";
  if (root.kind == Root::kLocalArrays) name = absl::StrCat(root.bytes, " local bytes");
  const Address address = bounds.AddressAt(offset);
  return absl::StrCat(bounds.doubtful.Contains(address) ? "doubtful " : "",
                      kKinds[static_cast<int>(site.kind)], " of ", site.bytes, " at ",
                      static_cast<int64_t>(address - bounds.array.begin), " in ", name);
}

}  // namespace

Address TestGpu::NewTensor(uint64_t bytes, uint64_t gap_before) {
  const Address begin = end_ + gap_before;
  end_ = begin + bytes;
  tensors_.push_back({begin, end_});
  for (uint64_t word = 0; word < std::min(bytes, kMargin / 64) / 4; ++word)
    memory_.Write(begin + 4 * word, 4, word + 1);
  return begin;
}

Address TestGpu::NewVariable(std::string_view name, uint64_t bytes) {
  return variables_[std::string(name)] = NewTensor(bytes);
}

std::optional<Extent> TestGpu::Find(Address address) const {
  const auto found = std::ranges::find_if(
      tensors_, [&](const Extent& tensor) { return tensor.Contains(address); });
  return found != tensors_.end() ? std::optional(*found) : std::nullopt;
}

std::vector<RootBounds> TestGpu::BoundsOf(const CheckedKernel& kernel, const Launch& launch) const {
  const auto value_of = [&](ArgumentWord word) {
    return ReadAs<uint64_t>(Slice(launch.arguments.at(word.parameter), word.offset));
  };
  std::vector<RootBounds> all;
  for (const Root& root : kernel.roots) {
    RootBounds& bounds = all.emplace_back();
    if (root.kind == Root::kArgument) {
      bounds = ChooseBounds(root, value_of, [&](Address address) { return Find(address); });
    } else if (root.kind == Root::kModuleVariable) {
      const Address address = variables_.at(root.name);
      bounds = RootBounds::Of(address, Find(address).value());
    }
  }
  return all;
}

Outcome TestGpu::Run(const std::string& ptx, std::string_view kernel, Launch launch,
                     RewriteOptions options) {
  options.dynamic_shared_bytes = launch.dynamic_shared_bytes;
  options.block = launch.block;
  const PtxSource source = {ptx};
  Outcome outcome = {
      MakeCheckedKernel(source, ParseModule(source.text).value(), kernel, options).value()};
  if (!launch.admit) {
    launch.admit = [&](Address address, int, bool) {
      return Extent{kFirstTensor - kMargin, end_ + kMargin}.Contains(address);
    };
  }
  Memory expected = memory_;
  launch.variables = variables_;
  const bool has_original_faulted = Execute(ptx, kernel, launch, expected);

  std::vector<RootBounds> bounds = BoundsOf(outcome.kernel, launch);
  if (options.skips_bad_accesses) std::ranges::for_each(bounds, &RootBounds::AllowDoubtful);
  std::vector<uint64_t> words(outcome.kernel.added_words.size());
  FillAddedWords(outcome.kernel, bounds, kHostMemory, words);
  launch.arguments.emplace_back(reinterpret_cast<const char*>(words.data()),
                                words.size() * sizeof(uint64_t));
  launch.variables.clear();  // The copy is in a module of its own.
  outcome.has_faulted = Execute(outcome.kernel.ptx, kernel, launch, memory_);

  const auto take = [&](size_t offset) {
    const uint64_t value = memory_.Read(kHostMemory + offset, sizeof(value));
    memory_.Write(kHostMemory + offset, sizeof(value), 0);
    return value;
  };
  const Record record = {static_cast<int64_t>(take(offsetof(Record, offset))),
                         take(offsetof(Record, who))};
  outcome.bad = ReadRecord(record, launch.grid, launch.block);
  if (outcome.bad) {
    const int root = outcome.site().root;
    outcome.summary =
        Summarize(outcome.site(), outcome.kernel.roots[root], bounds[root], outcome.bad->offset);
  }
  if (!options.skips_bad_accesses || !outcome.bad) {
    EXPECT_EQ(outcome.has_faulted, has_original_faulted);
    EXPECT_TRUE(memory_ == expected) << "The copy has other results:\n" << outcome.kernel.ptx;
  }
  return outcome;
}

}  // namespace cuvet::ptx::testing
