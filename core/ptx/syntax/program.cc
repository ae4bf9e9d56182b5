#include "core/ptx/syntax/program.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace cuvet::ptx {
namespace {

constexpr std::pair<std::string_view, Space> kSpaceNames[] = {
    {".global", Space::kGlobal},      {".const", Space::kConst},
    {".shared", Space::kShared},      {".shared::cluster", Space::kClusterShared},
    {".shared::cta", Space::kShared}, {".local", Space::kLocal},
    {".param", Space::kParam},        {".param::entry", Space::kParam},
    {".param::func", Space::kParam},
};

}  // namespace

std::optional<Space> SpaceNamed(std::string_view word) {
  for (const auto& [name, space] : kSpaceNames) {
    if (name == word) return space;
  }
  return std::nullopt;
}

std::string_view NameOf(Space space) {
  for (const auto& [name, named] : kSpaceNames) {
    if (named == space) return name;
  }
  return {};
}

bool HasShortAddresses(Space space) {
  return space == Space::kShared || space == Space::kClusterShared || space == Space::kLocal;
}

int TypeBits(std::string_view word) {
  static const auto& bits = *new absl::flat_hash_map<std::string_view, int>{
      {".pred", 1}, {".b1", 1},    {".s4", 4},     {".u4", 4},     {".b8", 8},
      {".s8", 8},   {".u8", 8},    {".b16", 16},   {".s16", 16},   {".u16", 16},
      {".f16", 16}, {".bf16", 16}, {".b32", 32},   {".s32", 32},   {".u32", 32},
      {".f32", 32}, {".tf32", 32}, {".f16x2", 32}, {".b64", 64},   {".bf16x2", 32},
      {".s64", 64}, {".u64", 64},  {".f64", 64},   {".f32x2", 64}, {".b128", 128},
  };
  const auto found = bits.find(word);
  return found != bits.end() ? found->second : 0;
}

int VectorLength(std::string_view word) {
  return IsOneOf(word, {".v2", ".v4", ".v8"}) ? word[2] - '0' : 0;
}

void Operand::ForEach(absl::FunctionRef<void(const Operand&)> visit) const {
  visit(*this);
  for (const Operand& part : parts) part.ForEach(visit);
}

bool Instruction::Has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

std::vector<Space> Instruction::Spaces() const {
  std::vector<Space> spaces;
  for (const std::string_view modifier : modifiers) {
    if (const std::optional<Space> space = SpaceNamed(modifier)) spaces.push_back(*space);
  }
  return spaces;
}

Space Instruction::FirstSpace() const {
  const std::vector<Space> spaces = Spaces();
  return spaces.empty() ? Space::kGeneric : spaces.front();
}

std::string_view Instruction::Type() const {
  const auto type = std::find_if(modifiers.rbegin(), modifiers.rend(), TypeBits);
  return type != modifiers.rend() ? *type : std::string_view();
}

int Instruction::Bytes() const {
  const auto vector = std::ranges::find_if(modifiers, VectorLength);
  return TypeBits(Type()) / 8 * (vector != modifiers.end() ? VectorLength(*vector) : 1);
}

const Function::Directive* Function::FindDirective(std::string_view directive) const {
  const auto found = std::ranges::find(directives, directive, &Directive::name);
  return found != directives.end() ? &*found : nullptr;
}

Call CallOf(const Instruction& call) {
  return {call.operands[1].id, call.operands[0].parts, call.operands[2].parts};
}

bool Program::AnyInstruction(absl::FunctionRef<bool(const Instruction&)> test) const {
  return std::ranges::any_of(functions, [&](const Function& function) {
    return std::ranges::any_of(function.body, test);
  });
}

uint64_t Program::ParameterBytes() const {
  uint64_t bytes = 0;
  for (const Operand& parameter : kernel().parameters) {
    const Variable& variable = variables[parameter.id];
    bytes += -bytes % variable.alignment + variable.bytes;
  }
  return bytes;
}

}  // namespace cuvet::ptx
