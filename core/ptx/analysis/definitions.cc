#include "core/ptx/analysis/definitions.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

// The blocks that can be reached from the first.
std::vector<int> PostOrder(const std::vector<std::vector<int>>& successors) {
  std::vector<int> order;
  std::vector<bool> seen(successors.size());
  seen[0] = true;
  std::vector<std::pair<int, size_t>> stack = {{0, 0}};
  while (!stack.empty()) {
    auto& [block, next] = stack.back();
    if (next == successors[block].size()) {
      order.push_back(block);
      stack.pop_back();
    } else if (const int successor = successors[block][next++]; !seen[successor]) {
      seen[successor] = true;
      stack.emplace_back(successor, 0);
    }
  }
  return order;
}

}  // namespace

Definitions::Definitions(const Function& function) : function_(function) {
  for (int index = 0; index < std::ssize(function.body); ++index)
    ForEachResult(at(index), [&](int id) { writers_[id].push_back(index); });
  FindDominators(FindBlocks());
}

std::vector<std::vector<int>> Definitions::FindBlocks() {
  const std::vector<Instruction>& body = function_.body;
  // Labels that only mark a place for the debugger do not end a block.
  absl::flat_hash_map<int, std::vector<int>> branches_to;
  for (int index = 0; index < std::ssize(body); ++index) {
    for (const Operand& operand : body[index].operands) {
      if (operand.kind == Operand::kLabel) branches_to[operand.id].push_back(index);
    }
  }
  std::vector<std::vector<int>> successors(1);
  const Instruction* previous = nullptr;
  for (const Instruction& instruction : body) {
    const bool follows_exit = previous != nullptr && MayLeave(*previous);
    if (follows_exit || branches_to.contains(instruction.label)) {
      if (!follows_exit || previous->guard || previous->opcode == "call")
        successors.back().push_back(static_cast<int>(successors.size()));
      successors.emplace_back();
    }
    block_of_.push_back(static_cast<int>(successors.size() - 1));
    previous = &instruction;
  }
  // brx.idx names the label of a .branchtargets, which in turn names the targets.
  for (int index = 0; index < std::ssize(body); ++index) {
    const auto branches = branches_to.find(body[index].label);
    if (branches == branches_to.end()) continue;
    for (const int branch : branches->second)
      successors[block_of_[branch]].push_back(block_of_[index]);
  }
  return successors;
}

// The algorithm of Cooper, Harvey and Kennedy.
void Definitions::FindDominators(const std::vector<std::vector<int>>& successors) {
  const std::vector<int> blocks = PostOrder(successors);
  order_.assign(successors.size(), kNone);
  for (int place = 0; place < std::ssize(blocks); ++place) order_[blocks[place]] = place;
  dominator_.assign(successors.size(), kNone);
  dominator_[0] = 0;
  const auto common_dominator = [&](int a, int b) {
    while (a != b) {
      int& lower = order_[a] < order_[b] ? a : b;
      lower = dominator_[lower];
    }
    return a;
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (const int block : std::views::reverse(blocks)) {
      for (const int successor : successors[block]) {
        int& known = dominator_[successor];
        const int found = known == kNone ? block : common_dominator(known, block);
        changed |= std::exchange(known, found) != found;
      }
    }
  }
}

bool Definitions::Dominates(int first, int second) const {
  if (AreInOneBlock(first, second)) return first < second;
  const int wanted = block_of_[first];
  int block = block_of_[second];
  while (order_[block] != kNone && order_[block] < order_[wanted]) block = dominator_[block];
  return block == wanted;
}

std::span<const int> Definitions::All(int id) const {
  const auto found = writers_.find(id);
  return found != writers_.end() ? found->second : std::span<const int>();
}

int Definitions::LastInBlock(int id, int use) const {
  const std::span<const int> writers = All(id);
  const auto next = std::ranges::lower_bound(writers, use);
  return next != writers.begin() && AreInOneBlock(next[-1], use) ? next[-1] : kNone;
}

int Definitions::Reaching(int id, int use) const {
  int found = LastInBlock(id, use);
  const std::span<const int> writers = All(id);
  if (found == kNone && writers.size() == 1 && Dominates(writers[0], use)) found = writers[0];
  return found != kNone && !at(found).guard ? found : kNone;
}

bool Definitions::IsUnchanged(int id, int earlier, int use) const {
  if (AreInOneBlock(earlier, use)) return LastInBlock(id, use) < earlier;
  // If its only writer ran again, so would `earlier`, before the next use.
  const std::span<const int> writers = All(id);
  return writers.empty() || (writers.size() == 1 && Dominates(writers[0], earlier));
}

}  // namespace cuvet::ptx
