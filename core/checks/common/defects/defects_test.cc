#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>
#include <map>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/checks/common/defects/known_defects.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

constexpr const char* kCuda12Build = "200800_SM_500_520_600_610_700_750_800_860_890_900_1000_1200";
constexpr const char* kCuda13Build = "200800_SM_750_800_860_890_900_1000_1200";
constexpr char kFloatSum[] = "fiN4cuda3std3__44plusIvEEE9Policy600EPfSC_NS0_@SH_iS9_ff";

std::string Symbol(std::string_view varying, std::string_view build = kCuda13Build) {
  const auto mangled = [](const std::string& name) { return absl::StrCat(name.size(), name); };
  return absl::StrCat(
      "_ZN3cub", mangled(absl::StrCat("CUB_", build)),
      "27DeviceSegmentedReduceKernelINS0_6detail6reduce10policy_hubI",
      absl::StrReplaceAll(
          varying,
          {{"%", mangled(absl::StrCat("THRUST_", build, "_NS"))},
           {"@", "22TransformInputIteratorIi7_arangeNS0_21CountingInputIteratorIilEElEE"}}),
      "EEvT0_T1_T2_T3_iT5_T6_");
}

KernelDescription Described(std::string symbol, size_t element_bytes = 4) {
  const size_t init = (37 + element_bytes - 1) / element_bytes * element_bytes;
  return {std::move(symbol),
          {{0, 8}, {8, 8}, {16, 8}, {24, 8}, {32, 4}, {36, 1}, {init, element_bytes}}};
}

template <typename... Parts>
std::string BytesOf(Parts... parts) {
  return (std::string(reinterpret_cast<const char*>(&parts), sizeof(parts)) + ...);
}

struct Type {
  cuvet_type type;
  std::map<std::string, std::string> inits;  // As CuPy passes them for each operation.
};

template <typename T>
Type Scalar(cuvet_type type, T one = 1, T top = std::numeric_limits<T>::max(),
            T bottom = std::numeric_limits<T>::min()) {
  return {type,
          {{"sum", BytesOf(T{})},
           {"prod", BytesOf(one)},
           {"min", BytesOf(top)},
           {"max", BytesOf(bottom)}}};
}

template <typename T>
Type Complex(cuvet_type type) {
  const T top = std::numeric_limits<T>::infinity();
  return {type,
          {{"sum", BytesOf(T{}, T{})},
           {"prod", BytesOf(T{1}, T{})},
           {"min", BytesOf(top, top)},
           {"max", BytesOf(-top, -top)}}};
}

std::map<std::string, Type> Types() {
  return {{"bool", Scalar<bool>(CUVET_BOOL)},
          {"int8", Scalar<int8_t>(CUVET_INT8)},
          {"int16", Scalar<int16_t>(CUVET_INT16)},
          {"int32", Scalar<int32_t>(CUVET_INT32)},
          {"int64", Scalar<int64_t>(CUVET_INT64)},
          {"uint8", Scalar<uint8_t>(CUVET_UINT8)},
          {"uint16", Scalar<uint16_t>(CUVET_UINT16)},
          {"uint32", Scalar<uint32_t>(CUVET_UINT32)},
          {"uint64", Scalar<uint64_t>(CUVET_UINT64)},
          {"float16", Scalar<uint16_t>(CUVET_FLOAT16, 0x3c00, 0x7c00, 0xfc00)},
          {"float32", Scalar<float>(CUVET_FLOAT32, 1, HUGE_VALF, -HUGE_VALF)},
          {"float64", Scalar<double>(CUVET_FLOAT64, 1, HUGE_VAL, -HUGE_VAL)},
          {"complex64", Complex<float>(CUVET_COMPLEX64)},
          {"complex128", Complex<double>(CUVET_COMPLEX128)}};
}

// A launch as CuPy makes it, with its arguments packed.
struct RowLaunch {
  RowLaunch(const Kernel& kernel, int rows, int length, const std::string& init = BytesOf(0.0F))
      : bytes(BytesOf(uint64_t{0x7000'0000'0000}, uint64_t{0x7100'0000'0000}, length, 0, length, 1,
                      rows)) {
    bytes.resize(kernel.parameters.back().offset);
    bytes += init;
    launch = {.grid = {static_cast<unsigned>(rows)},
              .block = {256},
              .packed_arguments = bytes.data(),
              .packed_bytes = bytes.size()};
  }

  void SetInt(size_t offset, int value) { std::memcpy(&bytes[offset], &value, sizeof(value)); }

  std::string bytes;
  Launch launch;
};

void ExpectRecognised(const std::string& symbol, const Type& type, const std::string& op_name) {
  const std::string& init = type.inits.at(op_name);
  const auto bytes = static_cast<int64_t>(init.size());
  const Kernel kernel(Described(symbol, init.size()));
  const KnownDefect* defect = DefectIn(kernel);
  ASSERT_NE(defect, nullptr);
  const RowLaunch large(kernel, 16'000'000, 200, init);
  EXPECT_TRUE(defect->check(large.launch, kernel));
  const auto request = defect->intent(large.launch, kernel);
  ASSERT_TRUE(request);

  const bool is_bool = type.type == CUVET_BOOL;
  const std::map<std::string, cuvet_op> ops = {{"sum", is_bool ? CUVET_MAX : CUVET_SUM},
                                               {"prod", is_bool ? CUVET_MIN : CUVET_PROD},
                                               {"min", CUVET_MIN},
                                               {"max", CUVET_MAX}};
  EXPECT_EQ(request->op, ops.at(op_name));
  const auto fields = [](const kernels::Array& a) {
    return std::tuple(a.address, a.type, a.shape, a.strides);
  };
  EXPECT_EQ(fields(request->in),
            fields({0x7000'0000'0000, type.type, {16'000'000, 200}, {200 * bytes, bytes}}));
  EXPECT_EQ(fields(request->out), fields({0x7100'0000'0000, type.type, {16'000'000}, {bytes}}));
  EXPECT_EQ(request->axes, kernels::AxisList{1});
}

TEST(CupyRowReduction, IsRecognisedForEveryTypeAndOperationInBothBuilds) {
  const std::map<std::string, Type> types = Types();
  std::ifstream file("core/checks/common/defects/cupy_13_6_kernels.txt");
  int symbols = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::string type, op, varying;
    std::istringstream(line) >> type >> op >> varying;
    for (const char* build : {kCuda12Build, kCuda13Build}) {
      SCOPED_TRACE(Symbol(varying, build));
      ExpectRecognised(Symbol(varying, build), types.at(type), op);
      ++symbols;
    }
  }
  EXPECT_EQ(symbols, 112);
}

TEST(CupyRowReduction, IsNotSeenInOtherKernels) {
  const std::pair<const char*, const char*> changes[] = {
      {"_ZN3cub", "_ZN3own"},
      {"27DeviceSegmentedReduceKernel", "25DeviceSegmentedSortKernel"},
      {"7_arange", "8RowStart"},
      {"IteratorIi7", "IteratorIl7"},  // 64-bit offsets.
      {"IteratorIilE", "IteratorIllE"},
      {"4plus", "5minus"},
      {"PfSC_", "PfPd"},  // Another output type.
      {"T3_iT5_", "T3_jT5_"},
      {"T5_T6_", "T5_"},
  };
  for (const auto& [from, to] : changes) {
    const Kernel kernel(Described(absl::StrReplaceAll(Symbol(kFloatSum), {{from, to}})));
    EXPECT_FALSE(kernel.name.starts_with("_Z")) << to;
    EXPECT_EQ(DefectIn(kernel), nullptr) << to;
    EXPECT_EQ(kernel.defect, Kernel::kNoDefect);
  }
}

TEST(CupyRowReduction, IsNotSeenInOtherLayouts) {
  for (size_t parameter = 0; parameter < 7; ++parameter) {
    KernelDescription description = Described(Symbol(kFloatSum));
    description.parameters[parameter].size *= 2;
    EXPECT_EQ(DefectIn(Kernel(description)), nullptr) << parameter;
  }
  // Drivers before CUDA 12.4 give no layout.
  EXPECT_EQ(DefectIn(Kernel({Symbol(kFloatSum), {}})), nullptr);
}

class CupyFloatSum : public testing::Test {
 protected:
  std::optional<Finding> Check(const RowLaunch& rows) {
    return DefectIn(kernel_)->check(rows.launch, kernel_);
  }

  const Kernel kernel_{Described(Symbol(kFloatSum))};
};

TEST_F(CupyFloatSum, BitesFromExactlyTwoToThe31) {
  EXPECT_FALSE(Check({kernel_, INT32_MAX, 1}));
  EXPECT_FALSE(Check({kernel_, (1 << 21) - 1, 1024}));
  const std::optional<Finding> finding = Check({kernel_, 1 << 21, 1024});
  ASSERT_TRUE(finding);
  EXPECT_TRUE(finding->detail.starts_with("2,097,152 rows x 1,024 elements = 2,147,483,648,"));
  EXPECT_TRUE(Check({kernel_, INT32_MAX, INT32_MAX}));
}

TEST_F(CupyFloatSum, LeavesOtherUsesOfTheKernelAlone) {
  // Each field of the two iterators, and the number of rows.
  for (const size_t offset : {16, 20, 24, 28, 32}) {
    RowLaunch rows(kernel_, 1 << 22, 1024);
    rows.SetInt(offset, 1 << 23);
    EXPECT_FALSE(Check(rows)) << offset;
  }
  EXPECT_FALSE(Check({kernel_, -(1 << 22), -1024}));
  RowLaunch cut_short(kernel_, 1 << 22, 1024);
  cut_short.launch.packed_bytes = 16;
  EXPECT_FALSE(Check(cut_short));
}

TEST_F(CupyFloatSum, AnotherInitialValueIsOnlyExplained) {
  const RowLaunch rows(kernel_, 1 << 22, 1024, BytesOf(5.0F));
  EXPECT_TRUE(Check(rows));
  EXPECT_FALSE(DefectIn(kernel_)->intent(rows.launch, kernel_));
}

}  // namespace
}  // namespace cuvet
