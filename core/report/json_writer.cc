#include "core/report/json_writer.h"

#include "utf8.h"

namespace cuvet {

JsonWriter::JsonWriter(Style style)
    : output_{.escapes_delete = style == Style::kIndentedAscii},
      writer_(std::in_place_type<OneLineWriter>, output_) {
  if (style == Style::kIndentedAscii) writer_.emplace<IndentedWriter>(output_).SetIndent(' ', 2);
}

void JsonWriter::Write(const Value& value) {
  const auto write = []<typename T>(auto& writer, T scalar) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      const std::string valid = utf8::replace_invalid(scalar);
      writer.String(valid.data(), valid.size());
    } else if constexpr (std::is_same_v<T, bool>) {
      writer.Bool(scalar);
    } else if constexpr (std::is_signed_v<T>) {
      writer.Int64(scalar);
    } else {
      writer.Uint64(scalar);
    }
  };
  std::visit(write, writer_, value);
}

void JsonWriter::Object(Contents contents) {
  std::visit([](auto& writer) { writer.StartObject(); }, writer_);
  contents();
  std::visit([](auto& writer) { writer.EndObject(); }, writer_);
}

void JsonWriter::Add(std::string_view key, const Value& value) {
  Write(key);
  Write(value);
}

void JsonWriter::Add(Fields fields) {
  for (const auto& [key, value] : fields) Add(key, value);
}

void JsonWriter::AddUnlessEmpty(std::string_view key, std::string_view text) {
  if (!text.empty()) Add(key, text);
}

void JsonWriter::AddObject(std::string_view key, Contents contents) {
  Write(key);
  Object(contents);
}

void JsonWriter::AddObject(std::string_view key, Fields fields) {
  AddObject(key, [&] { Add(fields); });
}

void JsonWriter::AddArray(std::string_view key, Contents contents) {
  Write(key);
  std::visit([](auto& writer) { writer.StartArray(); }, writer_);
  contents();
  std::visit([](auto& writer) { writer.EndArray(); }, writer_);
}

}  // namespace cuvet
