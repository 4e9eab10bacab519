// The names and SQL types that follow from an element's layout.
#pragma once

#include "dalang/dataflow/codec.h"

namespace dalang::detail {

/// An element, or something inside one.
struct ElementPart {
  const ObjectLayout& layout;
  std::string name;      ///< Of its column or member.
  std::string cpp_name;  ///< Of its type.
  std::string place;     ///< For messages, such as `field "items[].price" of Order`.
  /// An optional has the type of its value. If that is an optional too, it is a struct around it, so that the two
  /// NULLs stay apart.
  Type type;
  std::vector<ElementPart> parts;

  bool is_optional() const { return layout.kind == ObjectLayout::Kind::Optional; }
  bool has_members() const { return layout.kind >= ObjectLayout::Kind::Pair; }
};

/// The result refers to `layout`.
ElementPart describe_element(const ObjectLayout& layout);

/// A type as its user would write it.
std::string readable_name(const std::type_info& id);

}  // namespace dalang::detail
