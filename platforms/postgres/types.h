// The server's column types as ours.
#pragma once

#include <map>

#include "pool.h"
#include "table.h"

namespace dalang::postgres {

struct MappedType {
  Type type;
  StoredColumn::Form form = StoredColumn::Form::Plain;
};

class TypeMap {
 public:
  /// Asks the server about those of `oids` that are not common built-in types, if any.
  TypeMap(const std::set<uint32_t>& oids, const Source& source, Pool& pool);

  /// Every type has a form: at worst its text.
  MappedType map(uint32_t oid, int32_t modifier) const;

 private:
  struct Definition {
    bool is_domain = false;
    bool is_array = false;
    uint32_t base = 0;  ///< Or the element.
    int32_t base_modifier = -1;
    std::vector<std::string> labels;
  };

  int numeric_scale_;
  std::map<uint32_t, Definition> definitions_;
};

}  // namespace dalang::postgres
