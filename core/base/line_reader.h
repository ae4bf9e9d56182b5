// Text files as people save them, a line at a time and in bounded memory.
#ifndef CUVET_CORE_BASE_LINE_READER_H_
#define CUVET_CORE_BASE_LINE_READER_H_

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct z_stream_s;

namespace cuvet {

// How each record of a JSON log begins.
inline constexpr std::string_view kRecordOpening = R"({"version":)";

// Behaves as read(2) does.
using ByteSource = std::function<ssize_t(char* bytes, size_t size)>;

// Neither takes ownership.
ByteSource BytesOf(int descriptor);
ByteSource BytesOf(std::string_view bytes);

// Reads UTF-8, or UTF-16 with a byte order mark; plain or gzipped; with LF, CRLF or CR.
class LineReader {
 public:
  enum class Encoding : uint8_t { kUtf8, kUtf16Little, kUtf16Big };

  struct Line {
    std::string_view text;  // Without its end. Lasts until the next line is read.
    uint64_t number = 0;
    bool is_ended = true;      // Only the last line may not be.
    bool is_too_long = false;  // Then `text` is only its start.
  };

  LineReader(ByteSource source, size_t longest_line);

  std::optional<Line> Next();

  // Why the lines ran out before the file did, such as "the gzip data is cut short". Else empty.
  const std::string& failure() const { return failure_; }
  // Whether that failure is at a log's record, which shows that the file is a log.
  bool has_unread_records() const { return has_unread_records_; }
  // Of the line after the last that ended.
  uint64_t line_number() const { return 1 + (line_feeds_ != 0 ? line_feeds_ : returns_); }
  Encoding encoding() const { return encoding_.value_or(Encoding::kUtf8); }
  bool is_gzipped() const { return inflater_ != nullptr; }

 private:
  struct InflaterDeleter {
    void operator()(z_stream_s* stream) const;
  };

  // Each stage appends to its buffer, and returns false once it has nothing more to give.
  bool ReadRaw();
  bool Unpack();
  bool Decode();

  void StartMember();
  bool Inflate();
  void DecodeUtf16();
  // Where the line at `start_` ends in `text_`, after reading as much as that takes.
  size_t FindEnd(bool& is_too_long);

  ByteSource source_;
  size_t longest_line_;
  std::string failure_;

  std::string raw_;
  bool is_exhausted_ = false;

  std::string unpacked_;
  std::unique_ptr<z_stream_s, InflaterDeleter> inflater_;
  enum class Packing : uint8_t { kUndecided, kPlain, kGzip } packing_ = Packing::kUndecided;

  std::string text_;
  std::optional<Encoding> encoding_;
  std::string last_decoded_;  // Bytes of UTF-16, as a record's opening may lie across two reads.
  bool has_unread_records_ = false;

  size_t start_ = 0;
  bool follows_return_ = false;
  // A CR counts only in a file without LF, as elsewhere it is a progress bar's.
  uint64_t line_feeds_ = 0;
  uint64_t returns_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_LINE_READER_H_
