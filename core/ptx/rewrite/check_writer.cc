#include "core/ptx/rewrite/check_writer.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "core/ptx/record.h"
#include "core/ptx/rewrite/batch_values.h"
#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

// Each range of safe indexes costs the kernel a parameter, and the host some work at each launch.
constexpr size_t kMostValues = 192;

// The part of a check that always runs. It passes almost all correct accesses, and no bad one.
class QuickTests {
 public:
  QuickTests(const Batch& batch, int function, const Plan& plan, CodeWriter& out)
      : plan_(plan), out_(out), values_(batch, function, plan, out) {}

  void Add(const Check& check) {
    if (!CanBeGrouped(check)) return Suspect(values_.Condition(check), TestAlone(check));
    auto group = std::ranges::find(groups_, KeyOfGroup(check),
                                   [&](const Group& other) { return KeyOfGroup(*other.first); });
    if (group == groups_.end()) group = groups_.insert(group, {&check});
    const AddressForm& form = check.form;
    group->lowest = std::min(group->lowest, form.constant);
    group->end =
        std::max(group->end, form.constant + check.anchor.spread * form.scale + check.access.bytes);
    group->spread = std::max(group->spread, check.anchor.spread);
    group->has_one_condition &=
        values_.KeyOfCondition(check) == values_.KeyOfCondition(*group->first);
  }

  // Returns a predicate that is true if an access of the batch may be bad.
  std::string Finish() {
    for (const Group& group : groups_) {
      const Access& access = group.first->access;
      const bool is_short = HasShortAddresses(access.space);
      // A masked lane is seldom outside its tensor, so most masks are left to the exact tests. But
      // every block meets the end of a shared array, and a pipeline's copies run past a tensor's.
      const bool heeds_condition =
          group.has_one_condition && (is_short || access.source_size != nullptr);
      const std::string test = is_short ? TestShortOffset(group) : TestIndex(group);
      Suspect(heeds_condition ? values_.Condition(*group.first) : "", test);
    }
    std::string suspect;
    for (const auto& [condition, chain] : chains_)
      suspect = out_.Join("or", suspect, out_.Join("and", condition, chain));
    return suspect;
  }

 private:
  // Accesses whose addresses differ by constants.
  struct Group {
    const Check* first = nullptr;
    int64_t lowest = INT64_MAX;
    int64_t end = INT64_MIN;
    int64_t spread = 0;
    bool has_one_condition = true;
  };
  using GroupKey = std::tuple<int, bool, std::pair<int, int>, AddressForm::Extension, int64_t,
                              Space, std::vector<int>>;

  bool CanBeGrouped(const Check& check) const {
    if (check.tag || check.access.units != nullptr) return false;
    if (HasShortAddresses(check.access.space))
      return std::abs(check.form.constant) + check.access.bytes < INT32_MAX / 2;
    return IsFromHost(plan_.root(check.candidates[0].root).kind) &&
           out_.names().all().size() < kMostValues;
  }

  GroupKey KeyOfGroup(const Check& check) const {
    const bool is_short = HasShortAddresses(check.access.space);
    return {check.candidates[0].root,
            check.form.has_pointer,
            values_.KeyOfRegister(check.anchor.id, check),
            check.form.extension,
            check.form.scale,
            is_short ? check.access.space : Space::kGeneric,
            is_short ? values_.KeyOfCondition(check) : std::vector<int>()};
  }

  // The GPU's comparisons can join their result to a predicate at no cost, so the tests under each
  // condition form a chain.
  void Suspect(const std::string& condition, const std::string& test) {
    chains_[condition] = out_.Join("or", chains_[condition], test);
  }

  std::string TestAlone(const Check& check) {
    std::string suspect =
        check.tag ? out_.Compute(".pred", "setp.ne.s32", TagName(*check.tag), kNone) : "";
    for (const Check::Candidate& candidate : check.candidates) {
      std::string fails =
          values_.IsOutside(check, candidate.root, values_.Offset(check, candidate.root));
      if (check.tag)
        fails = out_.Join("or", fails,
                          out_.Compute(".pred", "not.pred", values_.Applies(check, candidate)));
      suspect = out_.Join("and", suspect, fails);
    }
    return suspect;
  }

  // As unsigned numbers, one comparison covers both ends.
  std::string TestShortOffset(const Group& group) {
    const int root = group.first->candidates[0].root;
    const std::string room = out_.Compute(".b32", "sub.s32", out_.Low32(out_.names().Size(root)),
                                          group.end - group.lowest - 1);
    const std::string limit = out_.Compute(".b32", "max.s32", room, 0);
    return out_.Compute(".pred", "setp.ge.u32",
                        values_.ShortOffset(*group.first, root, group.lowest), limit);
  }

  // The host has worked out which indexes are safe.
  std::string TestIndex(const Group& group) {
    const AddressForm& form = group.first->form;
    const bool is_wide = form.index != kNone && form.extension == AddressForm::Extension::kNone;
    IndexedAccesses accesses = {
        .has_pointer = form.has_pointer,
        .scale = form.scale,
        // Groups that start at or after their pointer then share a range.
        .lowest = form.has_pointer ? std::min<int64_t>(group.lowest, 0) : group.lowest,
        .end = group.end,
        .spread = group.spread};
    if (!is_wide) {
      accesses.index = form.extension == AddressForm::Extension::kUnsigned
                           ? IndexedAccesses::kUnsigned32
                           : IndexedAccesses::kSigned32;
    }
    const auto from_host = [&](AddedWord::Kind kind) {
      const std::string value = out_.names().Of({kind, group.first->candidates[0].root, accesses});
      return is_wide ? value : out_.Low32(value);
    };
    const int bits = is_wide ? 64 : 32;
    std::string index = values_.Index(group.first->anchor.id, *group.first, bits);
    if (!accesses.StartsAtZero()) {
      index = out_.Compute(absl::StrCat(".b", bits), absl::StrCat("sub.s", bits), index,
                           from_host(AddedWord::kFirstSafeIndex));
    }
    return out_.Compute(".pred", absl::StrCat("setp.ge.u", bits), index,
                        from_host(AddedWord::kSafeIndexCount));
  }

  const Plan& plan_;
  CodeWriter& out_;
  BatchValues values_;
  std::vector<Group> groups_;
  std::map<std::string, std::string> chains_;  // By condition.
};

// Registers for the index of a site plus one, and for the offset of its access.
struct Blame {
  std::string site;
  std::string offset;
};

// An access with a tag is bad if it is outside every root that the tag allows. The nearest of them
// is blamed.
std::string TestCandidates(const Check& check, const Blame& blame, BatchValues& values,
                           CodeWriter& out) {
  const std::string least_distance = out.Compute(".b64", "mov.u64", -1);
  for (const Check::Candidate& candidate : check.candidates) {
    const std::string offset = values.Offset(check, candidate.root);
    const std::string past_end =
        out.Compute(".b64", "sub.s64", offset, out.names().Size(candidate.root));
    const std::string gap =
        out.Compute(".b64", "max.s64", out.Compute(".b64", "neg.s64", offset), past_end);
    // Zero only for an access that is inside.
    const std::string distance = out.Compute(".b64", "max.s64", gap, 1);
    out.Add("@!", values.IsOutside(check, candidate.root, offset), " mov.b64 ", distance, ", 0");
    const std::string is_nearer = out.Compute(".pred", "setp.lt.and.u64", distance, least_distance,
                                              values.Applies(check, candidate));
    out.Add("@", is_nearer, " mov.b64 ", least_distance, ", ", distance);
    out.Add("@", is_nearer, " mov.b32 ", blame.site, ", ", candidate.site + 1);
    out.Add("@", is_nearer, " mov.b64 ", blame.offset, ", ", offset);
  }
  return out.Compute(".pred", "setp.gt.s64", least_distance, 0);
}

// Sets the blame, and returns a predicate for whether it is deserved, if the access is made.
std::string TestExactly(const Check& check, const Blame& blame, BatchValues& values,
                        CodeWriter& out) {
  if (check.tag) return TestCandidates(check, blame, values, out);
  const Check::Candidate& only = check.candidates[0];
  out.Add("mov.b32 ", blame.site, ", ", only.site + 1);
  out.Add("mov.b64 ", blame.offset, ", ", values.Offset(check, only.root));
  return values.IsOutside(check, only.root, blame.offset);
}

// Jumps to `done`, with zero for the site, if all accesses are right. A branch after each test
// keeps ptxas from interleaving them, which would take registers from the whole kernel.
Blame WriteExactTests(const Batch& batch, BatchValues values, std::string_view done,
                      CodeWriter& out) {
  Blame blame = {out.Compute(".b32", "mov.u32", 0), out.Compute(".b64", "mov.u64", 0)};
  const std::string found = out.NewLabel();
  for (const Check& check : batch) {
    const std::string is_outside = TestExactly(check, blame, values, out);
    out.Add("@", out.Join("and", values.Condition(check), is_outside), " bra ", found);
  }
  out.Add("mov.b32 ", blame.site, ", 0");
  out.Add("bra ", done);
  out.AddLabel(found);
  return blame;
}

// The position of a thread in its block, or of a block in its grid, as one number.
std::string Flatten(std::string_view index, std::string_view extent, CodeWriter& out) {
  const auto read = [&](std::string_view name, std::string_view axis) {
    return out.Compute(".b32", "mov.u32", absl::StrCat(name, axis));
  };
  const std::string z = read(index, ".z");
  const std::string rows = read(extent, ".y");
  const std::string row = out.Compute(".b32", "mad.lo.u32", z, rows, read(index, ".y"));
  const std::string x = out.Compute(".b64", "cvt.u64.u32", read(index, ".x"));
  return out.Compute(".b64", "mad.wide.u32", row, read(extent, ".x"), x);
}

// Jumps to `done` if the record is already filled, and otherwise falls through. A call would be
// shorter, but ptxas may serialise the wgmma instructions of a kernel that makes one.
void WriteRecord(const Blame& blame, std::string_view done, CodeWriter& out) {
  const std::string record = out.names().Record();
  const std::string earlier = out.Compute(
      ".b32", "ld.volatile.global.u32", absl::StrCat("[", record, "+", offsetof(Record, who), "]"));
  out.Add("@", out.Compute(".pred", "setp.ne.u32", earlier, 0), " bra ", done);
  const std::string block = Flatten("%ctaid", "%nctaid", out);
  const std::string place = out.Compute(".b64", "mad.lo.u64", block, 1 << Record::kThreadBits,
                                        Flatten("%tid", "%ntid", out));
  const std::string who = out.Compute(".b64", "mad.lo.u64", place, 1 << Record::kSiteBits,
                                      out.Compute(".b64", "cvt.u64.u32", blame.site));
  out.Add("st.volatile.global.v2.u64 [", record, "], {", blame.offset, ", ", who, "}");
  out.Add("membar.sys");
}

void ZeroResults(const Instruction& instruction, CodeWriter& out) {
  ForEachResult(instruction, [&](int id) {
    const int bits = out.program().registers[id].bits();
    if (bits == 8) return out.Add("cvt.u8.u32 ", RegisterName(id), ", 0");
    out.Add("mov.b", bits, " ", RegisterName(id), bits == 128 ? ", {0, 0}" : ", 0");
  });
}

}  // namespace

std::string WriteChecks(const Batch& batch, int function, const Plan& plan, CodeWriter& out) {
  const Access::Skipping skipping =
      plan.options().skips_bad_accesses ? batch.front().access.skipping : Access::Skipping::kNever;
  const auto for_skipping = [&](const std::string& predicate) {
    if (skipping != Access::Skipping::kByWarp) return predicate;
    return out.Compute(".pred", "vote.sync.any.pred", predicate, -1);
  };
  const std::string exact_tests = out.NewLabel();
  const std::string access = out.NewLabel();
  std::string after = skipping != Access::Skipping::kNever ? out.NewLabel() : "";
  QuickTests quick_tests(batch, function, plan, out);
  for (const Check& check : batch) quick_tests.Add(check);
  out.Add("@", for_skipping(quick_tests.Finish()), " bra ", exact_tests);
  out.AddLabel(access);
  out.WriteOutOfLine([&] {
    const std::string done = after.empty() ? access : out.NewLabel();
    out.AddLabel(exact_tests);
    const Blame blame = WriteExactTests(batch, BatchValues(batch, function, plan, out), done, out);
    WriteRecord(blame, done, out);
    if (after.empty()) return out.Add("bra ", access);
    out.AddLabel(done);
    out.Add("@!", for_skipping(out.Compute(".pred", "setp.ne.u32", blame.site, 0)), " bra ",
            access);
    ZeroResults(plan.definitions(function).at(batch.front().instruction), out);
    out.Add("bra ", after);
  });
  return after;
}

}  // namespace cuvet::ptx
