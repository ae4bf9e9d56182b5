#include "core/base/line_reader.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <iterator>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "utf8/unchecked.h"
#include "zlib.h"

namespace cuvet {
namespace {

constexpr size_t kBlockBytes = 1 << 16;
// A line this many times too long may never end.
constexpr size_t kHopelessExcess = 64;
constexpr int kGzipWindowBits = MAX_WBITS + 16;

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr size_t kLongestMagic = 6;
constexpr std::pair<std::string_view, std::string_view> kOtherPackers[] = {
    {"\x28\xb5\x2f\xfd", "zstd"},
    {"\xfd\x37zXZ", "xz"},
    {"BZh91A", "bzip2"},
    {"PK\x03\x04", "zip"},
    {"\x04\x22M\x18", "lz4"}};

bool IsLeadSurrogate(char32_t unit) { return (unit & 0xfc00) == 0xd800; }
bool IsTrailSurrogate(char32_t unit) { return (unit & 0xfc00) == 0xdc00; }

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

void LineReader::InflaterDeleter::operator()(z_stream* stream) const {
  inflateEnd(stream);
  delete stream;
}

LineReader::LineReader(ByteSource source, size_t longest_line)
    : source_(std::move(source)), longest_line_(longest_line) {}

bool LineReader::ReadRaw() {
  if (is_exhausted_) return false;
  const size_t held = raw_.size();
  raw_.resize(held + kBlockBytes);
  const ssize_t count = source_(raw_.data() + held, kBlockBytes);
  if (count < 0) failure_ = std::generic_category().message(errno);
  is_exhausted_ = count <= 0;
  raw_.resize(is_exhausted_ ? held : held + count);
  return !is_exhausted_;
}

// What follows a gzip member is another, or plain text that was appended.
void LineReader::StartMember() {
  while (raw_.size() < kLongestMagic && ReadRaw()) continue;
  packing_ = raw_.starts_with(kGzipMagic) ? Packing::kGzip : Packing::kPlain;
  for (const auto& [magic, packer] : kOtherPackers) {
    if (!raw_.starts_with(magic)) continue;
    failure_ = absl::StrCat("it is packed with ", packer, "; unpack it, or use gzip");
  }
  if (packing_ != Packing::kGzip) return;
  inflater_.reset(new z_stream{});
  if (inflateInit2(inflater_.get(), kGzipWindowBits) != Z_OK) failure_ = "zlib cannot start";
}

bool LineReader::Inflate() {
  if (raw_.empty()) ReadRaw();
  const size_t held = unpacked_.size();
  unpacked_.resize(held + kBlockBytes);
  z_stream& stream = *inflater_;
  stream.next_in = reinterpret_cast<Bytef*>(raw_.data());
  stream.avail_in = raw_.size();
  stream.next_out = reinterpret_cast<Bytef*>(unpacked_.data() + held);
  stream.avail_out = kBlockBytes;
  const int result = inflate(&stream, Z_NO_FLUSH);
  raw_.erase(0, raw_.size() - stream.avail_in);
  unpacked_.resize(unpacked_.size() - stream.avail_out);
  if (result == Z_STREAM_END) {
    packing_ = Packing::kUndecided;
  } else if (result != Z_OK && failure_.empty()) {
    failure_ = result == Z_BUF_ERROR
                   ? "the gzip data is cut short"
                   : absl::StrCat("the gzip data is damaged: ",
                                  stream.msg != nullptr ? stream.msg : zError(result));
  }
  return failure_.empty() || unpacked_.size() != held;
}

bool LineReader::Unpack() {
  if (failure_.empty() && packing_ == Packing::kUndecided) StartMember();
  if (!failure_.empty()) return false;
  if (packing_ == Packing::kGzip) return Inflate();
  if (raw_.empty() && !ReadRaw()) return false;
  unpacked_ += raw_;
  raw_.clear();
  return true;
}

void LineReader::DecodeUtf16() {
  const size_t high = encoding_ == Encoding::kUtf16Little ? 1 : 0;
  const auto unit_at = [&](size_t at) -> char32_t {
    return static_cast<uint8_t>(unpacked_[at + high]) << 8 |
           static_cast<uint8_t>(unpacked_[at + 1 - high]);
  };
  // A record in UTF-8 would decode as Chinese, and pass for a program's output.
  const std::string searched = last_decoded_ + unpacked_;
  if (const size_t found = searched.find(kRecordOpening); found != std::string::npos) {
    failure_ = "UTF-8 records were appended to UTF-16; convert each part by itself";
    has_unread_records_ = true;
    const size_t appended = found - std::min(found, last_decoded_.size());
    unpacked_.resize(appended - appended % 2);
  }
  size_t at = 0;
  for (; at + 2 <= unpacked_.size(); at += 2) {
    char32_t c = unit_at(at);
    if (IsLeadSurrogate(c) && at + 4 > unpacked_.size()) break;
    if (IsLeadSurrogate(c) && IsTrailSurrogate(unit_at(at + 2))) {
      at += 2;
      c = 0x10000 + ((c & 0x3ff) << 10) + (unit_at(at) & 0x3ff);
    } else if (IsLeadSurrogate(c) || IsTrailSurrogate(c)) {
      c = 0xfffd;
    }
    utf8::unchecked::append(c, std::back_inserter(text_));
  }
  const size_t decoded = last_decoded_.size() + at;
  const size_t kept = std::min(decoded, kRecordOpening.size());
  last_decoded_ = searched.substr(decoded - kept, kept);
  unpacked_.erase(0, at);
}

bool LineReader::Decode() {
  if (!encoding_) {
    while (unpacked_.size() < 2 && Unpack()) continue;
    encoding_ = unpacked_.starts_with("\xff\xfe")   ? Encoding::kUtf16Little
                : unpacked_.starts_with("\xfe\xff") ? Encoding::kUtf16Big
                                                    : Encoding::kUtf8;
  } else if (!Unpack()) {
    if (!unpacked_.empty() && failure_.empty()) failure_ = "it ends inside a UTF-16 character";
    return false;
  }
  if (encoding_ == Encoding::kUtf8) {
    text_ += unpacked_;
    unpacked_.clear();
  } else {
    DecodeUtf16();
  }
  return true;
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
    if (dropped > kHopelessExcess * longest_line_) {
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
  // On any line, as files are joined.
  absl::ConsumePrefix(&line.text, "\xEF\xBB\xBF");
  follows_return_ = text_[end] == '\r';
  if (line.is_ended) ++(follows_return_ ? returns_ : line_feeds_);
  start_ = line.is_ended ? end + 1 : end;
  return line;
}

}  // namespace cuvet
