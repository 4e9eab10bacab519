#include "program/values.h"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include "dalang/error.h"
#include "dalang/text.h"
#include "program/clauses.h"
#include "sql/literals.h"

namespace dalang {
namespace {

Type read_type(const std::string& text, const std::function<EmbeddedConnection&()>& connection) {
  Type type = type_from_name(text);
  if (type.id() != TypeId::Other && type.id() != TypeId::Decimal && type != TypeId::Null) return type;
  try {
    return connection().describe("SELECT CAST(NULL AS " + enclosed(text) + ")").at(0).type;
  } catch (const QueryError&) {
    throw QueryError(fmt::format("`{}` is not a type.", printable(text)));
  }
}

[[noreturn]] void refuse(const Argument& value, const Type& type) {
  const auto* real = std::get_if<double>(&value.value());
  throw QueryError(fmt::format("{} is not a value of type {}.",
                               real != nullptr ? fmt::to_string(*real) : printable(literal_sql(value)),
                               printable(type.sql())));
}

/// Unlike a cast, it never rounds.
ExprPtr exact_number(const Argument& value, const Type& type) {
  std::string text;
  if (const auto* whole = std::get_if<int64_t>(&value.value())) text = std::to_string(*whole);
  if (const auto* written = std::get_if<std::string>(&value.value())) text = *written;
  if (const auto* real = std::get_if<double>(&value.value())) {
    text = fmt::to_string(*real);
    if (text.find('e') != std::string::npos) {
      text = fmt::format("{:.{}f}", *real, type.scale());
      if (std::strtod(text.c_str(), nullptr) != *real) refuse(value, type);
    }
  }
  const auto unscaled = parse_decimal(text, type.scale());
  if (!unscaled || !range_of(type).contains(*unscaled)) refuse(value, type);
  return make_literal(*unscaled, type);
}

ExprPtr floating_number(double number, const Type& type) {
  if (type == TypeId::Double) return make_literal(number, type);
  if (std::isfinite(number) && std::abs(number) > FLT_MAX * (1 + FLT_EPSILON / 4.0)) refuse(number, type);
  return make_literal(double{static_cast<float>(number)}, type);
}

ExprPtr constant(const Argument& value, const Type& type);

ExprPtr list_constant(const Argument::List& items, const Type& element) {
  Exprs args;
  for (const auto& item : items) args.push_back(constant(item, element));
  return make_call("list_value", Type::list(element), std::move(args));
}

ExprPtr nested_constant(const Argument& value, const Type& type) {
  const auto* items = std::get_if<Argument::List>(&value.value());
  if (items == nullptr) refuse(value, type);
  const std::vector<Type>& children = type.children();
  if (type.id() == TypeId::Struct) {
    if (items->size() != children.size()) refuse(value, type);
    Exprs members;
    for (const auto& item : *items) members.push_back(constant(item, children[members.size()]));
    return make_call("struct_pack", type, std::move(members));
  }
  if (type.id() == TypeId::Map) {
    const Type entry = Type::structure({"key", "value"}, children);
    return make_call("map_from_entries", type, {list_constant(*items, entry)});
  }
  if (type.id() == TypeId::Array && items->size() != type.array_size()) refuse(value, type);
  return make_cast(list_constant(*items, children[0]), type);
}

ExprPtr constant(const Argument& value, const Type& type) {
  if (value == Argument()) return make_literal({}, type);
  if (type.is_nested()) return nested_constant(value, type);
  if (const auto* typed = std::get_if<Argument::Typed>(&value.value())) return constant(typed->text, type);
  if (type.is_exact_number()) return exact_number(value, type);
  const auto* flag = std::get_if<bool>(&value.value());
  if (flag != nullptr && type == TypeId::Boolean) return make_literal(Int128{*flag ? 1 : 0}, type);
  if (type.is_floating()) {
    if (const auto* real = std::get_if<double>(&value.value())) return floating_number(*real, type);
    if (const auto* whole = std::get_if<int64_t>(&value.value())) {
      return floating_number(static_cast<double>(*whole), type);
    }
  }
  const auto* text = std::get_if<std::string>(&value.value());
  if (text == nullptr || !is_utf8(*text)) refuse(value, type);
  if (const auto days = type == TypeId::Date ? parse_date(*text) : std::nullopt)
    return make_literal(Int128{*days}, type);
  return make_cast(make_literal(*text, TypeId::Text), type);
}

}  // namespace

std::vector<Field> declared_fields(const Arguments& arguments, const std::function<EmbeddedConnection&()>& connection) {
  const auto types = arguments.texts("types");
  const auto names = arguments.contains("names") ? arguments.texts("names") : std::vector<std::string>(types.size());
  std::vector<Field> fields;
  for (size_t i = 0; i < types.size(); ++i) fields.push_back({names[i], read_type(types[i], connection)});
  return fields;
}

Relation lower_values(const std::vector<Field>& fields, const Argument::List& rows, ColumnFactory& columns) {
  Values values;
  for (const auto& field : fields) values.columns.push_back(columns.make(field.name, field.type));
  for (const auto& row : rows) {
    Exprs& cells = values.rows.emplace_back();
    const auto* items = std::get_if<Argument::List>(&row.value());
    if (items == nullptr || items->size() != fields.size()) {
      throw QueryError(fmt::format("row {} must be a list with a value for each of the {} columns.", values.rows.size(),
                                   fields.size()));
    }
    for (const auto& field : fields) {
      try {
        cells.push_back(constant((*items)[cells.size()], field.type));
      } catch (const QueryError& error) {
        throw QueryError(
            fmt::format("row {}, column \"{}\": {}", values.rows.size(), printable(field.name), error.what()));
      }
    }
  }
  return whole(make_node(std::move(values)));
}

}  // namespace dalang
