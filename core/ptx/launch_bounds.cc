#include "core/ptx/launch_bounds.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace cuvet::ptx {
namespace {

using FindExtent = absl::FunctionRef<std::optional<Extent>(Address)>;

// How far before an array a one-based pointer can be: one element of the largest built-in type.
constexpr Address kLargestElementBytes = 16;

Extent Hull(const Extent& a, const Extent& b) {
  if (a.begin == a.end) return b;
  if (b.begin == b.end) return a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

// The array that `pointer` is a one-based pointer to, if it can be one. `own` holds the pointer.
std::optional<Extent> FindJustAfter(Address pointer, const std::optional<Extent>& own,
                                    FindExtent find) {
  const Address probe = pointer + kLargestElementBytes;
  if (own && (own->begin == pointer || own->Contains(probe))) return std::nullopt;
  for (Address element = 1; element <= kLargestElementBytes; element *= 2) {
    if (own && own->Contains(pointer + element)) continue;
    if (const std::optional<Extent> next = find(pointer + element)) return next;
  }
  return std::nullopt;
}

// The array that `pointer` is the end of.
std::optional<Extent> FindJustBefore(Address pointer, const std::optional<Extent>& own,
                                     FindExtent find) {
  return own && own->begin != pointer ? std::nullopt : find(pointer - 1);
}

// Returns nullopt for a value that is not a pointer to anything known.
std::optional<RootBounds> BoundsAround(Address pointer, FindExtent find) {
  if (pointer < kPageBytes) return std::nullopt;
  const std::optional<Extent> own = find(pointer);
  const Extent neighbours = Hull(FindJustBefore(pointer, own, find).value_or(Extent()),
                                 FindJustAfter(pointer, own, find).value_or(Extent()));
  if (!own && neighbours == Extent()) return std::nullopt;
  RootBounds bounds = RootBounds::Of(pointer, own.value_or(neighbours));
  if (own) bounds.doubtful = neighbours;
  return bounds;
}

// The host may have passed the distance from the pointer to another array.
void AllowForDifference(int64_t distance, RootBounds& bounds, FindExtent find) {
  for (const Address target : {bounds.pointer + distance, bounds.pointer - distance}) {
    const std::optional<Extent> other =
        bounds.allowed.Contains(target) ? std::nullopt : find(target);
    if (!other) continue;
    // A mistaken offset does not hit the very start of an array, unless that is the next one. Among
    // arrays whose sizes are powers of two, a length does too.
    const bool is_length = static_cast<Address>(distance) == bounds.array.end - bounds.array.begin;
    const bool is_evident = !is_length && other->begin == target &&
                            other->begin != bounds.allowed.end &&
                            other->end != bounds.allowed.begin;
    Extent& widened = is_evident ? bounds.allowed : bounds.doubtful;
    widened = Hull(widened, *other);
  }
}

// Rounds down, for a positive divisor.
__int128 FloorDivide(__int128 number, int64_t divisor) {
  const auto bits = static_cast<uint64_t>(divisor);
  if (std::has_single_bit(bits)) return number >> std::countr_zero(bits);  // Much faster.
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

// The first safe index, and how many there are.
std::pair<uint64_t, uint64_t> SafeIndexes(const IndexedAccesses& accesses,
                                          const RootBounds& bounds) {
  const __int128 pointer = accesses.has_pointer ? bounds.pointer : 0;
  __int128 first = -FloorDivide(pointer + accesses.lowest - bounds.allowed.begin, accesses.scale);
  __int128 last = FloorDivide(bounds.allowed.end - pointer - accesses.end, accesses.scale);
  if (accesses.StartsAtZero() && first > 0) return {0, 0};
  const bool is_wide = accesses.index == IndexedAccesses::kSigned64;
  const bool is_unsigned = accesses.index == IndexedAccesses::kUnsigned32;
  // One short of the type's range, so that the count fits the type too.
  const int64_t most = is_wide ? INT64_MAX : is_unsigned ? UINT32_MAX - 1 : INT32_MAX;
  first = accesses.StartsAtZero() ? 0 : std::max<__int128>(first, is_unsigned ? 0 : -most);
  last = std::min<__int128>(last, most - accesses.spread);
  return {first, std::max<__int128>(last - first + 1, 0)};
}

}  // namespace

void RootBounds::AllowDoubtful() { allowed = Hull(allowed, std::exchange(doubtful, {})); }

RootBounds ChooseBounds(const Root& root, absl::FunctionRef<uint64_t(ArgumentWord)> value_of,
                        FindExtent find) {
  const RootBounds unchecked = {.word = root.words[0], .pointer = value_of(root.words[0])};
  std::optional<RootBounds> chosen;
  for (const ArgumentWord word : root.words) {
    const std::optional<RootBounds> bounds = BoundsAround(value_of(word), find);
    if (!bounds) continue;
    if (chosen) return unchecked;
    chosen = bounds;
    chosen->word = word;
  }
  if (!chosen) return unchecked;
  for (const auto& [word, factor] : root.addends) {
    if (word == chosen->word) continue;
    const uint64_t value = value_of(word);
    // With a pointer into another array, the kernel computes a difference itself.
    const bool is_near = value >= chosen->allowed.begin && value <= chosen->allowed.end;
    if (!is_near && value >= kPageBytes && find(value)) return unchecked;
    AllowForDifference(static_cast<int64_t>(value * factor), *chosen, find);
  }
  return *chosen;
}

void FillAddedWords(const CheckedKernel& kernel, std::span<const RootBounds> bounds, Address record,
                    std::span<uint64_t> words) {
  std::ranges::transform(kernel.added_words, words.begin(), [&](const AddedWord& word) -> uint64_t {
    if (word.kind == AddedWord::kRecordAddress) return record;
    const RootBounds& root = bounds[word.root];
    if (word.kind == AddedWord::kRootBegin) return root.allowed.begin;
    if (word.kind == AddedWord::kRootSize) return root.allowed.end - root.allowed.begin;
    const auto [first, count] = SafeIndexes(word.accesses, root);
    return word.kind == AddedWord::kFirstSafeIndex ? first : count;
  });
}

}  // namespace cuvet::ptx
