// A pinned plan as a JSON document: its version, its checksums and its layout. docs/pinning.md describes the format.
#pragma once

#include <nlohmann/json.hpp>

#include "dalang/error.h"

namespace dalang::pinning {

using Json = nlohmann::json;

/// Adds the format's name, its version and the checksums, and lays the document out for people and for `diff`.
std::string write_document(const Json& contents);
/// Throws QueryError for a document that is damaged, edited, newer or of another kind.
Json read_document(std::string_view text);
bool claims_to_be_document(std::string_view text);

/// 16 hexadecimal digits, which are the same in every release and for every layout of the same JSON.
std::string digest(const Json& json);

/// To six digits, so that a plan that is pinned again differs only where it matters.
Json estimate_json(double number);
double read_estimate(const Json& json);
Json lines_json(std::string_view text);
/// The member, or an empty list if it is left out.
const Json& list_at(const Json& object, const char* key);

/// Something in a document that dalang cannot have written.
struct DamagedPin : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The element at a position that the document gives.
template <class List>
const auto& element_at(const List& list, const Json& position, const std::string& what) {
  if (!position.is_number_integer() || position.get<size_t>() >= list.size()) {
    throw DamagedPin("there is no " + what + " " + position.dump());
  }
  return list[position.get<size_t>()];
}

/// Runs `read`, and turns what it finds wrong with the document into a QueryError that names `place`.
void reading(const std::string& place, const std::function<void()>& read);

[[noreturn]] void no_longer_applies(const std::string& cause);

}  // namespace dalang::pinning
