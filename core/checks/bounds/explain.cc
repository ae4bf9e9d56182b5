#include "core/checks/bounds/explain.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"
#include "core/stack/frameworks.h"

namespace cuvet {
namespace {

std::string DescribeIndex(const ptx::BadAccess::Dimensions& index) {
  return DescribeDim({index[0], index[1], index[2]});
}

// Builds the finding for one bad access.
class BadAccessFindingBuilder {
 public:
  BadAccessFindingBuilder(const BoundedLaunch& bounded, const ptx::BadAccess& bad,
                          const State& state)
      : bounded_(bounded),
        bad_(bad),
        state_(state),
        kernel_(*bounded.launch.kernel),
        site_(bounded.copy->checked.sites.at(bad.site)),
        root_(bounded.copy->checked.roots[site_.root]),
        bounds_(bounded.bounds[site_.root]),
        array_(bounded.arrays[site_.root]),
        address_(bounds_.AddressAt(bad.offset)),
        offset_(static_cast<int64_t>(address_ - bounds_.array.begin)),
        size_(ptx::IsFromHost(root_.kind)               ? bounds_.array.end - bounds_.array.begin
              : root_.kind == ptx::Root::kDynamicShared ? bounded.launch.shared_bytes
                                                        : root_.bytes) {}

  MaybeFinding Build(StreamId stream) const {
    const auto [is_correct, doubt] = JudgeAccess(bounded_, site_, offset_, size_, state_);
    if (is_correct) return std::nullopt;
    Finding finding{
        .rule = Rule::kKernelOutOfBounds,
        .message =
            absl::StrCat(bounded_.is_in_graph ? "gave a graph " : "launched ", ShortName(kernel_),
                         ", whose ", DescribeReach(), " of ", NameRoot()),
        .detail = DescribeAccess(),
        .hint = site_.source.empty() ? "for the kernel's line, build it with -lineinfo" : "",
        .kernel = kernel_.name,
        .trace = state_.traces().Find(bounded_.launch.trace),
        .device_stack = DeviceStack()};
    if (!doubt.empty()) {
      finding.severity = Severity::kWarning;
      absl::StrAppend(&finding.detail, "; ", doubt,
                      bounded_.skips_bad_accesses ? ", but on_error=block has skipped it" : "");
    }
    const ArgumentWord* word = nullptr;
    if (array_) {
      word = kernel_.FindWord(bounds_.word.parameter, bounds_.word.offset);
      finding.subjects = {{"the address", address_, *array_}};
    }
    DescribeLaunch(bounded_.launch, stream, bounded_.time, state_, std::array{word}, finding);
    return finding;
  }

 private:
  std::string NameRoot() const {
    switch (root_.kind) {
      case ptx::Root::kArgument:
        return kernel_.Describe({static_cast<uint16_t>(bounds_.word.parameter),
                                 static_cast<uint16_t>(bounds_.word.offset)});
      case ptx::Root::kModuleVariable:
        return absl::StrCat("the variable ", Demangle(root_.name.c_str()));
      case ptx::Root::kSharedArray: {
        const std::string name = Demangle(root_.name.c_str());
        const size_t scope_end = name.rfind(':');
        return absl::StrCat("the shared array ",
                            scope_end != std::string::npos ? name.substr(scope_end + 1) : name);
      }
      case ptx::Root::kDynamicShared:
        return "dynamic shared memory";
      case ptx::Root::kLocalArrays:
        return "its local arrays";
      case ptx::Root::kLiteral:
        break;
    }
    return "a constant string or table";
  }

  // "write reaches 4 bytes past the end"
  std::string DescribeReach() const {
    constexpr std::string_view kNouns[] = {"read", "write", "atomic update"};
    const std::string_view noun = kNouns[static_cast<int>(site_.kind)];
    if (offset_ < 0)
      return absl::StrCat(noun, " begins ", Bytes(-static_cast<uint64_t>(offset_)),
                          " before the start");
    const uint64_t end = static_cast<uint64_t>(offset_) + site_.bytes;
    return absl::StrCat(noun, " reaches ", end > size_ ? Bytes(end - size_) + " " : "",
                        "past the end");
  }

  std::string DescribeAccess() const {
    constexpr std::string_view kVerbs[] = {" reads ", " writes ", " updates "};
    std::string text = absl::StrCat(
        "thread ", DescribeIndex(bad_.thread), " of block ", DescribeIndex(bad_.block),
        kVerbs[static_cast<int>(site_.kind)], site_.bytes != 0 ? Bytes(site_.bytes) : "a range",
        " at offset ",
        offset_ < 0 ? "-" + Grouped(-static_cast<uint64_t>(offset_)) : Grouped(offset_), " of ",
        !array_             ? ""
        : array_->is_tensor ? "a tensor of "
                            : "an allocation of ",
        array_ && array_->is_rounded ? "at most " : "", Bytes(size_));
    const std::vector<SourceFrame> stack = DeviceStack();
    if (stack.empty()) return text;
    // The user's line, rather than one in atomicAdd.
    const auto frame =
        std::ranges::find(stack.begin(), stack.end() - 1, "", &SourceFrame::framework);
    return absl::StrCat(text, ", at ", BaseName(frame->file), ":", frame->line);
  }

  std::vector<SourceFrame> DeviceStack() const {
    std::vector<SourceFrame> stack;
    for (const ptx::SourceLine& line : site_.source) {
      SourceFrame& frame = stack.emplace_back(SourceFrame{
          .function = &line == &site_.source.back() ? ShortName(kernel_) : "an inlined function",
          .file = line.file,
          .line = static_cast<int>(line.line)});
      frame.framework = FrameworkOf(frame);
    }
    return stack;
  }

  const BoundedLaunch& bounded_;
  const ptx::BadAccess& bad_;
  const State& state_;
  const Kernel& kernel_;
  const ptx::Site& site_;
  const ptx::Root& root_;
  const ptx::RootBounds& bounds_;
  const std::optional<Allocation>& array_;
  const Address address_;
  const int64_t offset_;  // From the array's start.
  const uint64_t size_;
};

}  // namespace

MaybeFinding ExplainBadAccess(const BoundedLaunch& bounded, const volatile ptx::Record& record,
                              StreamId stream, const State& state) {
  const std::optional<ptx::BadAccess> bad =
      ptx::ReadRecord(record, ToArray(bounded.launch.grid), ToArray(bounded.launch.block));
  // A kernel that has no checks may have written over the record.
  if (!bad || bad->site >= std::ssize(bounded.copy->checked.sites)) return std::nullopt;
  return BadAccessFindingBuilder(bounded, *bad, state).Build(stream);
}

}  // namespace cuvet
