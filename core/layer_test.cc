// The core without the preload, on a driver that knows only what a test tells it.
#include "core/layer.h"

#include <map>
#include <thread>

#include "gtest/gtest.h"

namespace cuvet {
namespace {

using Label = Operand::Label;
using Names = std::vector<std::string_view>;

// Not mapped on the host.
constexpr Address kDevice = 0x7000'8020'0000;

class StubDriver : public Driver {
 public:
  std::optional<CUcontext> CurrentContext() override { return reinterpret_cast<CUcontext>(this); }
  std::optional<int> DeviceOf(CUcontext) override { return 0; }
  std::optional<bool> IsPrimaryContextActive(int) override { return false; }
  std::optional<int> DeviceCount() override { return 1; }
  std::optional<int> DeviceAttribute(CUdevice_attribute attribute, int) override {
    return attribute == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS ? 0 : 1024;
  }
  std::optional<MemoryInfo> CurrentMemoryInfo() override { return MemoryInfo{1, 2}; }
  std::optional<Allocation> DescribePointer(Address address) override {
    const std::lock_guard lock(mutex);
    if (!is_answering) return std::nullopt;
    const auto next = memory.upper_bound(address);
    if (next == memory.begin() || !std::prev(next)->second.Contains(address)) return Allocation{};
    return std::prev(next)->second;
  }
  std::optional<bool> CanAccessPool(CUmemoryPool, int) override { return std::nullopt; }
  std::optional<bool> CanAccessMapping(Address, int) override { return std::nullopt; }
  bool IsCapturing(CUstream) override { return false; }
  KernelDescription DescribeKernel(CUfunction) override {
    return {"_Z4CopyPiS_", {{0, 8}, {8, 8}}};
  }
  std::optional<int> KernelAttribute(CUfunction_attribute, CUfunction) override {
    return std::nullopt;
  }
  std::optional<int> ResidentBlocks(CUfunction, int, size_t) override { return std::nullopt; }
  std::string StatusName(Status status) override { return std::to_string(status); }
  std::string LastFailureLog() override { return "the reason"; }

  std::mutex mutex;
  std::map<Address, Allocation> memory;
  bool is_answering = true;
};

class LayerTest : public testing::Test, public Log {
 protected:
  void Write(const Record& record) override {
    if (const auto* finding = std::get_if<FindingRecord>(&record)) findings_.push_back(*finding);
    if (const auto* summary = std::get_if<Summary>(&record)) summary_ = *summary;
  }

  // Takes `operation` through the layer, with `real` as the driver's part.
  template <typename Op>
  [[gnu::noinline]] void Run(
      const Op& operation, const std::function<Status()>& real = [] { return 0; }) {
    Call call{.api = "call", .origin = CallerFrame()};
    if (layer_.Before(operation, call) == 0) layer_.After(operation, call, real());
  }

  void DriverHas(Address base, size_t size, MemoryKind kind = MemoryKind::kDevice) {
    const std::lock_guard lock(driver_.mutex);
    driver_.memory[base] = {.base = base, .size = size, .device = 0, .kind = kind};
  }

  void Allocated(Address base, size_t size) {
    DriverHas(base, size);
    Run(Allocate{.bytes = size, .address = base});
  }

  void Freed(Address base) {
    Run(Free{.address = base}, [&] {
      DriverHas(base, 0);
      return 0;
    });
  }

  void Upload(Address dst, size_t bytes, Status status = 0) {
    const Operand src = {.address = reinterpret_cast<Address>(host_bytes_), .label = Label::kHost};
    Run(Copy{{}, {.address = dst, .label = Label::kDevice}, src, {bytes}}, [=] { return status; });
  }

  [[gnu::noinline]] void Launched(Address first, Address second) {
    void* const arguments[] = {&first, &second};
    Run(Launch{
        {.stream = CUstream{}}, reinterpret_cast<CUfunction>(this), {}, {}, {}, 0, arguments});
  }

  Names Rules() const {
    Names names;
    for (const FindingRecord& record : findings_) names.push_back(NameOf(record.finding.rule));
    return names;
  }

  char host_bytes_[4096] = {};
  std::vector<FindingRecord> findings_;
  Summary summary_;
  StubDriver driver_;
  ThisProcess host_;
  Layer layer_{{.error_exitcode = 9, .print_limit = 0}, driver_, host_, *this, [] {}};
};

TEST_F(LayerTest, ReportsOnceBeforeForwarding) {
  Allocated(kDevice, 100);
  Upload(kDevice, 100);
  EXPECT_EQ(layer_.Finish(0), 0);
  Run(Fill{{}, {.address = kDevice + 1}, {100}}, [&] {
    EXPECT_EQ(Rules(), Names{"fill-out-of-bounds"});
    return CUDA_ERROR_INVALID_VALUE;
  });
  EXPECT_EQ(findings_.size(), 1U);
  EXPECT_EQ(layer_.Finish(0), 9);
  EXPECT_EQ(layer_.Finish(3), 3);
  EXPECT_EQ(summary_.calls, 3U);
}

TEST_F(LayerTest, BelievesTheDriverOverAStaleTable) {
  Allocated(kDevice, 100);
  DriverHas(kDevice, 1000);
  Upload(kDevice, 1000);
  DriverHas(kDevice, 100, MemoryKind::kManaged);
  Run(Prefetch{.address = kDevice, .bytes = 100});
  Freed(kDevice);
  DriverHas(kDevice, 100);
  Upload(kDevice, 100);
  EXPECT_EQ(Rules(), Names{});
  Upload(kDevice, 101, CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Rules(), Names{"copy-out-of-bounds"});
}

TEST_F(LayerTest, HostMemoryMayTakeThePlaceOfAnAllocationThatEndedUnseen) {
  const auto host = reinterpret_cast<Address>(host_bytes_);
  Allocated(host, sizeof(host_bytes_));
  Allocated(kDevice, 100);
  DriverHas(host, 0);
  Upload(kDevice, 100);
  EXPECT_EQ(Rules(), Names{});
}

TEST_F(LayerTest, AccusesNothingWhileTheDriverCannotSay) {
  Allocated(kDevice, 100);
  Freed(kDevice);
  driver_.is_answering = false;
  Upload(kDevice, 100, CUDA_ERROR_INVALID_VALUE);
  ASSERT_EQ(Rules(), Names{"api-error"});
  EXPECT_EQ(findings_[0].finding.detail, "the driver says: the reason");
}

TEST_F(LayerTest, TheDriverMayTakePinnedMemoryAsADevicePointer) {
  const auto pinned = reinterpret_cast<Address>(host_bytes_ + 2048);
  DriverHas(pinned, 100, MemoryKind::kPinned);
  Run(Allocate{.kind = MemoryKind::kPinned, .bytes = 100, .address = pinned});
  Upload(pinned, 100);
  EXPECT_EQ(Rules(), Names{});
}

TEST_F(LayerTest, AnEndPointerMayEqualAFreedAllocationsStart) {
  Allocated(kDevice, 512);
  Allocated(kDevice + 512, 512);
  Freed(kDevice + 512);
  Launched(kDevice, kDevice + 512);
  EXPECT_EQ(Rules(), Names{});
  Launched(0, kDevice + 512);
  EXPECT_EQ(Rules(), Names{"launch-freed-argument"});
}

TEST_F(LayerTest, AFaultIsBlamedOnlyWhereTheEvidenceSinglesOneLaunchOut) {
  const auto host = reinterpret_cast<Address>(host_bytes_);
  const auto fault = [] { return CUDA_ERROR_ILLEGAL_ADDRESS; };
  Allocated(kDevice, 512);
  Launched(kDevice, kDevice);
  Launched(kDevice, host);
  Launched(kDevice, 0);
  Launched(host, kDevice);
  Run(Wait{}, fault);
  Run(Wait{}, fault);
  ASSERT_EQ(Rules(), Names{"kernel-fault"});
  EXPECT_EQ(findings_[0].finding.kernel, "Copy");
  EXPECT_TRUE(findings_[0].finding.detail.starts_with("argument 2 (int*)"));

  // A host address that an earlier launch survived says little.
  Run(EndContext{.primary_of = 0});
  Launched(host, host);
  Run(Wait{});
  Launched(host, host);
  Launched(host, host);
  Run(Wait{}, fault);
  ASSERT_EQ(findings_.size(), 2U);
  EXPECT_EQ(findings_[1].finding.kernel, "");
  EXPECT_EQ(findings_[1].related.size(), 2U);
}

TEST_F(LayerTest, ManyThreadsGiveExactCounts) {
  constexpr size_t kThreads = 8;
  constexpr size_t kRounds = 200;
  std::vector<std::thread> threads(kThreads);
  for (size_t index = 0; index < kThreads; ++index) {
    threads[index] = std::thread([this, base = kDevice + 512 * index] {
      for (size_t round = 0; round < kRounds; ++round) {
        Allocated(base, 100);
        Upload(base, round == 7 ? 101 : 100);
        Launched(base, base);
        Run(Wait{});
        Freed(base);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  layer_.Finish(0);
  EXPECT_EQ(Rules(), Names(kThreads, "copy-out-of-bounds"));
  EXPECT_EQ(summary_.calls, kThreads * kRounds * 5);
}

}  // namespace
}  // namespace cuvet
