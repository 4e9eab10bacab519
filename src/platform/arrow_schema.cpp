// Our types in the notation of Arrow's C data interface.
#include <fmt/format.h>

#include "dalang/platform/batch.h"

namespace dalang {
namespace {

struct Exported {
  std::string format;
  std::string name;
  std::string metadata;
  std::vector<ArrowSchema> children;
  std::vector<ArrowSchema*> pointers;

  ~Exported() {
    for (auto& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }
};

void release_exported(ArrowSchema* schema) {
  delete static_cast<Exported*>(schema->private_data);
  schema->release = nullptr;
}

std::string format_of(const Type& type) {
  static const std::map<TypeId, std::string> plain = {{TypeId::Boolean, "b"},
                                                      {TypeId::Int8, "c"},
                                                      {TypeId::Int16, "s"},
                                                      {TypeId::Int32, "i"},
                                                      {TypeId::Int64, "l"},
                                                      {TypeId::Int128, "d:38,0"},
                                                      {TypeId::UInt8, "C"},
                                                      {TypeId::UInt16, "S"},
                                                      {TypeId::UInt32, "I"},
                                                      {TypeId::UInt64, "L"},
                                                      {TypeId::Float, "f"},
                                                      {TypeId::Double, "g"},
                                                      {TypeId::Text, "u"},
                                                      {TypeId::Blob, "z"},
                                                      {TypeId::Date, "tdD"},
                                                      {TypeId::Time, "ttu"},
                                                      {TypeId::Timestamp, "tsu:"},
                                                      {TypeId::TimestampS, "tss:"},
                                                      {TypeId::TimestampMs, "tsm:"},
                                                      {TypeId::TimestampNs, "tsn:"},
                                                      {TypeId::TimestampTz, "tsu:UTC"},
                                                      {TypeId::Interval, "tin"},
                                                      {TypeId::List, "+l"},
                                                      {TypeId::Struct, "+s"},
                                                      {TypeId::Map, "+m"}};
  if (type.id() == TypeId::Decimal) return fmt::format("d:{},{}", type.width(), type.scale());
  if (type.id() == TypeId::Array) return fmt::format("+w:{}", type.array_size());
  return plain.at(type.id());
}

/// Names, under the key "dalang.type", a type that a reader could not tell from the one that carries it.
std::string metadata_of(const Type& type) {
  if (type != TypeId::Uuid && type != TypeId::Json && type != TypeId::Int128) return {};
  std::string bytes;
  const auto add_count = [&](size_t count) {
    const auto number = static_cast<int32_t>(count);
    bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  add_count(1);
  for (const std::string& text : {std::string("dalang.type"), type.sql()}) {
    add_count(text.size());
    bytes += text;
  }
  return bytes;
}

ArrowSchema export_field(const Field& field);

ArrowSchema export_schema(std::string format, const std::string& name, bool nullable,
                          const std::vector<Field>& children, std::string metadata = {}) {
  auto exported = std::make_unique<Exported>();
  exported->format = std::move(format);
  exported->name = name;
  exported->metadata = std::move(metadata);
  exported->children.reserve(children.size());
  for (const auto& child : children)
    exported->pointers.push_back(&exported->children.emplace_back(export_field(child)));
  return {.format = exported->format.c_str(),
          .name = exported->name.c_str(),
          .metadata = exported->metadata.empty() ? nullptr : exported->metadata.data(),
          .flags = nullable ? ARROW_FLAG_NULLABLE : 0,
          .n_children = static_cast<int64_t>(children.size()),
          .children = exported->pointers.data(),
          .dictionary = nullptr,
          .release = release_exported,
          .private_data = exported.release()};
}

ArrowSchema export_field(const Field& field) {
  const Type& type = field.type;
  std::vector<Field> children;
  if (type.id() == TypeId::Map) {
    children.push_back({"entries", Type::structure({"key", "value"}, type.children()), false});
  } else if (type.id() == TypeId::Struct) {
    for (size_t i = 0; i < type.names().size(); ++i) children.push_back({type.names()[i], type.children()[i]});
  } else if (type.is_nested()) {
    children.push_back({"item", type.children()[0]});
  }
  ArrowSchema schema =
      export_schema(format_of(type.carrier()), field.name, field.nullable, children, metadata_of(type));
  if (type.id() == TypeId::Map) schema.children[0]->children[0]->flags = 0;  // Arrow forbids nullable keys.
  return schema;
}

}  // namespace

ArrowSchema make_arrow_schema(const std::vector<Field>& fields) { return export_schema("+s", "", false, fields); }

}  // namespace dalang
