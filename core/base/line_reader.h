// Reads a text file line by line, in bounded memory.
#ifndef CUVET_CORE_BASE_LINE_READER_H_
#define CUVET_CORE_BASE_LINE_READER_H_

#include <sys/types.h>

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "zlib.h"

namespace cuvet {

// Behaves as read(2) does.
using ByteSource = std::function<ssize_t(char* bytes, size_t size)>;

// Neither takes ownership.
ByteSource BytesOf(int descriptor);
ByteSource BytesOf(std::string_view bytes);

// Reads UTF-8, or UTF-16 with a byte order mark; plain or gzipped; with LF, CRLF or CR.
class LineReader {
 public:
  struct Line {
    std::string_view text;  // UTF-8, without the line end. Valid until the next call of Next.
    uint64_t number = 0;
    bool is_ended = true;      // False for a last line that has no line end.
    bool is_too_long = false;  // Then `text` is only its start.
  };

  LineReader(ByteSource source, size_t longest_line);
  LineReader(const LineReader&) = delete;
  ~LineReader() { inflateEnd(&gzip_); }

  std::optional<Line> Next();

  // Why reading stopped before the end of the file, such as "the gzip data is cut short", or empty.
  const std::string& failure() const { return failure_; }
  // The number of the next line. CRs count only in a file without LF: progress bars print them too.
  uint64_t line_number() const { return 1 + (line_feeds_ != 0 ? line_feeds_ : returns_); }
  // Empty for UTF-8.
  std::optional<std::endian> utf16_order() const { return utf16_order_; }
  bool is_gzipped() const { return is_gzipped_; }

 private:
  // The stages, which append to `raw_`, `unpacked_` and `text_`. Each returns false at the end.
  bool Read();
  bool Unpack();
  bool Decode();
  // Where the line at `start_` ends in `text_`, after reading as much as that takes.
  size_t FindEnd(bool& is_too_long);

  ByteSource source_;
  size_t longest_line_;
  std::string failure_;

  std::string raw_;
  bool is_exhausted_ = false;

  std::string unpacked_;
  z_stream gzip_ = {};
  bool is_gzipped_ = false;
  bool is_rest_plain_ = false;

  std::string text_;
  std::optional<std::endian> utf16_order_;
  size_t start_ = 0;
  bool follows_return_ = false;
  uint64_t line_feeds_ = 0;
  uint64_t returns_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_LINE_READER_H_
