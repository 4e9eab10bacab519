#include "declared_type.h"

#include <charconv>

#include "dalang/text.h"

namespace dalang::sqlite {
namespace {

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The numbers in a declaration's parentheses, with -1 for anything else.
std::vector<int> parameters_of(std::string_view declaration) {
  const size_t open = declaration.find('(');
  if (open == std::string_view::npos) return {};
  std::vector<int> numbers;
  for (const std::string& part : split(declaration.substr(open + 1, declaration.find(')') - open - 1), ',')) {
    numbers.push_back(-1);
    std::from_chars(part.data(), part.data() + part.size(), numbers.back());
  }
  return numbers;
}

Type numeric_type(std::string_view declaration) {
  const std::vector<int> parameters = parameters_of(declaration);
  const int width = parameters.empty() ? 0 : parameters[0];
  const int scale = parameters.size() > 1 ? parameters[1] : 0;
  if (width < 1 || width > Type::kMaxDecimalWidth || scale < 0 || scale > width) return TypeId::Double;
  return Type::decimal(width, scale);
}

}  // namespace

bool has_text_affinity(std::string_view declaration) {
  const std::string text = to_lower(declaration);
  return !mentions(text, "int") && (mentions(text, "char") || mentions(text, "clob") || mentions(text, "text"));
}

Affinity affinity_of(std::string_view declaration, bool in_strict_table) {
  const std::string text = to_lower(trim(declaration));
  if (mentions(text, "int")) return Affinity::Numeric;
  if (has_text_affinity(text)) return Affinity::Text;
  if (text.empty() || mentions(text, "blob") || (in_strict_table && text == "any")) return Affinity::None;
  return mentions(text, "real") || mentions(text, "floa") || mentions(text, "doub") ? Affinity::Real
                                                                                    : Affinity::Numeric;
}

std::optional<size_t> declared_length(std::string_view declaration) {
  const std::vector<int> parameters = parameters_of(declaration);
  if (!has_text_affinity(declaration) || parameters.size() != 1 || parameters[0] < 1) return {};
  return parameters[0];
}

Type type_from_declaration(std::string_view declaration) {
  const std::string text = to_lower(trim(declaration));
  // SQLite's own rules for affinity come first, in its order.
  if (mentions(text, "int")) return TypeId::Int64;
  if (has_text_affinity(text)) return TypeId::Text;
  if (mentions(text, "blob")) return TypeId::Blob;
  if (mentions(text, "real") || mentions(text, "floa") || mentions(text, "doub")) return TypeId::Double;

  const std::string word = text.substr(0, text.find_first_of(" \t\r\n("));
  if (word == "decimal" || word == "dec" || word == "numeric" || word == "number" || word == "num") {
    return numeric_type(text);
  }
  if (word == "boolean" || word == "bool") return TypeId::Boolean;
  if (word == "binary" || word == "varbinary" || word == "bytea") return TypeId::Blob;
  if (word == "date") return TypeId::Date;
  const bool zoned = mentions(text, "with time zone");
  if (word == "time" && !zoned) return TypeId::Time;
  if (word == "timestamptz") return TypeId::TimestampTz;
  if (word == "datetime" || word == "timestamp") return zoned ? TypeId::TimestampTz : TypeId::Timestamp;
  return TypeId::Text;
}

}  // namespace dalang::sqlite
