#include "core/ptx/analysis/products.h"

#include <algorithm>
#include <set>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

// ptxas ends an approximate division or reciprocal with a multiplication too.
bool IsProduct(const Instruction& instruction) {
  if (instruction.opcode == "mul") return IsFusable(instruction);
  return IsOneOf(instruction.opcode, {"div", "rcp"}) &&
         (instruction.Has(".full") || instruction.Has(".approx"));
}

bool IsMove(const Instruction& instruction) {
  return IsOneOf(instruction.opcode, {"mov", "neg", "abs"});
}

}  // namespace

bool IsFusable(const Instruction& instruction) {
  return IsOneOf(instruction.opcode, {"add", "sub", "mul"}) && IsFloatType(instruction.Type()) &&
         std::ranges::none_of(instruction.modifiers, [](std::string_view modifier) {
           return IsOneOf(modifier, {".rn", ".rz", ".rm", ".rp"});
         });
}

Products::Products(const Function& function, const Definitions& definitions)
    : definitions_(definitions) {
  // The products that each register holds.
  absl::flat_hash_map<int, std::set<size_t>> held;
  absl::flat_hash_set<int> constants;  // The registers that were loaded from constant memory.
  for (int index = 0; index < std::ssize(function.body); ++index) {
    const Instruction& instruction = function.body[index];
    std::set<size_t> used;
    bool uses_constant = false;
    ForEachSource(instruction, [&](int id) {
      uses_constant |= constants.contains(id);
      if (const auto found = held.find(id); found != held.end())
        used.insert(found->second.begin(), found->second.end());
    });
    if (IsMove(instruction) ? uses_constant
                            : instruction.opcode == "ld" && instruction.Has(".const"))
      ForEachResult(instruction, [&](int id) { constants.insert(id); });
    const bool is_product = IsProduct(instruction);
    const bool is_addition = IsFusable(instruction) && !is_product;
    std::set<size_t> results;
    for (const size_t number : used) {
      Product& product = products_[number];
      const bool is_near = definitions.AreInOneBlock(product.steps[0], index);
      has_distant_sum_of_constant_ |= product.has_constant_factor && is_addition && !is_near;
      if (is_near && IsMove(instruction)) {
        product.steps.push_back(index);
        results.insert(number);
      } else if (is_near && is_addition) {
        product.additions.push_back(index);
      } else {
        // In another block, a register with several writers may hold another's value.
        const auto has_one_writer = [&](int step) {
          bool has_one = true;
          ForEachResult(definitions.at(step),
                        [&](int id) { has_one &= definitions.All(id).size() == 1; });
          return has_one;
        };
        product.has_other_use |= is_near || std::ranges::all_of(product.steps, has_one_writer);
      }
    }
    if (is_product) {
      results = {products_.size()};
      products_.push_back({.steps = {index}, .has_constant_factor = uses_constant});
    }
    ForEachResult(instruction, [&](int id) {
      if (results.empty()) {
        held.erase(id);
      } else {
        held[id] = results;
      }
    });
  }
  std::erase_if(products_, [](const Product& product) {
    return product.has_other_use || product.additions.empty();
  });
}

bool Products::AllowBranchesAt(int instruction) {
  std::vector<int> delayed;
  for (const Product& product : products_) {
    if (product.steps[0] > instruction || product.additions.back() < instruction) continue;
    if (product.additions[0] < instruction) return false;
    for (const int step : product.steps) {
      if (step > instruction) break;
      if (!CanDelay(step, instruction)) return false;
      delayed.push_back(step);
    }
  }
  for (const int step : delayed) delays_[step] = instruction;
  return true;
}

bool Products::CanDelay(int step, int until) const {
  bool is_undisturbed = true;
  const auto check = [&](int id) {
    const std::span<const int> writers = definitions_.All(id);
    const auto next = std::ranges::upper_bound(writers, step);
    is_undisturbed &= next == writers.end() || *next > until;
  };
  ForEachSource(definitions_.at(step), check);
  ForEachResult(definitions_.at(step), check);
  return is_undisturbed;
}

}  // namespace cuvet::ptx
