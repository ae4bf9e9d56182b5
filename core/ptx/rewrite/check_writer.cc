#include "core/ptx/rewrite/check_writer.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "core/ptx/analysis/hoisting.h"
#include "core/ptx/record.h"
#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

// Each kind of indexed access costs the host a division at each launch, and the kernel a parameter.
constexpr size_t kMostValues = 192;

// Computes what the checks of a batch need, at the batch's start.
class Operands {
 public:
  Operands(const Batch& batch, int function, const Plan& plan, CodeWriter& out)
      : definitions_(plan.definitions(function)),
        hoisting_(definitions_, plan.reader(function), batch.front().instruction),
        out_(out) {}

  // The value that the instruction `use` will find in a register.
  std::string Value(int id, int use) {
    const int writer = hoisting_.WriterOf(id, use);
    if (writer == kNone) return RegisterName(id);
    std::string& name = repeats_[writer];
    if (name.empty()) {
      name = out_.NewRegister(out_.program().registers[id].type);
      out_.Copy(definitions_.at(writer), [&](int source) { return Value(source, writer); }, name);
    }
    return name;
  }

  // The check's index or its anchor, as 32 or 64 bits.
  std::string Index(int id, const Check& check, int bits) {
    if (id == kNone) return "0";
    std::string index = Value(id, check.instruction);
    if (out_.program().registers[id].bits() == bits) return index;
    if (bits == 32) return out_.Compute(".b32", "cvt.u32.u64", index);
    const bool is_signed = check.form.extension == AddressForm::Extension::kSigned;
    return out_.Compute(".b64", is_signed ? "cvt.s64.s32" : "cvt.u64.u32", index);
  }

  // A predicate for whether the access is made. Empty if it always is.
  std::string Condition(const Check& check) {
    const auto [known, is_new] = conditions_.try_emplace(KeyOfCondition(check));
    std::string& condition = known->second;
    if (!is_new) return condition;
    const auto text = [&](const Operand& operand) {
      return out_.Text(operand, [&](int id) { return Value(id, check.instruction); });
    };
    const auto require = [&](const std::string& predicate) {
      condition = out_.Join("and", condition, predicate);
    };
    const auto truth_of = [&](Operand predicate, bool wanted) {
      const bool is_negated = std::exchange(predicate.prefix, 0) != 0;
      return is_negated == wanted ? out_.Compute(".pred", "not.pred", text(predicate))
                                  : text(predicate);
    };
    const Access& access = check.access;
    if (const std::optional<Operand>& guard = definitions_.at(check.instruction).guard)
      require(truth_of(*guard, true));
    if (access.ignore != nullptr) require(truth_of(*access.ignore, false));
    if (access.source_size != nullptr && access.source_size->kind == Operand::kRegister)
      require(out_.Compute(".pred", "setp.ne.u32", text(*access.source_size), 0));
    if (access.lanes != kWarpLanes) {
      require(out_.Compute(".pred", "setp.lt.u32", out_.Compute(".b32", "mov.u32", "%laneid"),
                           access.lanes));
    }
    return condition;
  }

  // Equal for two checks whose conditions are.
  std::vector<int> KeyOfCondition(const Check& check) const {
    const std::optional<Operand>& guard = definitions_.at(check.instruction).guard;
    std::vector<int> key = {check.access.lanes};
    for (const Operand* operand :
         {guard ? &*guard : nullptr, check.access.ignore, check.access.source_size}) {
      const bool is_register = operand != nullptr && operand->kind == Operand::kRegister;
      const auto [id, writer] = KeyOfValue(is_register ? operand->id : kNone, check);
      key.insert(key.end(), {id, writer, is_register ? operand->prefix : 0});
    }
    return key;
  }

  std::pair<int, int> KeyOfValue(int id, const Check& check) const {
    return {id, hoisting_.WriterOf(id, check.instruction)};
  }

 private:
  const Definitions& definitions_;
  const Hoisting hoisting_;
  CodeWriter& out_;
  std::map<int, std::string> repeats_;
  std::map<std::vector<int>, std::string> conditions_;
};

class BatchWriter {
 public:
  BatchWriter(const Batch& batch, int function, const Plan& plan, const CheckedKernel& kernel,
              CodeWriter& out)
      : batch_(batch), function_(function), plan_(plan), kernel_(kernel), out_(out) {}

  std::string Write() {
    const Access::Skipping skipping = plan_.options().skips_bad_accesses
                                          ? batch_.front().access.skipping
                                          : Access::Skipping::kNever;
    const auto for_skipping = [&](const std::string& predicate) {
      if (skipping != Access::Skipping::kByWarp) return predicate;
      return out_.Compute(".pred", "vote.sync.any.pred", predicate, -1);
    };
    const std::string exact_tests = out_.NewLabel();
    const std::string access = out_.NewLabel();
    std::string after = skipping != Access::Skipping::kNever ? out_.NewLabel() : "";
    out_.Add("@", for_skipping(WriteQuickTests()), " bra ", exact_tests);
    out_.AddLabel(access);
    out_.WriteOutOfLine([&] {
      const std::string done = after.empty() ? access : out_.NewLabel();
      out_.AddLabel(exact_tests);
      const Blame blame = WriteExactTests(done);
      WriteRecord(blame, done);
      if (after.empty()) return out_.Add("bra ", access);
      out_.AddLabel(done);
      const std::string is_bad = out_.Compute(".pred", "setp.ne.u32", blame.site, 0);
      out_.Add("@!", for_skipping(is_bad), " bra ", access);
      ZeroResults();
      out_.Add("bra ", after);
    });
    return after;
  }

 private:
  // The index of a site plus one, and the offset of its access.
  struct Blame {
    std::string site;
    std::string offset;
  };

  struct Verdict {
    std::string is_bad;
    Blame blame;
  };

  // Accesses whose addresses differ by constants.
  struct Group {
    const Check* first = nullptr;
    int64_t lowest = INT64_MAX;
    int64_t end = INT64_MIN;
    int64_t spread = 0;
    bool has_one_condition = true;
  };

  // Returns a predicate that is true if an access may be bad.
  std::string WriteQuickTests() {
    Operands operands(batch_, function_, plan_, out_);
    std::string suspect;
    std::vector<Group> groups;
    for (const Check& check : batch_) {
      if (!HasQuickTest(check)) {
        suspect = out_.Join("or", suspect, WriteExactTest(check, operands).is_bad);
        continue;
      }
      const AddressForm& form = check.form;
      auto group = std::ranges::find(groups, KeyOfGroup(check, operands), [&](const Group& other) {
        return KeyOfGroup(*other.first, operands);
      });
      if (group == groups.end()) group = groups.insert(group, {&check});
      group->lowest = std::min(group->lowest, form.constant);
      group->end = std::max(group->end,
                            form.constant + check.anchor.spread * form.scale + check.access.bytes);
      group->spread = std::max(group->spread, check.anchor.spread);
      group->has_one_condition &=
          operands.KeyOfCondition(check) == operands.KeyOfCondition(*group->first);
    }
    // The tests under each condition form a chain, which takes no instructions to join.
    std::map<std::string, std::string> chains = {{"", suspect}};
    for (const Group& group : groups) {
      const Access& access = group.first->access;
      const bool is_short = HasShortAddresses(access.space);
      const Comparison test = is_short ? ShortTest(group, operands) : IndexTest(group, operands);
      // A masked lane is seldom outside its tensor, except in the copies of a pipeline that runs
      // ahead.
      const bool heeds_condition =
          group.has_one_condition && (is_short || access.source_size != nullptr);
      std::string& chain = chains[heeds_condition ? operands.Condition(*group.first) : ""];
      chain = out_.Join(
          "or", chain,
          out_.Compute(".pred", absl::StrCat("setp.ge.u", test.bits), test.value, test.limit));
    }
    suspect.clear();
    for (const auto& [condition, chain] : chains)
      suspect = out_.Join("or", suspect, out_.Join("and", condition, chain));
    return suspect;
  }

  bool HasQuickTest(const Check& check) const {
    if (check.tag || check.access.units != nullptr) return false;
    if (HasShortAddresses(check.access.space))
      return std::abs(check.form.constant) + check.access.bytes < INT32_MAX / 2;
    return IsFromHost(kernel_.roots[check.candidates[0].root].kind) &&
           out_.names().all().size() < kMostValues;
  }

  using GroupKey = std::tuple<int, bool, std::pair<int, int>, AddressForm::Extension, int64_t,
                              Space, std::vector<int>>;

  // A group ignores the masks of its global accesses if they differ. That costs time only at a
  // tensor's end. At the end of a shared array it would cost time in every block.
  static GroupKey KeyOfGroup(const Check& check, const Operands& operands) {
    const bool is_short = HasShortAddresses(check.access.space);
    return {check.candidates[0].root,
            check.form.has_pointer,
            operands.KeyOfValue(check.anchor.id, check),
            check.form.extension,
            check.form.scale,
            is_short ? check.access.space : Space::kGeneric,
            is_short ? operands.KeyOfCondition(check) : std::vector<int>()};
  }

  // A group is safe if `value` is below `limit`, as unsigned numbers.
  struct Comparison {
    int bits = 0;
    std::string value;
    std::string limit;
  };

  // For shared and local memory, of whose addresses the hardware uses 32 bits.
  Comparison ShortTest(const Group& group, Operands& operands) {
    const std::string size = Low32(out_.names().Size(group.first->candidates[0].root));
    const std::string room = out_.Compute(".b32", "sub.s32", size, group.end - group.lowest - 1);
    return {32, ShortOffset(*group.first, group.first->candidates[0].root, group.lowest, operands),
            out_.Compute(".b32", "max.s32", room, 0)};
  }

  // The host has worked out which indexes are safe.
  Comparison IndexTest(const Group& group, Operands& operands) {
    const AddressForm& form = group.first->form;
    const bool is_wide = form.index != kNone && form.extension == AddressForm::Extension::kNone;
    const IndexedAccesses accesses = {
        .has_pointer = form.has_pointer,
        .index = is_wide ? IndexedAccesses::kSigned64
                 : form.extension == AddressForm::Extension::kUnsigned
                     ? IndexedAccesses::kUnsigned32
                     : IndexedAccesses::kSigned32,
        .scale = form.scale,
        // With a pointer, accesses from zero on are then all alike.
        .lowest = form.has_pointer ? std::min<int64_t>(group.lowest, 0) : group.lowest,
        .end = group.end,
        .spread = group.spread};
    const auto from_host = [&](AddedWord::Kind kind) {
      const std::string value = out_.names().Of({kind, group.first->candidates[0].root, accesses});
      return is_wide ? value : Low32(value);
    };
    const int bits = is_wide ? 64 : 32;
    std::string index = operands.Index(group.first->anchor.id, *group.first, bits);
    if (!accesses.StartsAtZero()) {
      index = out_.Compute(absl::StrCat(".b", bits), absl::StrCat("sub.s", bits), index,
                           from_host(AddedWord::kFirstSafeIndex));
    }
    return {bits, index, from_host(AddedWord::kSafeIndexCount)};
  }

  Blame NewBlame() {
    return {out_.Compute(".b32", "mov.u32", 0), out_.Compute(".b64", "mov.u64", 0)};
  }

  // Jumps to `done`, with zero for the site, if all accesses are right. A branch after each test
  // keeps ptxas from interleaving them, which would take registers from the whole kernel.
  Blame WriteExactTests(std::string_view done) {
    Operands operands(batch_, function_, plan_, out_);
    Blame blame = NewBlame();
    const std::string found = out_.NewLabel();
    for (const Check& check : batch_) {
      const Verdict verdict = WriteExactTest(check, operands);
      out_.Add("mov.b32 ", blame.site, ", ", verdict.blame.site);
      out_.Add("mov.b64 ", blame.offset, ", ", verdict.blame.offset);
      out_.Add("@", verdict.is_bad, " bra ", found);
    }
    out_.Add("mov.b32 ", blame.site, ", 0");
    out_.Add("bra ", done);
    out_.AddLabel(found);
    return blame;
  }

  Verdict WriteExactTest(const Check& check, Operands& operands) {
    const Access& access = check.access;
    std::string condition = operands.Condition(check);
    std::string length = absl::StrCat(access.may_overhang ? 1 : access.bytes);
    if (access.units != nullptr) {
      length =
          out_.Compute(".b64", "mad.wide.u32", operands.Value(access.units->id, check.instruction),
                       access.bytes_per_unit, access.bytes);
      condition = out_.Join("and", condition, out_.Compute(".pred", "setp.ne.u64", length, 0));
    }
    const auto is_outside = [&](const std::string& offset, int root) {
      const std::string last = out_.Compute(".b64", "sub.s64", out_.names().Size(root), length);
      const std::string is_before =
          out_.Compute(".pred", "setp.lt.s64", offset, access.may_overhang ? 1 - access.bytes : 0);
      return out_.Compute(".pred", "setp.gt.or.s64", offset, last, is_before);
    };
    if (!check.tag) {
      const Check::Candidate& only = check.candidates[0];
      const std::string offset = Offset(check, only.root, operands);
      return {out_.Join("and", condition, is_outside(offset, only.root)),
              {absl::StrCat(only.site + 1), offset}};
    }
    // It is bad if it is outside every root that the tag allows. The nearest of them is blamed.
    const std::string tag = TagName(*check.tag);
    const std::string is_any =
        check.is_complete ? out_.Compute(".pred", "setp.eq.s32", tag, kAnyOfItsBases) : "";
    const Blame nearest = NewBlame();
    const std::string least_distance = out_.Compute(".b64", "mov.u64", -1);
    for (const Check::Candidate& candidate : check.candidates) {
      const std::string applies =
          out_.Join("or", is_any, out_.Compute(".pred", "setp.eq.s32", tag, candidate.base));
      const std::string offset = Offset(check, candidate.root, operands);
      const std::string past_end =
          out_.Compute(".b64", "sub.s64", offset, out_.names().Size(candidate.root));
      const std::string gap =
          out_.Compute(".b64", "max.s64", out_.Compute(".b64", "neg.s64", offset), past_end);
      // Zero only for an access that is inside.
      const std::string distance = out_.Compute(".b64", "max.s64", gap, 1);
      out_.Add("@!", is_outside(offset, candidate.root), " mov.b64 ", distance, ", 0");
      const std::string is_nearer =
          out_.Compute(".pred", "setp.lt.and.u64", distance, least_distance, applies);
      out_.Add("@", is_nearer, " mov.b64 ", least_distance, ", ", distance);
      out_.Add("@", is_nearer, " mov.b32 ", nearest.site, ", ", candidate.site + 1);
      out_.Add("@", is_nearer, " mov.b64 ", nearest.offset, ", ", offset);
    }
    return {out_.Join("and", condition, out_.Compute(".pred", "setp.gt.s64", least_distance, 0)),
            nearest};
  }

  std::string Low32(std::string_view value) { return out_.Compute(".b32", "cvt.u32.u64", value); }

  // The distance in bytes from the start of a root to an access, as 64 bits.
  std::string Offset(const Check& check, int root, Operands& operands) {
    const AddressForm& form = check.form;
    if (HasShortAddresses(check.access.space))
      return out_.Compute(".b64", "cvt.s64.s32", ShortOffset(check, root, form.constant, operands));
    std::string rest = out_.Compute(".b64", "mad.lo.s64", operands.Index(form.index, check, 64),
                                    form.scale, form.constant);
    const Base& base = plan_.BaseOfRoot(root);
    if (form.has_pointer && base.variable != kNone) return rest;
    std::string begin = out_.names().Begin(root);
    if (form.has_pointer) {
      const auto [parameter, offset] = base.words[0];
      const std::string pointer = out_.Compute(
          ".b64", "ld.param.u64",
          absl::StrCat("[", VariableName(out_.program(), parameter), "+", offset, "]"));
      begin = out_.Compute(".b64", "sub.s64", begin, pointer);
    } else if (base.variable != kNone) {
      const Space space = out_.program().variables[base.variable].space;
      if (HasShortAddresses(space))
        begin = out_.Compute(".b64", absl::StrCat("cvta", NameOf(space), ".u64"), begin);
    }
    return out_.Compute(".b64", "sub.s64", rest, begin);
  }

  // The same as 32 bits, with `constant` in place of the access's own.
  std::string ShortOffset(const Check& check, int root, int64_t constant, Operands& operands) {
    std::string offset =
        out_.Compute(".b32", "add.s32", operands.Index(check.form.index, check, 32),
                     static_cast<int32_t>(constant));
    if (check.form.has_pointer) return offset;
    return out_.Compute(".b32", "sub.s32", offset, Low32(out_.names().Begin(root)));
  }

  // The position of a thread in its block, or of a block in its grid, as one number.
  std::string Flatten(std::string_view index, std::string_view extent) {
    const auto read = [&](std::string_view name, std::string_view axis) {
      return out_.Compute(".b32", "mov.u32", absl::StrCat(name, axis));
    };
    const std::string z = read(index, ".z");
    const std::string rows = read(extent, ".y");
    const std::string row = out_.Compute(".b32", "mad.lo.u32", z, rows, read(index, ".y"));
    const std::string x = out_.Compute(".b64", "cvt.u64.u32", read(index, ".x"));
    return out_.Compute(".b64", "mad.wide.u32", row, read(extent, ".x"), x);
  }

  // Jumps to `done` if the record is already filled, and otherwise falls through. A call would be
  // shorter, but ptxas serialises the wgmma instructions of a kernel that makes one.
  void WriteRecord(const Blame& blame, std::string_view done) {
    const std::string record = out_.names().Record();

    const std::string earlier =
        out_.Compute(".b32", "ld.volatile.global.u32",
                     absl::StrCat("[", record, "+", offsetof(Record, who), "]"));
    out_.Add("@", out_.Compute(".pred", "setp.ne.u32", earlier, 0), " bra ", done);
    const std::string block = Flatten("%ctaid", "%nctaid");
    const std::string place = out_.Compute(".b64", "mad.lo.u64", block, 1 << Record::kThreadBits,
                                           Flatten("%tid", "%ntid"));
    const std::string who = out_.Compute(".b64", "mad.lo.u64", place, 1 << Record::kSiteBits,
                                         out_.Compute(".b64", "cvt.u64.u32", blame.site));
    out_.Add("st.volatile.global.v2.u64 [", record, "], {", blame.offset, ", ", who, "}");
    out_.Add("membar.sys");
  }

  void ZeroResults() {
    ForEachResult(plan_.definitions(function_).at(batch_.front().instruction), [&](int id) {
      const int bits = out_.program().registers[id].bits();
      if (bits == 8) return out_.Add("cvt.u8.u32 ", RegisterName(id), ", 0");
      out_.Add("mov.b", bits, " ", RegisterName(id), bits == 128 ? ", {0, 0}" : ", 0");
    });
  }

  const Batch& batch_;
  const int function_;
  const Plan& plan_;
  const CheckedKernel& kernel_;
  CodeWriter& out_;
};

}  // namespace

std::string WriteChecks(const Batch& batch, int function, const Plan& plan,
                        const CheckedKernel& kernel, CodeWriter& out) {
  return BatchWriter(batch, function, plan, kernel, out).Write();
}

}  // namespace cuvet::ptx
