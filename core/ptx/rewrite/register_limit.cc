#include "core/ptx/rewrite/register_limit.h"

#include <algorithm>
#include <map>

#include "core/base/processor.h"

namespace cuvet::ptx {
namespace {

// A quarter of a multiprocessor has 512 registers for each lane, which it gives to warps in eights.
constexpr int kRegistersPerLane = 512;
constexpr int kRegisterUnit = 8;
constexpr int kMostWarpsPerQuarter = 16;
constexpr int kWarpsPerQuarterOfLargestBlock = 8;
constexpr int kMostRegistersPerThread = 255;

// Whether a block could be waiting for another with this, in which case both must be resident.
bool CanPoll(const Instruction& instruction) {
  if (HasShortAddresses(instruction.FirstSpace())) return false;
  return instruction.opcode == "atom" ||
         (instruction.opcode == "ld" &&
          std::ranges::any_of(instruction.modifiers, [](std::string_view modifier) {
            return IsOneOf(modifier, {".volatile", ".acquire", ".relaxed", ".cg", ".cv"});
          }));
}

// Whether a loop has such an instruction. A loop is what a backward branch jumps over.
bool MayWaitForOtherBlocks(const Function& function, bool may_be_called_in_loop) {
  std::map<int, int> polls_before_label;
  int polls = 0;
  for (const Instruction& instruction : function.body) {
    polls += CanPoll(instruction) ? 1 : 0;
    if (instruction.label != kNone) polls_before_label[instruction.label] = polls;
    if (instruction.opcode != "bra") continue;
    const auto start = polls_before_label.find(instruction.operands[0].id);
    if (start != polls_before_label.end() && start->second < polls) return true;
  }
  return may_be_called_in_loop && polls != 0;
}

// The most registers with which as many warps fit as with `registers`, or at least `enough_warps`.
int LimitFor(int registers, int enough_warps) {
  const auto allotted = static_cast<int>(RoundUpTo(kRegisterUnit, registers));
  const int warps = std::min(kRegistersPerLane / allotted, enough_warps);
  return std::min(kRegistersPerLane / warps / kRegisterUnit * kRegisterUnit,
                  kMostRegistersPerThread);
}

}  // namespace

std::vector<int> RegisterLimits(const Program& program, const RewriteOptions& options) {
  const int original = std::min(options.original_registers, kMostRegistersPerThread);
  if (original <= 0) return {0};
  // setmaxnreg hands registers from warp to warp, and needs the number it was compiled for.
  if (program.AnyInstruction([](const Instruction& any) { return any.opcode == "setmaxnreg"; }))
    return {original};
  std::vector<int> limits = {LimitFor(original, kMostWarpsPerQuarter)};
  if (options.keeps_occupancy || std::ranges::any_of(program.functions, [&](const Function& any) {
        return MayWaitForOtherBlocks(any, /*may_be_called_in_loop=*/&any != &program.kernel());
      })) {
    return limits;
  }
  const int for_any_block = LimitFor(original, kWarpsPerQuarterOfLargestBlock);
  limits.push_back(std::min(limits[0] * 3 / 2 / kRegisterUnit * kRegisterUnit, for_any_block));
  const bool knows_block = program.kernel().FindDirective(".reqntid") != nullptr ||
                           program.kernel().FindDirective(".maxntid") != nullptr;
  limits.push_back(knows_block && for_any_block != kMostRegistersPerThread ? 0 : for_any_block);
  limits.erase(std::unique(limits.begin(), limits.end()), limits.end());
  return limits;
}

}  // namespace cuvet::ptx
