#include "core/base/line_reader.h"

#include <algorithm>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;

// A pipe may split its bytes anywhere, so each input is read in pieces of several sizes.
class LineReaderTest : public testing::TestWithParam<size_t> {
 protected:
  static std::vector<std::string> Read(std::string_view bytes) {
    const auto pieces = [source = BytesOf(bytes)](char* to, size_t size) {
      return source(to, std::min(size, GetParam()));
    };
    LineReader reader(pieces, /*longest_line=*/8);
    std::vector<std::string> lines;
    while (const std::optional<LineReader::Line> line = reader.Next()) {
      lines.push_back(std::to_string(line->number) + ":" + std::string(line->text) +
                      (line->is_too_long ? "+" : "") + (line->is_ended ? "" : "~"));
    }
    if (!reader.failure().empty()) lines.push_back(reader.failure());
    return lines;
  }
};

TEST_P(LineReaderTest, CountsLinesAsAnEditorDoes) {
  EXPECT_THAT(Read("a\r\n\r\nb\nc"), ElementsAre("1:a", "2:", "3:b", "4:c~"));
  EXPECT_THAT(Read("a\rb\r"), ElementsAre("1:a", "2:b"));
  EXPECT_THAT(Read("a\n10%\r20%\nb\n"), ElementsAre("1:a", "2:10%", "2:20%", "3:b"));
}

TEST_P(LineReaderTest, GoesOnAfterALongLine) {
  EXPECT_THAT(Read("12345678\n123456789abc\nd\n"), ElementsAre("1:12345678", "2:12345678+", "3:d"));
}

TEST_P(LineReaderTest, DecodesUtf16) {
  EXPECT_THAT(Read("\xff\xfe\x3d\xd8\x00\xde\n\0\x3d\xd8z\0"sv),
              ElementsAre("1:\U0001F600", "2:\ufffdz~"));
  EXPECT_THAT(Read("\xfe\xff\0z\0\n\0"sv), ElementsAre("1:z", "it ends inside a UTF-16 character"));
}

TEST_P(LineReaderTest, ReadsTheShortestFiles) {
  EXPECT_THAT(Read(""), ElementsAre());
  EXPECT_THAT(Read("a"), ElementsAre("1:a~"));
  EXPECT_THAT(Read("a\n"), ElementsAre("1:a"));
}

TEST_P(LineReaderTest, UnpacksGzip) {
  const std::string packed(
      "\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b\xe4\x02\0\x07\xa1\xea\xdd\x02\0\0\0"sv);
  EXPECT_THAT(Read(packed + packed + "b\n"), ElementsAre("1:a", "2:a", "3:b"));
  EXPECT_THAT(Read(packed.substr(0, 16)), ElementsAre("1:a", "the gzip data is cut short"));
}

INSTANTIATE_TEST_SUITE_P(Pieces, LineReaderTest, testing::Values(1, 3, 4096));

}  // namespace
}  // namespace cuvet
