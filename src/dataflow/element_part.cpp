#include "dataflow/element_part.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <bit>
#include <cctype>
#include <cstdlib>

#include "dalang/text.h"

namespace dalang::detail {
namespace {

using Kind = ObjectLayout::Kind;

constexpr const char* kSingleName = "value";

/// Compilers spell a member's address differently, but its name is always the last one.
std::string last_identifier(std::string_view signature) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c > 0x7F; };
  size_t end = signature.size();
  while (end > 0 && !is_letter(signature[end - 1])) --end;
  size_t start = end;
  while (start > 0 && is_letter(signature[start - 1])) --start;
  return std::string(signature.substr(start, end - start));
}

std::string member_name(const ObjectLayout& whole, size_t index) {
  if (whole.kind == Kind::Struct) return last_identifier(whole.parts[index].signature);
  if (whole.kind == Kind::Pair) return index == 0 ? "first" : "second";
  return whole.kind == Kind::Tuple ? fmt::format("_{}", index) : kSingleName;
}

size_t array_length(const ObjectLayout& array) { return array.size / array.parts[0].size; }

std::string cpp_name(const ObjectLayout& layout) {
  if (layout.id != nullptr) return readable_name(*layout.id);
  std::vector<std::string> parts;
  for (const auto& part : layout.parts) parts.push_back(cpp_name(part));
  const std::string inner = join(parts, ", ");
  switch (layout.kind) {
    case Kind::Boolean:
      return "bool";
    case Kind::Signed:
      return fmt::format("int{}_t", 8 * layout.size);
    case Kind::Unsigned:
      return fmt::format("uint{}_t", 8 * layout.size);
    case Kind::Floating:
      return layout.size == sizeof(float) ? "float" : "double";
    case Kind::Date:
      return "std::chrono::sys_days";
    case Kind::Timestamp:
      return "std::chrono::sys_time<std::chrono::microseconds>";
    case Kind::String:
      return "std::string";
    case Kind::View:
      return "std::string_view";
    case Kind::Optional:
      return fmt::format("std::optional<{}>", inner);
    case Kind::Vector:
    case Kind::Bits:
      return fmt::format("std::vector<{}>", inner);
    case Kind::Array:
      return fmt::format("std::array<{}, {}>", inner, array_length(layout));
    default:
      return fmt::format("std::{}<{}>", layout.kind == Kind::Pair ? "pair" : "tuple", inner);
  }
}

Type sql_type(const ElementPart& part) {
  constexpr std::array kSigned = {TypeId::Int8, TypeId::Int16, TypeId::Int32, TypeId::Int64};
  constexpr std::array kUnsigned = {TypeId::UInt8, TypeId::UInt16, TypeId::UInt32, TypeId::UInt64};
  const ObjectLayout& layout = part.layout;
  switch (layout.kind) {
    case Kind::Boolean:
      return TypeId::Boolean;
    case Kind::Signed:
      return kSigned.at(std::countr_zero(layout.size));
    case Kind::Unsigned:
      return kUnsigned.at(std::countr_zero(layout.size));
    case Kind::Floating:
      return layout.size == sizeof(float) ? TypeId::Float : TypeId::Double;
    case Kind::Date:
      return TypeId::Date;
    case Kind::Timestamp:
      return TypeId::Timestamp;
    case Kind::String:
    case Kind::View:
      return TypeId::Text;
    case Kind::Vector:
    case Kind::Bits:
      return Type::list(part.parts[0].type);
    case Kind::Array:
      return Type::array(part.parts[0].type, array_length(layout));
    default:
      if (part.is_optional() && !part.parts[0].is_optional()) return part.parts[0].type;
  }
  std::vector<std::string> names;
  std::vector<Type> types;
  for (const auto& member : part.parts) {
    names.push_back(member.name);
    types.push_back(member.type);
  }
  return Type::structure(std::move(names), std::move(types));
}

ElementPart describe(const ObjectLayout& layout, std::string name, const std::string& path, const std::string& whole) {
  ElementPart part{layout, std::move(name), cpp_name(layout)};
  const std::string own_path = path.empty() && !part.has_members() ? kSingleName : path;
  part.place = fmt::format("field {} of {}", quote_name(own_path), whole);
  for (size_t i = 0; i < layout.parts.size(); ++i) {
    std::string member = member_name(layout, i);
    std::string inner = own_path;
    if (part.has_members()) {
      inner += (inner.empty() ? "" : ".") + member;
    } else if (!part.is_optional()) {
      inner += "[]";
    }
    part.parts.push_back(describe(layout.parts[i], std::move(member), inner, whole));
  }
  part.type = sql_type(part);
  return part;
}

}  // namespace

ElementPart describe_element(const ObjectLayout& layout) { return describe(layout, kSingleName, "", cpp_name(layout)); }

std::string readable_name(const std::type_info& id) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(abi::__cxa_demangle(id.name(), nullptr, nullptr, nullptr),
                                                              std::free);
  std::string name = replace_all(demangled ? demangled.get() : id.name(), "(anonymous namespace)::", "");
  name = replace_all(name, "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                     "std::string");
  // A local type's name, which is mangled with a Z, starts with its function's signature.
  const size_t scope = name.rfind("::");
  const bool is_local = id.name()[0] == 'Z' && scope != std::string::npos;
  return is_local ? name.substr(scope + 2) : name;
}

}  // namespace dalang::detail
