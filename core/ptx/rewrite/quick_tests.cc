#include "core/ptx/rewrite/quick_tests.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "core/ptx/rewrite/batch_values.h"

namespace cuvet::ptx {
namespace {

// Each range of safe indexes costs the kernel a parameter, and the host some work at each launch.
constexpr size_t kMostValues = 192;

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

}  // namespace

std::string WriteQuickTests(const Batch& batch, int function, const Plan& plan, CodeWriter& out) {
  QuickTests tests(batch, function, plan, out);
  for (const Check& check : batch) tests.Add(check);
  return tests.Finish();
}

}  // namespace cuvet::ptx
