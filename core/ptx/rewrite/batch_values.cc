#include "core/ptx/rewrite/batch_values.h"

#include <optional>

namespace cuvet::ptx {

BatchValues::BatchValues(const Batch& batch, int function, const Plan& plan, CodeWriter& out)
    : plan_(plan),
      definitions_(plan.definitions(function)),
      start_(batch.front().instruction),
      out_(out) {}

std::string BatchValues::Register(int id, int use) {
  const int writer = definitions_.LastSince(start_, id, use);
  if (writer == kNone) return RegisterName(id);
  std::string& name = repeats_[writer];
  if (name.empty()) {
    name = out_.NewRegister(out_.program().registers[id].type);
    out_.Copy(definitions_.at(writer), [&](int source) { return Register(source, writer); }, name);
  }
  return name;
}

std::string BatchValues::Index(int id, const Check& check, int bits) {
  if (id == kNone) return "0";
  std::string index = Register(id, check.instruction);
  if (out_.program().registers[id].bits() == bits) return index;
  if (bits == 32) return out_.Low32(index);
  const bool is_signed = check.form.extension == AddressForm::Extension::kSigned;
  return out_.Compute(".b64", is_signed ? "cvt.s64.s32" : "cvt.u64.u32", index);
}

std::string BatchValues::Offset(const Check& check, int root) {
  const AddressForm& form = check.form;
  if (HasShortAddresses(check.access.space))
    return out_.Compute(".b64", "cvt.s64.s32", ShortOffset(check, root, form.constant));
  std::string rest =
      out_.Compute(".b64", "mad.lo.s64", Index(form.index, check, 64), form.scale, form.constant);
  const Base& base = plan_.BaseOfRoot(root);
  if (form.has_pointer && base.variable != kNone) return rest;
  std::string begin = out_.names().Begin(root);
  if (form.has_pointer) {
    const auto [parameter, offset] = base.words[0];
    const std::string pointer =
        out_.Compute(".b64", "ld.param.u64",
                     absl::StrCat("[", VariableName(out_.program(), parameter), "+", offset, "]"));
    begin = out_.Compute(".b64", "sub.s64", begin, pointer);
  } else if (base.variable != kNone) {
    const Space space = out_.program().variables[base.variable].space;
    if (HasShortAddresses(space))
      begin = out_.Compute(".b64", absl::StrCat("cvta", NameOf(space), ".u64"), begin);
  }
  return out_.Compute(".b64", "sub.s64", rest, begin);
}

std::string BatchValues::ShortOffset(const Check& check, int root, int64_t constant) {
  std::string offset = out_.Compute(".b32", "add.s32", Index(check.form.index, check, 32),
                                    static_cast<int32_t>(constant));
  if (check.form.has_pointer) return offset;
  return out_.Compute(".b32", "sub.s32", offset, out_.Low32(out_.names().Begin(root)));
}

std::string BatchValues::BytesThatMustFit(const Check& check) {
  const Access& access = check.access;
  if (access.units == nullptr) return absl::StrCat(access.may_overhang ? 1 : access.bytes);
  return out_.Compute(".b64", "mad.wide.u32", Register(access.units->id, check.instruction),
                      access.bytes_per_unit, access.bytes);
}

std::string BatchValues::IsOutside(const Check& check, int root, const std::string& offset) {
  const int64_t first = check.access.may_overhang ? 1 - check.access.bytes : 0;
  const std::string last =
      out_.Compute(".b64", "sub.s64", out_.names().Size(root), BytesThatMustFit(check));
  return out_.Compute(".pred", "setp.gt.or.s64", offset, last,
                      out_.Compute(".pred", "setp.lt.s64", offset, first));
}

std::string BatchValues::Applies(const Check& check, const Check::Candidate& candidate) {
  const auto is = [&](int value) {
    return out_.Compute(".pred", "setp.eq.s32", TagName(check.tag.value()), value);
  };
  const std::string is_any = check.is_complete ? is(kAnyOfItsBases) : "";
  return out_.Join("or", is_any, is(candidate.base));
}

std::string BatchValues::Condition(const Check& check) {
  const auto [known, is_new] = conditions_.try_emplace(KeyOfCondition(check));
  std::string& condition = known->second;
  if (!is_new) return condition;
  const auto require = [&](const std::string& predicate) {
    condition = out_.Join("and", condition, predicate);
  };
  const auto require_predicate = [&](const Operand& predicate, bool wanted) {
    const std::string value = Register(predicate.id, check.instruction);
    require((predicate.prefix == '!') == wanted ? out_.Compute(".pred", "not.pred", value) : value);
  };
  const Access& access = check.access;
  if (const std::optional<Operand>& guard = definitions_.at(check.instruction).guard)
    require_predicate(*guard, true);
  if (access.ignore != nullptr) require_predicate(*access.ignore, false);
  if (access.source_size != nullptr)
    require(out_.Compute(".pred", "setp.ne.u32",
                         Register(access.source_size->id, check.instruction), 0));
  if (access.units != nullptr)
    require(out_.Compute(".pred", "setp.ne.u64", BytesThatMustFit(check), 0));
  if (access.lanes != kWarpLanes)
    require(out_.Compute(".pred", "setp.lt.u32", out_.Compute(".b32", "mov.u32", "%laneid"),
                         access.lanes));
  return condition;
}

std::vector<int> BatchValues::KeyOfCondition(const Check& check) const {
  const Access& access = check.access;
  std::vector<int> key = {access.lanes, access.units != nullptr ? check.instruction : kNone};
  for (const Operand* operand : SwitchesOf(access, definitions_.at(check.instruction))) {
    const auto [id, writer] = KeyOfRegister(operand != nullptr ? operand->id : kNone, check);
    key.insert(key.end(), {id, writer, operand != nullptr ? operand->prefix : 0});
  }
  return key;
}

std::pair<int, int> BatchValues::KeyOfRegister(int id, const Check& check) const {
  return {id, definitions_.LastSince(start_, id, check.instruction)};
}

}  // namespace cuvet::ptx
