// Places are percentages of the width and there is no viewBox, so text keeps its size.
#include "tools/report/writers/drawing.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "tools/report/writers/markup.h"

namespace cuvet {
namespace {

// From the allocation's start. An access may begin before it, or end beyond 2^64.
using Offset = __int128;

struct Interval {
  Offset begin = 0;
  Offset end = 0;

  Offset size() const { return std::max<Offset>(end - begin, 0); }
  Interval Within(Interval other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  Interval From(Offset origin) const { return {begin - origin, end - origin}; }
};

// Short enough for the narrowest segment. The caption has the exact figures.
std::string ShortSize(Offset bytes) {
  if (bytes < 100'000) return absl::StrCat(Grouped(static_cast<uint64_t>(bytes)), " B");
  int power = 1;
  while (bytes >> (10 * power) >= 1000) ++power;
  const Offset unit = Offset{1} << (10 * power);
  const double units = static_cast<double>(bytes) / static_cast<double>(unit);
  return absl::StrFormat("%s%g %ciB", bytes % unit == 0 ? "" : "≈",
                         units < 100 ? std::round(units * 10) / 10 : std::round(units),
                         "KMGTPEZ"[power - 1]);
}

// Cuts the width at the given offsets, and gives no segment less than a label needs.
class Scale {
 public:
  explicit Scale(const std::set<Offset>& cuts) : cuts_(cuts.begin(), cuts.end()), places_{0} {
    const auto whole = static_cast<double>(cuts_.back() - cuts_.front());
    std::vector<double> shares;
    double lacking = 0;
    double spare = 0;
    for (size_t i = 1; i < cuts_.size(); ++i) {
      shares.push_back(100 * static_cast<double>(cuts_[i] - cuts_[i - 1]) / whole);
      (shares.back() < kNarrowest ? lacking : spare) += std::abs(shares.back() - kNarrowest);
    }
    for (const double share : shares) {
      const double extra = share > kNarrowest ? (share - kNarrowest) * (1 - lacking / spare) : 0;
      places_.push_back(places_.back() + kNarrowest + extra);
    }
    is_to_scale_ = lacking == 0;
  }

  // The position of a cut, as a percentage of the width.
  double Place(Offset offset) const {
    return places_[std::ranges::lower_bound(cuts_, offset) - cuts_.begin()];
  }
  const std::vector<Offset>& cuts() const { return cuts_; }
  bool is_to_scale() const { return is_to_scale_; }

 private:
  // There are at most four segments.
  static constexpr double kNarrowest = 22;

  std::vector<Offset> cuts_;
  std::vector<double> places_;
  bool is_to_scale_ = true;
};

// Draws from the top down.
class Canvas {
 public:
  explicit Canvas(const std::set<Offset>& cuts) : scale_(cuts) {}

  void Advance(int pixels) { y_ += pixels; }

  void Bar(Interval interval, std::string_view style, int inset = 0) {
    if (interval.size() == 0) return;
    const double left = scale_.Place(interval.begin);
    AppendMarkup(shapes_, R"(<rect class="$0" x="$1%" y="$2" width="$3%" height="$4"/>)", style,
                 left, y_ + inset, scale_.Place(interval.end) - left, kBarHeight - (2 * inset));
  }

  // What lies in `valid` gets `style`, and the rest is marked wrong.
  void Access(Interval access, Interval valid, std::string_view style, int inset = 0) {
    if (access.Within(valid).size() == 0) return Bar(access, "outside", inset);
    Bar({access.begin, valid.begin}, "outside", inset);
    Bar(access.Within(valid), style, inset);
    Bar({valid.end, access.end}, "outside", inset);
  }

  void Pointer(Offset offset, std::string_view style) {
    AppendMarkup(shapes_,
                 R"(<svg x="$0%" y="$1"><path class="$2" d="M0 -3l7 12h-5v10h-4v-10h-5z"/></svg>)",
                 scale_.Place(offset), y_, style);
  }

  // Takes a line of its own, and runs from whichever end of the interval leaves more room.
  void Label(Interval interval, std::string_view text) {
    const double left = scale_.Place(interval.begin);
    const double right = scale_.Place(interval.end);
    const bool is_leftward = right > 100 - left && left > 0;
    AppendMarkup(shapes_, R"(<text x="$0%" y="$1" text-anchor="$2">$3</text>)",
                 is_leftward ? right : left, y_ + 13, is_leftward ? "end" : "start", text);
    Advance(kLabelHeight);
  }

  // Ends the picture with the size of each segment.
  std::string Finish(std::string_view description) {
    const std::vector<Offset>& cuts = scale_.cuts();
    AppendMarkup(shapes_, R"(<line x1="0" x2="100%" y1="$0" y2="$0"/>)", y_ + 8);
    for (size_t i = 0; i < cuts.size(); ++i) {
      const double place = scale_.Place(cuts[i]);
      AppendMarkup(shapes_, R"(<line x1="$0%" x2="$0%" y1="$1" y2="$2"/>)", place, y_ + 3, y_ + 13);
      if (i == 0) continue;
      AppendMarkup(shapes_, R"(<text class="size" x="$0%" y="$1">$2</text>)",
                   (scale_.Place(cuts[i - 1]) + place) / 2, y_ + 24,
                   ShortSize(cuts[i] - cuts[i - 1]));
    }
    std::string svg;
    AppendMarkup(svg, R"(<svg role="img" aria-label="$0" width="100%" height="$1">)", description,
                 y_ + 32);
    return absl::StrCat(svg, shapes_, "</svg>");
  }

  bool is_to_scale() const { return scale_.is_to_scale(); }

  static constexpr int kBarHeight = 20;

 private:
  static constexpr int kLabelHeight = 19;

  Scale scale_;
  std::string shapes_;
  int y_ = 0;
};

// Each part of an access is at most as long as the access, which 64 bits hold.
std::string SizeOf(Interval part) { return Bytes(static_cast<uint64_t>(part.size())); }

class MemoryFigure {
 public:
  explicit MemoryFigure(const LoggedMemory& memory)
      : memory_(memory),
        access_(memory.access.value_or(LoggedMemory::Access())),
        allocation_{0, memory.size},
        touched_{Offset{memory.pointer} - memory.address,
                 Offset{memory.pointer} - memory.address + access_.bytes} {}

  std::string Draw() {
    std::string caption = DescribeExtent();
    std::string pictures = DrawExtent(caption);
    if (HasEvenRows()) {
      const std::string rows =
          absl::StrCat(Counted(access_.rows, "row"), " of ", Bytes(access_.width), " at pitch ",
                       Grouped(access_.pitch), ".");
      pictures += DrawRows(rows);
      absl::StrAppend(&caption, " It has ", rows);
    }
    return absl::StrCat("<figure>", pictures, "<figcaption>", EscapeMarkup(caption),
                        is_to_scale_ ? "" : " Not to scale.", "</figcaption></figure>\n");
  }

 private:
  std::string_view AllocationStyle() const { return memory_.freed ? "freed" : "live"; }
  std::string_view InsideStyle() const { return memory_.freed ? "outside" : "inside"; }

  std::string DescribeExtent() const {
    const std::string allocation =
        absl::StrCat("The ", memory_.freed ? "freed " : "", "allocation has ", Bytes(memory_.size),
                     " from ", Hex(memory_.address), ". ");
    if (access_.bytes == 0) {
      return absl::StrCat(allocation, "The pointer is ", Hex(memory_.pointer), ".");
    }
    std::vector<std::string> parts;
    const auto add = [&](Interval zone, std::string_view place) {
      const Interval part = touched_.Within(zone);
      if (part.size() != 0) parts.push_back(absl::StrCat(SizeOf(part), place));
    };
    add({touched_.begin, 0}, " before the start");
    add(allocation_, memory_.freed ? " in freed memory" : " inside");
    add({allocation_.end, touched_.end}, " past the end");
    return absl::StrCat(allocation, "The access spans ", Bytes(access_.bytes), " from ",
                        Hex(memory_.pointer), ": ", absl::StrJoin(parts, ", "), ".");
  }

  std::string DrawExtent(std::string_view description) {
    Canvas canvas({allocation_.begin, allocation_.end, touched_.begin, touched_.end});
    canvas.Label(allocation_, memory_.freed ? "freed allocation" : "allocation");
    canvas.Bar(allocation_, AllocationStyle());
    canvas.Advance(Canvas::kBarHeight + 4);
    if (access_.bytes == 0) {
      const bool is_inside = touched_.begin >= 0 && touched_.begin < allocation_.end;
      canvas.Pointer(touched_.begin, is_inside ? InsideStyle() : "outside");
    } else {
      canvas.Access(touched_, allocation_, InsideStyle());
    }
    canvas.Advance(Canvas::kBarHeight);
    canvas.Label(touched_, access_.bytes == 0 ? "pointer" : "access");
    is_to_scale_ &= canvas.is_to_scale();
    return canvas.Finish(description);
  }

  // False for slices with gaps between them, which a log does not describe.
  bool HasEvenRows() const {
    if (access_.rows < 2 || access_.width == 0 || access_.pitch == 0) return false;
    return access_.bytes >= access_.width &&
           (access_.bytes - access_.width) / access_.pitch == access_.rows - 1;
  }

  // The first and last rows, and those about the allocation's two ends.
  std::set<uint64_t> RowsToShow() const {
    std::set<uint64_t> rows = {0, access_.rows - 1};
    const auto add_pair = [&](Offset distance) {
      const Offset row = distance / access_.pitch;
      if (distance < 0 || row >= access_.rows - 1) return;
      rows.insert({static_cast<uint64_t>(row), static_cast<uint64_t>(row) + 1});
    };
    add_pair(-touched_.begin - 1);
    add_pair(allocation_.end - touched_.begin - access_.width);
    return rows;
  }

  // Each row is one pitch wide, so that rows lie under one another as they do in an image.
  std::string DrawRows(std::string_view description) {
    const Interval track = {0, access_.pitch};
    const auto allocation_in = [&](uint64_t row) {
      return allocation_.From(touched_.begin + (Offset{row} * access_.pitch)).Within(track);
    };
    const std::set<uint64_t> rows = RowsToShow();
    std::set<Offset> cuts = {0, access_.width, access_.pitch};
    for (const uint64_t row : rows) {
      const Interval valid = allocation_in(row);
      if (valid.size() != 0) cuts.insert({valid.begin, valid.end});
    }
    Canvas canvas(cuts);
    uint64_t next = 0;
    for (const uint64_t row : rows) {
      const std::string skipped =
          row > next ? absl::StrCat(", after ", Counted(row - next, "more row")) : "";
      canvas.Advance(row > next ? 8 : 0);
      canvas.Label(track, absl::StrCat("row ", Grouped(row), skipped));
      canvas.Bar(track, "vacant");
      canvas.Bar(allocation_in(row), AllocationStyle());
      canvas.Access({0, access_.width}, allocation_in(row), InsideStyle(), /*inset=*/4);
      canvas.Advance(Canvas::kBarHeight);
      next = row + 1;
    }
    is_to_scale_ &= canvas.is_to_scale();
    return canvas.Finish(description);
  }

  const LoggedMemory& memory_;
  const LoggedMemory::Access access_;
  const Interval allocation_;
  const Interval touched_;
  bool is_to_scale_ = true;
};

}  // namespace

std::string DrawMemory(const LoggedMemory& memory) { return MemoryFigure(memory).Draw(); }

std::string DrawUsage(std::span<const MemoryShare> usage) {
  double whole = 0;
  for (const MemoryShare& share : usage) whole += static_cast<double>(share.bytes);
  if (whole == 0) return "";
  std::string bar;
  std::string rows;
  for (const MemoryShare& share : usage) {
    const std::string percent =
        absl::StrFormat("%.1f%%", 100 * static_cast<double>(share.bytes) / whole);
    AppendMarkup(bar, R"(<span data-kind="$0" style="width:$1" title="$2"></span>)", share.kind,
                 percent, share.label);
    AppendMarkup(rows, "<tr><td><span data-kind=\"$0\"></span> $1<td>$2<td>$3\n", share.kind,
                 share.label, ShortSize(share.bytes), percent);
  }
  return absl::StrCat("<figure class=\"usage\"><div>", bar, "</div>\n<table>\n", rows,
                      "</table></figure>\n");
}

}  // namespace cuvet
