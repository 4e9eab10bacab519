// The server's column types as ours.
#pragma once

#include <map>
#include <optional>

#include "connection.h"
#include "table.h"

namespace dalang::postgres {

constexpr int kMostDimensions = 6;

struct DeclaredType {
  uint32_t oid = 0;
  int32_t modifier = -1;
  int dimensions = 0;
  uint32_t collation = 0;
};

struct MappedType {
  Type type;
  StoredColumn stored;
};

class TypeMap {
 public:
  using Ask = std::function<std::vector<Result>(const Statements&)>;

  /// Asks the server about the types and collations that are not common built-in ones, if any.
  TypeMap(const std::vector<DeclaredType>& types, const Source& source, const Ask& ask);

  /// Every type has a form: at worst its text. Nothing only if it cannot be read as the type that the user has
  /// `chosen`.
  std::optional<MappedType> map(const DeclaredType& declared, const std::optional<Type>& chosen) const;

 private:
  struct Definition {
    bool is_domain = false;
    bool is_array = false;
    bool is_citext = false;
    DeclaredType base;   ///< Or the element.
    std::string schema;  ///< Quoted. Empty if the role may not use it.
    std::string name;
    std::vector<std::string> labels;
  };
  struct Collation {
    std::string name;  ///< Qualified and quoted. Empty if the role may not use its schema.
    bool is_deterministic = false;
  };

  void read_definitions(const Result& rows);
  void read_collations(const Result& rows);
  MappedType map_type(const DeclaredType& declared) const;
  std::optional<MappedType> map_as(const DeclaredType& declared, const Type& chosen) const;
  MappedType map_numeric(int32_t modifier) const;
  MappedType map_array(const DeclaredType& array, uint32_t element) const;

  const Source& source_;
  std::map<uint32_t, Definition> definitions_;
  std::map<uint32_t, Collation> collations_;
};

/// How many lists are nested in the type.
int list_depth(const Type& type);
/// The type within all its lists.
const Type& innermost(const Type& type);

}  // namespace dalang::postgres
