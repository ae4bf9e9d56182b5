#ifndef CUVET_CORE_PTX_TESTING_FILES_H_
#define CUVET_CORE_PTX_TESTING_FILES_H_

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/base/mapped_file.h"
#include "core/ptx/syntax/module.h"

namespace cuvet::ptx::testing {

inline constexpr char kTestData[] = "core/ptx/testdata/";

inline std::string ReadTestData(std::string_view name) {
  return std::string(MappedFile((kTestData + std::string(name)).c_str()).bytes());
}

// The number of the first line of a file that has `mark`.
inline int LineWith(std::string_view name, std::string_view mark) {
  const std::string text = ReadTestData(name);
  return static_cast<int>(1 + std::ranges::count(text.substr(0, text.find(mark)), '\n'));
}

// The names of the kernels that a module defines, sorted.
inline std::vector<std::string_view> KernelsOf(const Module& module) {
  std::vector<std::string_view> names;
  for (const auto& [name, declaration] : module.declarations) {
    if (declaration.kind == Module::Declaration::kKernel && declaration.has_body)
      names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

// Puts a kernel called "k" around some statements.
inline std::string KernelWith(std::string_view body, std::string_view before = "") {
  return absl::StrCat(
      ".version 8.7\n.target sm_90\n.address_size 64\n", before,
      "\n.visible .entry k(.param .u64 a, .param .u64 b, .param .u64 c) {\n"
      ".reg .pred %p<99>; .reg .b32 %r<99>; .reg .f32 %f<99>; .reg .b64 %rd<99>, %a, %b, %c;\n"
      "ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u64 %c, [c];\n",
      body, "\nret;\n}\n");
}

}  // namespace cuvet::ptx::testing

#endif  // CUVET_CORE_PTX_TESTING_FILES_H_
