// Elements to Arrow columns and back. A template only describes where a type keeps its parts. The library does the
// work from that description, one column at a time, so a new type costs its user little to compile.
#pragma once

#include <memory>

#include "dalang/dataflow/element_traits.h"
#include "dalang/platform/elements.h"

namespace DALANG_API dalang {
namespace detail {

/// Objects of one type at equal distances, such as one member of each struct in an array.
struct Strided {
  char* first = nullptr;
  size_t stride = 0;
  size_t count = 0;

  char* at(size_t index) const { return first + index * stride; }
  template <class T>
  T& as(size_t index) const {
    return *reinterpret_cast<T*>(at(index));
  }
};

struct ObjectLayout {
  enum class Kind : uint8_t {
    Boolean,
    Signed,
    Unsigned,
    Floating,
    Date,
    Timestamp,
    String,
    View,
    Optional,
    Vector,
    Bits,  ///< std::vector<bool>.
    Array,
    Pair,
    Tuple,
    Struct,
  };

  Kind kind;
  size_t size = 0;
  const std::type_info* id = nullptr;  ///< Only of a struct or an enum.
  std::vector<ObjectLayout> parts;     ///< The members, or the one type that a container holds.
  /// Its place in the object that holds it. The name is the compiler's, and ends in that of a struct's member.
  size_t offset = 0;
  const char* signature = nullptr;

  /// For an optional: reads or sets which objects have a value.
  void (*get_present)(const Strided&, bool* present) = nullptr;
  void (*set_present)(const Strided&, const bool* present) = nullptr;
  /// For a vector.
  Strided (*items)(void* vector) = nullptr;
  Strided (*resize)(void* vector, size_t size) = nullptr;
};

/// A type's layout with what follows from it. It never changes, and many threads may use it.
class Codec {
 public:
  /// It lasts as long as the process.
  static const Codec* make(ObjectLayout layout);
  virtual ~Codec() = default;

  virtual const std::vector<Field>& fields() const = 0;
  /// Sets the name, the size, the fields and the shape.
  virtual void describe(ElementType& type) const = 0;
  /// See ElementType::encode.
  virtual Batch encode(const Elements& objects, bool checked) const = 0;
  /// Overwrites `objects` with the rows from `first`. See ElementBuffer::decode.
  virtual void decode(const Batch& batch, int64_t first, const Elements& objects) const = 0;
};

/// Gives a struct's members addresses at compile time. PFR's own names rest on an object that is declared and never
/// defined, which a type without linkage cannot have.
template <class T>
union Unbuilt {
  constexpr Unbuilt() : nothing() {}
  constexpr ~Unbuilt() {}  // NOLINT(modernize-use-equals-default): that would be deleted
  char nothing;
  T object;
};
template <class T>
inline constexpr Unbuilt<T> kUnbuilt;

template <class T>
struct MemberAddress {
  const T* address;
};

template <auto Address>
consteval const char* signature_with() {
  return __PRETTY_FUNCTION__;
}

template <class T>
ObjectLayout layout_of();

template <class T>
ObjectLayout layout_of_part(const void* whole, const T& part) {
  ObjectLayout layout = layout_of<T>();
  layout.offset = reinterpret_cast<const char*>(std::addressof(part)) - static_cast<const char*>(whole);
  return layout;
}

template <size_t I, class T>
ObjectLayout layout_of_member(const T& object) {
  ObjectLayout layout = detail::layout_of_part(std::addressof(object), detail::member_at<I>(object));
  if constexpr (kForm<T> == Form::Struct) {
    using Address = MemberAddress<typename MemberType<I, T>::type>;
    layout.signature = signature_with<Address{std::addressof(boost::pfr::get<I>(kUnbuilt<T>.object))}>();
  }
  return layout;
}

template <class T>
consteval ObjectLayout::Kind kind_of() {
  using Kind = ObjectLayout::Kind;
  if constexpr (std::is_enum_v<T>) return kind_of<std::underlying_type_t<T>>();
  if (std::is_same_v<T, bool>) return Kind::Boolean;
  if (std::is_floating_point_v<T>) return Kind::Floating;
  if (std::is_integral_v<T>) return std::is_signed_v<T> ? Kind::Signed : Kind::Unsigned;
  if (kForm<T> == Form::Time) return std::is_same_v<T, std::chrono::sys_days> ? Kind::Date : Kind::Timestamp;
  if (kForm<T> == Form::Text) return std::is_same_v<T, std::string> ? Kind::String : Kind::View;
  if (kForm<T> == Form::Optional) return Kind::Optional;
  if (kForm<T> == Form::Vector) return std::is_same_v<T, std::vector<bool>> ? Kind::Bits : Kind::Vector;
  if (kForm<T> == Form::Array) return Kind::Array;
  if (kForm<T> == Form::Pair) return Kind::Pair;
  return kForm<T> == Form::Tuple ? Kind::Tuple : Kind::Struct;
}

template <class T>
void get_present(const Strided& optionals, bool* present) {
  for (size_t i = 0; i < optionals.count; ++i) present[i] = optionals.as<T>(i).has_value();
}

template <class T>
void set_present(const Strided& optionals, const bool* present) {
  for (size_t i = 0; i < optionals.count; ++i) {
    if (present[i]) {
      optionals.as<T>(i).emplace();
    } else {
      optionals.as<T>(i).reset();
    }
  }
}

template <class T>
Strided items_of(void* vector) {
  T& items = *static_cast<T*>(vector);
  return {reinterpret_cast<char*>(items.data()), sizeof(typename T::value_type), items.size()};
}

template <class T>
Strided resize_items(void* vector, size_t size) {
  static_cast<T*>(vector)->resize(size);
  return items_of<T>(vector);
}

template <class T>
ObjectLayout layout_of() {
  ObjectLayout layout{kind_of<T>(), sizeof(T), nullptr, {}};
  if constexpr (std::is_enum_v<T> || kForm<T> == Form::Struct) layout.id = &typeid(T);
  if constexpr (kForm<T> == Form::Optional) {
    const T sample(std::in_place);
    layout.parts.push_back(detail::layout_of_part(&sample, *sample));
    layout.get_present = get_present<T>;
    layout.set_present = set_present<T>;
  } else if constexpr (HasItems<T>) {
    layout.parts.push_back(layout_of<typename T::value_type>());
    if constexpr (kind_of<T>() == ObjectLayout::Kind::Vector) {
      layout.items = items_of<T>;
      layout.resize = resize_items<T>;
    }
  } else if constexpr (HasMembers<T>) {
    const T sample{};
    [&]<size_t... I>(std::index_sequence<I...>) {
      (layout.parts.push_back(detail::layout_of_member<I>(sample)), ...);
    }(member_indices<T>());
  }
  return layout;
}

template <Element T>
const Codec& codec_of() {
  static const Codec* const codec = Codec::make(layout_of<T>());
  return *codec;
}

}  // namespace detail
}  // namespace DALANG_API dalang
