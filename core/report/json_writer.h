// Writes JSON front to back through RapidJSON, without building a document in memory.
#ifndef CUVET_CORE_REPORT_JSON_WRITER_H_
#define CUVET_CORE_REPORT_JSON_WRITER_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/functional/function_ref.h"
#include "rapidjson/prettywriter.h"

namespace cuvet {

class JsonWriter {
 public:
  // kIndentedAscii escapes all that is not printable ASCII, so it cannot steer a terminal.
  enum class Style : uint8_t { kOneLine, kIndentedAscii };
  // Invalid UTF-8 in a string becomes U+FFFD.
  using Value = std::variant<std::string_view, bool, int, unsigned, int64_t, uint64_t>;
  using Fields = std::initializer_list<std::pair<std::string_view, Value>>;
  // Writes what is inside an object or an array.
  using Contents = absl::FunctionRef<void()>;

  explicit JsonWriter(Style style);
  JsonWriter(const JsonWriter&) = delete;

  // The root, or an element of an array.
  void Object(Contents contents);

  // Members of the current object.
  void Add(std::string_view key, const Value& value);
  void Add(Fields fields);
  void AddUnlessEmpty(std::string_view key, std::string_view text);
  void AddObject(std::string_view key, Contents contents);
  void AddObject(std::string_view key, Fields fields);
  void AddArray(std::string_view key, Contents contents);
  // An array of strings or numbers.
  void AddValues(std::string_view key, const auto& values) {
    AddArray(key, [&] {
      for (const auto& value : values) Write(value);
    });
  }
  // An array with an object for each item, which `add_members(item)` fills.
  void AddObjects(std::string_view key, const auto& items, const auto& add_members) {
    AddArray(key, [&] {
      for (const auto& item : items) Object([&] { add_members(item); });
    });
  }

  // What has been written since the last call.
  std::string TakeText() { return std::exchange(output_.text, {}); }

 private:
  // A RapidJSON stream that can escape DEL, which RapidJSON leaves as it is.
  struct Output {
    using Ch = char;
    void Put(char c) { c == '\x7f' && escapes_delete ? text += "\\u007F" : text += c; }
    void Flush() {}
    friend void PutUnsafe(Output& output, char c) { output.Put(c); }

    bool escapes_delete = false;
    std::string text;
  };
  using OneLineWriter = rapidjson::Writer<Output>;
  using IndentedWriter = rapidjson::PrettyWriter<Output, rapidjson::UTF8<>, rapidjson::ASCII<>>;

  void Write(const Value& value);

  Output output_;
  std::variant<OneLineWriter, IndentedWriter> writer_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_JSON_WRITER_H_
