// The core without the preload, on a driver that knows only what a test tells it.
#include "core/layer.h"

#include <map>
#include <thread>

#include "gtest/gtest.h"
#include "tests/silent_driver.h"

namespace cuvet {
namespace {

using Label = Operand::Label;
using Names = std::vector<std::string_view>;

// Not mapped on the host.
constexpr Address kDevice = 0x7000'8020'0000;

class StubDriver : public SilentDriver {
 public:
  bool GetCurrentContext(CUcontext& context) override {
    context = reinterpret_cast<CUcontext>(this);
    return true;
  }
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
  KernelDescription DescribeKernel(CUfunction) override { return kernel; }
  std::string LastFailureLog() override { return "the reason"; }

  std::mutex mutex;
  std::map<Address, Allocation> memory;
  bool is_answering = true;
  KernelDescription kernel = {"_Z4CopyPiS_", {{0, 8}, {8, 8}}};
};

// Notes what a repair asks for.
class StubRepairDriver : public RepairDriver {
 public:
  void Connect() override {}
  absl::Status LoadKernels(CUstream) override {
    // Long enough for a thread that is not held back to get ahead.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    ++loads;
    return load_status;
  }
  absl::Status Run(const kernels::CopyRequest& request, CUstream stream) override {
    moves.push_back(request);
    return Note("move", stream);
  }
  absl::Status Run(const kernels::ReduceRequest& request, CUstream stream) override {
    reductions.push_back(request);
    return Note("reduce", stream);
  }
  absl::Status Synchronize(CUstream stream) override { return Note("wait", stream); }
  absl::Status CopyUnified(const Copy&, CUstream stream) override { return Note("copy", stream); }
  absl::StatusOr<Peer> EnablePeerAccess(Address, CUstream) override { return one_device_; }
  absl::Status OpenPool(CUmemoryPool, int) override { return one_device_; }
  absl::Status OpenMapping(const Allocation&, int) override { return one_device_; }

  absl::Status load_status;
  absl::Status work_status;
  std::atomic<int> loads = 0;
  Names work;
  CUstream last_stream = nullptr;
  std::vector<kernels::CopyRequest> moves;
  std::vector<kernels::ReduceRequest> reductions;

 private:
  absl::Status Note(std::string_view what, CUstream stream) {
    work.push_back(what);
    last_stream = stream;
    return work_status;
  }

  const absl::Status one_device_ = absl::UnavailableError("there is one device");
};

class StubFaultDriver : public FaultDriver {
 public:
  Status CurrentError() override { return error; }
  Status PollWork(CUcontext, std::chrono::milliseconds, std::unique_lock<std::mutex>) override {
    return work;
  }
  std::vector<FailedAssertion> TakeAssertions() override { return assertions; }
  bool AreCoreDumpsOn() override { return false; }
  std::string Identify(int) override { return "a GPU"; }

  Status error = CUDA_SUCCESS;
  Status work = CUDA_SUCCESS;
  std::vector<FailedAssertion> assertions;
};

class LayerTest : public testing::Test, public Log {
 protected:
  explicit LayerTest(bool repair = false)
      : layer_({.error_exitcode = 9, .print_limit = 0, .repair = repair},
               {.queries = &driver_, .fault = &fault_driver_, .repair = &repair_driver_}, host_,
               *this) {}

  void Write(const Record& record) override {
    if (const auto* finding = std::get_if<LoggedFinding>(&record)) findings_.push_back(*finding);
    if (const auto* summary = std::get_if<Summary>(&record)) summary_ = *summary;
  }

  // Takes `operation` through the layer, with `real` as the driver's part.
  template <typename Op>
  [[gnu::noinline]] void Run(
      const Op& operation, const std::function<Status()>& real = [] { return 0; }) {
    Call call{.api = "call", .origin = CallerFrame(), .per_thread_default_stream = per_thread_};
    if (!layer_.Before(operation, call)) layer_.After(operation, call, real());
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
    for (const LoggedFinding& record : findings_) names.push_back(record.rule);
    return names;
  }

  char host_bytes_[4096] = {};
  std::vector<LoggedFinding> findings_;
  Summary summary_;
  StubDriver driver_;
  StubRepairDriver repair_driver_;
  StubFaultDriver fault_driver_;
  ThisProcess host_;
  bool per_thread_ = false;
  Layer layer_;
};

TEST_F(LayerTest, AsksAboutAPoolsBlockAgainOnceThePoolMayBeAnother) {
  const auto device_of_next = [&](int device, int pool) {
    driver_.memory[kDevice] = {.base = kDevice, .size = 8, .device = static_cast<int16_t>(device)};
    Run(Allocate{.kind = MemoryKind::kPool,
                 .bytes = 8,
                 .address = kDevice,
                 .pool = reinterpret_cast<CUmemoryPool>(host_bytes_ + pool)});
    return layer_.state().memory().table().Find(kDevice).value_or(Allocation()).device;
  };
  EXPECT_EQ(device_of_next(1, /*pool=*/0), 1);
  EXPECT_EQ(device_of_next(2, /*pool=*/0), 1);  // Which shows that the driver was not asked.
  EXPECT_EQ(device_of_next(2, /*pool=*/1), 2);
  Run(ChangePool{});
  EXPECT_EQ(device_of_next(3, /*pool=*/0), 3);
}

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
  EXPECT_EQ(findings_[0].detail, "the driver says: the reason");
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
  const auto fault = [&] { return fault_driver_.error = CUDA_ERROR_ILLEGAL_ADDRESS; };
  Allocated(kDevice, 512);
  Launched(kDevice, kDevice);
  Launched(kDevice, host);
  Launched(kDevice, 0);
  Launched(host, kDevice);
  Run(Wait{}, fault);
  Run(Wait{}, fault);
  ASSERT_EQ(Rules(), Names{"kernel-fault"});
  EXPECT_EQ(findings_[0].kernel, "Copy");
  EXPECT_TRUE(findings_[0].detail.starts_with("argument 2 (int*)"));

  // A host address that an earlier launch survived says little.
  Run(EndContext{.primary_of = 0});
  fault_driver_.error = CUDA_SUCCESS;
  Launched(host, host);
  Run(Wait{});
  Launched(host, host);
  Launched(host, host);
  Run(Wait{}, fault);
  ASSERT_EQ(findings_.size(), 2U);
  EXPECT_EQ(findings_[1].kernel, "");
  EXPECT_EQ(findings_[1].related.size(), 2U);
}

// Such a kernel is launched with a block of 1, whatever its real size.
TEST_F(LayerTest, AnAssertionMayBeInAnyThreadOfAKernelWithABlockSize) {
  const auto launch = [&](const char* name, unsigned threads) {
    driver_.kernel = {name};
    Run(Launch{.function = reinterpret_cast<CUfunction>(const_cast<char*>(name)),
               .block = {threads}});
  };
  launch("small::Check", 32);
  launch("fixed::Check", 1);
  launch("Other", 128);
  fault_driver_.assertions = {
      {.place = {.function = "Check"}, .block = {5, 0, 0}, .thread = {63, 0, 0}}};
  Run(Wait{}, [&] { return fault_driver_.error = CUDA_ERROR_ASSERT; });
  EXPECT_EQ(findings_.at(0).kernel, "fixed::Check");
}

TEST_F(LayerTest, TheSummarySaysIfWorkWasStillRunningAtExit) {
  Allocated(kDevice, 512);
  Launched(kDevice, kDevice);
  layer_.OnExit(ExitStage::kDriverEnds);
  layer_.Finish(0);
  EXPECT_TRUE(summary_.unavailable.empty());
  fault_driver_.work = CUDA_ERROR_NOT_READY;
  layer_.OnExit(ExitStage::kDriverEnds);
  layer_.Finish(0);
  EXPECT_EQ(summary_.unavailable.size(), 1U);
}

TEST_F(LayerTest, NoPollDisturbsACaptureThatIsBeginning) {
  Allocated(kDevice, 512);
  Launched(kDevice, kDevice);
  fault_driver_.work = CUDA_ERROR_ILLEGAL_ADDRESS;
  Run(Capture{.begins = true}, [&] {
    layer_.OnTestEnd();
    return CUDA_ERROR_NOT_READY;
  });
  EXPECT_TRUE(findings_.empty());
  layer_.OnTestEnd();
  EXPECT_EQ(findings_.at(0).rule, "kernel-fault");
}

TEST_F(LayerTest, ACrashInTheDriverIsBlamedOnlyOnADestroyedStream) {
  const Address stream = 0x5000'1000;
  Call call{.api = "host code"};
  Run(CreateHandle{.result = &stream});
  layer_.OnCrash({.address = 8, .words = std::array<Address, 2>{7, stream}}, call);
  EXPECT_TRUE(findings_.empty());
  Run(DestroyHandle{.handle = stream});
  layer_.OnCrash({.address = 8, .words = std::array<Address, 2>{7, stream}}, call);
  EXPECT_EQ(findings_.at(0).rule, "destroyed-stream");
}

TEST_F(LayerTest, ALaunchIsNotBlamedWhereACopyMayHaveMetUnmappedMemory) {
  Allocated(kDevice, 512);
  Launched(kDevice, kDevice);
  Run(Free{.way = Free::Way::kUnmap, .address = kDevice + kBlockBytes, .bytes = kBlockBytes});
  Run(Wait{}, [&] { return fault_driver_.error = CUDA_ERROR_ILLEGAL_ADDRESS; });
  EXPECT_EQ(findings_.back().rule, "kernel-fault");
  EXPECT_EQ(findings_.back().kernel, "");
}

TEST_F(LayerTest, ManyThreadsGiveExactCounts) {
  constexpr size_t kThreads = 64;
  constexpr size_t kRounds = 25;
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

TEST_F(LayerTest, NeverLoadsKernelsUnasked) {
  Allocated(kDevice, 100);
  Launched(kDevice, kDevice);
  Run(Copy{{.stream = CUstream{}}, {.address = kDevice + 1}, {.address = kDevice}, {50}});
  EXPECT_EQ(Rules(), Names{"copy-overlap"});
  EXPECT_EQ(repair_driver_.loads, 0);
  EXPECT_EQ(repair_driver_.work, Names{});
}

class RepairTest : public LayerTest {
 protected:
  static constexpr int kRows = 16'000'000;
  static constexpr size_t kInBytes = sizeof(float) * kRows * 200;
  static constexpr size_t kOutBytes = sizeof(float) * kRows;
  static constexpr Address kSums = kDevice + 2 * kInBytes;

  RepairTest() : LayerTest(/*repair=*/true) {}

  template <typename Op>
  bool IsForwarded(const Op& operation) {
    bool is_forwarded = false;
    Run(operation, [&] {
      is_forwarded = true;
      return 0;
    });
    return is_forwarded;
  }

  static Copy Shift(Address base, size_t bytes) {
    return {{.stream = CUstream{}}, {.address = base + 1}, {.address = base}, {bytes}};
  }

  // CuPy's sum of rows of 200 floats.
  bool IsSumForwarded(Address in, Address out) {
    driver_.kernel = {
        "_ZN3cub43CUB_200800_SM_750_800_860_890_900_1000_120027DeviceSegmentedReduceKernelINS0_"
        "6detail6reduce10policy_hubIfiN4cuda3std3__44plusIvEEE9Policy600EPfSC_NS0_"
        "22TransformInputIteratorIi7_arangeNS0_21CountingInputIteratorIilEElEESH_iS9_ffEEvT0_T1_"
        "T2_T3_iT5_T6_",
        {{0, 8}, {8, 8}, {16, 8}, {24, 8}, {32, 4}, {36, 1}, {40, 4}}};
    int begin[] = {200, 0};
    int end[] = {200, 1};
    int rows = kRows;
    char plus = 0;
    float zero = 0;
    void* const arguments[] = {&in, &out, begin, end, &rows, &plus, &zero};
    return IsForwarded(Launch{{.stream = CUstream{}},
                              reinterpret_cast<CUfunction>(this),
                              {kRows},
                              {256},
                              {},
                              0,
                              arguments});
  }
};

TEST_F(RepairTest, LoadsOnceForEachContextBeforeAnyThreadsWork) {
  Allocated(kDevice, 100);
  EXPECT_EQ(repair_driver_.loads, 0);
  for (const int contexts : {1, 2}) {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        Run(LaunchGraph{{.stream = CUstream{}}}, [&] {
          EXPECT_EQ(repair_driver_.loads, contexts);
          return 0;
        });
      });
    }
    threads.clear();
    Run(EndContext{.primary_of = 0});
  }
}

TEST_F(RepairTest, NeverLoadsAgainAfterAFailure) {
  repair_driver_.load_status = absl::UnknownError("no image");
  Allocated(kDevice, 100);
  Launched(kDevice, kDevice);
  EXPECT_TRUE(IsForwarded(Shift(kDevice, 50)));
  EXPECT_EQ(repair_driver_.loads, 1);
  EXPECT_EQ(repair_driver_.work, Names{});
}

TEST_F(RepairTest, MovesRowsOnTheCallsOwnStream) {
  Allocated(kDevice, 1000);
  per_thread_ = true;
  EXPECT_FALSE(IsForwarded(Copy{{.stream = CUstream{}},
                                {.address = kDevice, .pitch = 100, .x = 3, .y = 1},
                                {.address = kDevice, .pitch = 90},
                                {50, 4},
                                /*has_pitch=*/true}));
  ASSERT_EQ(repair_driver_.work, Names{"move"});
  EXPECT_EQ(repair_driver_.last_stream, CU_STREAM_PER_THREAD);
  const kernels::CopyRequest& move = repair_driver_.moves[0];
  EXPECT_EQ(move.dst, kDevice + 103);
  EXPECT_EQ(move.shape, (kernels::Sizes{1, 4, 50}));
  EXPECT_EQ(move.dst_strides, (kernels::Sizes{0, 100, 1}));
  EXPECT_EQ(move.src_strides, (kernels::Sizes{0, 90, 1}));
}

TEST_F(RepairTest, WaitsOnlyWhereTheCopyWould) {
  DriverHas(kDevice, 100, MemoryKind::kManaged);
  Copy shift = Shift(kDevice, 50);
  Run(shift);
  EXPECT_EQ(std::exchange(repair_driver_.work, {}), (Names{"move", "wait"}));
  shift.is_async = true;
  Run(shift);
  EXPECT_EQ(repair_driver_.work, Names{"move"});
}

TEST_F(RepairTest, MovesNothingPastAnEndThatOnlyTheDriverKnows) {
  DriverHas(kDevice, 100);
  EXPECT_TRUE(IsForwarded(Shift(kDevice, 100)));
  EXPECT_EQ(repair_driver_.work, Names{});
  EXPECT_FALSE(IsForwarded(Shift(kDevice, 99)));
}

TEST_F(RepairTest, AFailedRepairIsReportedAndForwarded) {
  Allocated(kDevice, 100);
  repair_driver_.work_status = absl::ResourceExhaustedError("no scratch memory");
  EXPECT_TRUE(IsForwarded(Shift(kDevice, 50)));
  ASSERT_EQ(Rules(), Names{"copy-overlap"});
  EXPECT_EQ(findings_[0].outcome, CallOutcome::kForwarded);
  EXPECT_TRUE(findings_[0].hint.ends_with("the repair failed: no scratch memory"));
}

TEST_F(RepairTest, SubstitutesAReductionOnlyIfBothArraysAreAllThere) {
  Allocated(kDevice, kInBytes);
  Allocated(kSums, kOutBytes);
  EXPECT_TRUE(IsSumForwarded(kDevice + 4, kSums));
  EXPECT_TRUE(IsSumForwarded(kDevice, kSums + 4));
  EXPECT_TRUE(IsSumForwarded(reinterpret_cast<Address>(host_bytes_), kSums));
  EXPECT_EQ(repair_driver_.work, Names{});
  EXPECT_FALSE(IsSumForwarded(kDevice, kSums));
  ASSERT_EQ(repair_driver_.work, Names{"reduce"});
  EXPECT_EQ(repair_driver_.reductions[0].out.address, kSums);
  EXPECT_EQ(Rules(), Names(4, "known-defect"));
  layer_.Finish(0);
  EXPECT_EQ(summary_.repaired, 1U);
}

}  // namespace
}  // namespace cuvet
