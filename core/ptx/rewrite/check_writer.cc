#include "core/ptx/rewrite/check_writer.h"

#include <cstddef>

#include "core/ptx/record.h"
#include "core/ptx/rewrite/batch_values.h"
#include "core/ptx/rewrite/quick_tests.h"
#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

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
  out.Add("@", for_skipping(WriteQuickTests(batch, function, plan, out)), " bra ", exact_tests);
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
