#include "core/base/line_reader.h"

#include <unistd.h>

#include <cerrno>
#include <iterator>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "utf8/unchecked.h"

namespace cuvet {
namespace {

constexpr size_t kBlockBytes = 1 << 16;
// Reading stops in a line that is this many times too long, since /dev/zero would never end.
constexpr size_t kGiveUpFactor = 64;
constexpr int kGzipWindowBits = MAX_WBITS + 16;
constexpr size_t kGzipSignatureBytes = 2;

// Moves the whole characters of `bytes` to `text`. Half a surrogate pair becomes U+FFFD.
void MoveUtf16(std::string& bytes, std::endian order, std::string& text) {
  const size_t high = order == std::endian::little ? 1 : 0;
  const auto unit_at = [&](size_t at) -> char16_t {
    return static_cast<uint8_t>(bytes[at + high]) << 8 | static_cast<uint8_t>(bytes[at + 1 - high]);
  };
  size_t at = 0;
  while (at + 2 <= bytes.size()) {
    const bool is_lead = (unit_at(at) & 0xfc00) == 0xd800;
    if (is_lead && at + 4 > bytes.size()) break;
    std::u16string units = {unit_at(at)};
    if (is_lead && (unit_at(at + 2) & 0xfc00) == 0xdc00) {
      units += unit_at(at + 2);
    } else if ((units[0] & 0xf800) == 0xd800) {
      units = u"\ufffd";
    }
    utf8::unchecked::utf16to8(units.begin(), units.end(), std::back_inserter(text));
    at += 2 * units.size();
  }
  bytes.erase(0, at);
}

}  // namespace

ByteSource BytesOf(int descriptor) {
  return [descriptor](char* bytes, size_t size) {
    return TEMP_FAILURE_RETRY(read(descriptor, bytes, size));
  };
}

ByteSource BytesOf(std::string_view bytes) {
  return [bytes](char* to, size_t size) mutable {
    const size_t copied = bytes.copy(to, size);
    bytes.remove_prefix(copied);
    return static_cast<ssize_t>(copied);
  };
}

LineReader::LineReader(ByteSource source, size_t longest_line)
    : source_(std::move(source)), longest_line_(longest_line) {
  if (inflateInit2(&gzip_, kGzipWindowBits) != Z_OK) failure_ = "zlib cannot start";
  while (unpacked_.size() < 2 && Unpack()) continue;
  if (unpacked_.starts_with("\xff\xfe")) utf16_order_ = std::endian::little;
  if (unpacked_.starts_with("\xfe\xff")) utf16_order_ = std::endian::big;
}

bool LineReader::Read() {
  if (is_exhausted_) return false;
  const size_t held = raw_.size();
  raw_.resize(held + kBlockBytes);
  const ssize_t count = source_(raw_.data() + held, kBlockBytes);
  if (count < 0) failure_ = std::generic_category().message(errno);
  is_exhausted_ = count <= 0;
  raw_.resize(is_exhausted_ ? held : held + count);
  return !is_exhausted_;
}

// gzread would be shorter, but it silently drops plain text that was appended to a gzip file.
bool LineReader::Unpack() {
  while (raw_.size() < kGzipSignatureBytes && Read()) continue;
  const bool is_inside_gzip = gzip_.total_in != 0;
  if (!failure_.empty() || (raw_.empty() && !is_inside_gzip)) return false;
  if (is_rest_plain_) {
    unpacked_ += raw_;
    raw_.clear();
    return true;
  }
  std::string block(kBlockBytes, '\0');
  gzip_.next_in = reinterpret_cast<Bytef*>(raw_.data());
  gzip_.avail_in = raw_.size();
  gzip_.next_out = reinterpret_cast<Bytef*>(block.data());
  gzip_.avail_out = block.size();
  const int result = inflate(&gzip_, Z_NO_FLUSH);
  // zlib has not accepted a signature.
  is_rest_plain_ = gzip_.total_in < kGzipSignatureBytes ||
                   (gzip_.total_in == kGzipSignatureBytes && result == Z_DATA_ERROR);
  if (is_rest_plain_ || result == Z_STREAM_END) inflateReset(&gzip_);
  if (is_rest_plain_) return true;
  is_gzipped_ = true;
  raw_.erase(0, raw_.size() - gzip_.avail_in);
  unpacked_.append(block, 0, block.size() - gzip_.avail_out);
  if (result == Z_BUF_ERROR) {
    failure_ = "the gzip data is cut short";
  } else if (result != Z_OK && result != Z_STREAM_END) {
    failure_ = absl::StrCat("the gzip data is damaged: ",
                            gzip_.msg != nullptr ? gzip_.msg : zError(result));
  }
  return true;
}

bool LineReader::Decode() {
  const bool has_more = Unpack();
  const size_t held = text_.size();
  if (utf16_order_) {
    MoveUtf16(unpacked_, *utf16_order_, text_);
  } else {
    text_ += unpacked_;
    unpacked_.clear();
  }
  if (has_more || text_.size() != held) return true;
  if (!unpacked_.empty() && failure_.empty()) failure_ = "it ends inside a UTF-16 character";
  return false;
}

size_t LineReader::FindEnd(bool& is_too_long) {
  size_t dropped = 0;
  for (size_t end = start_;;) {
    while (end < text_.size() && text_[end] == '\0') ++end;
    end += std::strcspn(text_.c_str() + end, "\r\n");
    if (end < text_.size() && text_[end] == '\0') continue;
    is_too_long = is_too_long || end - start_ > longest_line_;
    if (end < text_.size()) return end;

    text_.erase(0, std::exchange(start_, 0));
    if (is_too_long) {
      dropped += text_.size() - longest_line_;
      text_.resize(longest_line_);
    }
    end = text_.size();
    if (dropped > kGiveUpFactor * longest_line_) {
      failure_ = "the line has no end in sight, so the rest is not read";
    }
    if (!Decode()) return end;
  }
}

std::optional<LineReader::Line> LineReader::Next() {
  Line line;
  size_t end = FindEnd(line.is_too_long);
  if (follows_return_ && end == start_ && text_[end] == '\n') {
    ++line_feeds_;
    ++start_;
    end = FindEnd(line.is_too_long);
  }
  line.is_ended = end < text_.size();
  if (!line.is_ended && end == start_) return std::nullopt;
  line.number = line_number();
  line.text = std::string_view(text_).substr(start_, std::min(end - start_, longest_line_));
  // A byte order mark may start any line of concatenated files.
  absl::ConsumePrefix(&line.text, "\xEF\xBB\xBF");
  follows_return_ = text_[end] == '\r';
  if (line.is_ended) ++(follows_return_ ? returns_ : line_feeds_);
  start_ = line.is_ended ? end + 1 : end;
  return line;
}

}  // namespace cuvet
