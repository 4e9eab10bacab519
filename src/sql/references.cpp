#include "sql/references.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "dalang/text.h"

namespace dalang {
namespace {

/// The index after the dotted name that starts at token `first`.
size_t name_end(const std::vector<Token>& tokens, size_t first) {
  size_t last = first;
  while (last + 2 < tokens.size() && tokens[last + 1].is('.') && tokens[last + 2].is_name()) last += 2;
  return last + 1;
}

/// The index after the parenthesis that closes the one at token `open`.
size_t call_end(const std::vector<Token>& tokens, size_t open) {
  int depth = 0;
  do {
    depth += tokens[open].is('(') ? 1 : tokens[open].is(')') ? -1 : 0;
  } while (++open < tokens.size() && depth > 0);
  return open;
}

/// Whether a name is a path, as a string is. DuckDB takes `"orders.csv"` for one too.
bool is_path(const Token& token) {
  static const std::set<std::string> extensions = {".csv",     ".tsv",   ".json",   ".jsonl",   ".ndjson",
                                                   ".parquet", ".arrow", ".arrows", ".feather", ".ipc",
                                                   ".gz",      ".zst",   ".xlsx",   ".xlsm"};
  return token.kind == Token::Kind::String || token.kind == Token::Kind::Parameter ||
         extensions.contains(to_lower(std::filesystem::path(token.text).extension().string()));
}

/// Reads the name or call at token `first`. Sets `first` to the token after it.
TableReference read_reference(const std::vector<Token>& tokens, size_t& first, bool is_call) {
  TableReference reference{.start = tokens[first].start, .is_parameter = tokens[first].kind == Token::Kind::Parameter};
  const size_t end = name_end(tokens, first);
  for (size_t i = first; i < end; i += 2) reference.parts.push_back(tokens[i].text);
  if (end == first + 1 && is_path(tokens[first])) reference.kind = TableName::Kind::Path;
  if (is_call) reference.kind = TableName::Kind::Call;
  first = is_call ? call_end(tokens, end) : end;
  reference.end = tokens[first - 1].end;
  return reference;
}

/// Whether a table function's arguments read other tables, so that it cannot be a table of its own.
bool depends_on_rows(const Json& expr) {
  if (!expr.is_structured()) return false;
  const std::string_view type = expr.is_object() ? text_of(expr, "class") : "";
  if (type == "SUBQUERY" || type == "COLUMN_REF") return true;
  // `name = value` is an option.
  if (type == "COMPARISON" && text_of(expr.at("left"), "class") == "COLUMN_REF")
    return depends_on_rows(expr.at("right"));
  return std::ranges::any_of(expr, depends_on_rows);
}

class Finder {
 public:
  explicit Finder(const QueryText& text) : text_(text) {}

  void visit(const Json& json, std::set<std::string> ctes) {
    if (json.is_object()) {
      if (text_of(json, "type") == "RECURSIVE_CTE_NODE") ctes.insert(to_lower(text_of(json, "cte_name")));
      if (json.contains("cte_map")) {
        for (const auto& cte : json["cte_map"].at("map")) {
          visit(cte.at("value"), ctes);
          ctes.insert(to_lower(text_of(cte, "key")));
        }
      }
      add(json, ctes);
    }
    for (auto child = json.begin(); child != json.end(); ++child) {
      if (child->is_structured() && !child->empty() && !(json.is_object() && child.key() == "cte_map"))
        visit(*child, ctes);
    }
  }

  std::map<size_t, TableReference> references;

 private:
  void add(const Json& node, const std::set<std::string>& ctes) {
    const std::string_view type = text_of(node, "type");
    const bool is_call = type == "TABLE_FUNCTION";
    if (type != "BASE_TABLE" && !is_call) return;
    auto token = text_.token_at((is_call ? node.at("function") : node).at("query_location").get<size_t>());
    if (!token) return;
    TableReference reference = read_reference(text_.tokens(), *token, is_call);
    if (is_call && !is_table_of_its_own(node, reference)) return;
    const bool is_recurring = reference.parts.size() == 2 && to_lower(reference.parts[0]) == "recurring";
    const bool may_be_cte = !is_call && !reference.is_parameter && (reference.parts.size() == 1 || is_recurring);
    if (may_be_cte && ctes.contains(to_lower(reference.parts.back()))) return;
    reference.has_alias = !text_of(node, "alias").empty();
    references.emplace(reference.start, std::move(reference));
  }

  /// A call that is not stays in the text, where DuckDB would read files without our checks.
  bool is_table_of_its_own(const Json& node, const TableReference& call) const {
    if (text_of(node, "with_ordinality") != "WITH_ORDINALITY") {
      return call.reads_files() || !depends_on_rows(node.at("function"));
    }
    const std::string function = to_lower(call.parts.back());
    if (!function.starts_with("read_csv") && function != "read_xlsx") return false;
    throw text_.error_at(call.start, function + " does not take WITH ORDINALITY. Select row_number() OVER () instead.");
  }

  const QueryText& text_;
};

/// Whether `qualifier` is the reference's own name or its table's, with any parts but the last left out.
bool qualifies(const std::vector<std::string>& qualifier, const TableReference& reference) {
  const auto within = [&](const std::vector<std::string>& parts) {
    auto next = parts.begin();
    for (const auto& part : qualifier) {
      next = std::find_if(next, parts.end(), [&](const std::string& name) { return equals_ignoring_case(name, part); });
      if (next++ == parts.end()) return false;
    }
    return next == parts.end();
  };
  return within(reference.parts) || within(split(reference.table->name, '.'));
}

}  // namespace

bool TableReference::reads_files() const {
  return kind == TableName::Kind::Call && to_lower(parts.back()).starts_with("read_");
}

std::string TableReference::own_name() const {
  if (kind != TableName::Kind::Path) return parts.back();
  const std::string file = std::filesystem::path(parts[0]).filename().string();
  const std::string stem = file.substr(0, file.find('.'));
  return stem.empty() ? parts[0] : stem;
}

std::vector<TableReference> find_references(const Json& statement, const QueryText& text) {
  Finder finder(text);
  finder.visit(statement, {});
  std::vector<TableReference> references;
  for (auto& [start, reference] : finder.references) references.push_back(std::move(reference));
  return references;
}

std::vector<TableReference> guess_references(const QueryText& text) {
  static const std::set<std::string> after_table = {
      "on",     "using",     "where",  "group", "having", "order", "limit",      "offset",     "qualify", "window",
      "join",   "inner",     "left",   "right", "full",   "cross", "natural",    "pivot",      "unpivot", "union",
      "except", "intersect", "select", "semi",  "anti",   "asof",  "positional", "tablesample"};
  const auto& tokens = text.tokens();
  std::set<std::string> ctes;
  std::vector<bool> in_from = {false};  // One for each open parenthesis.
  std::vector<TableReference> references;
  for (size_t i = 0; i + 1 < tokens.size();) {
    const Token& token = tokens[i++];
    if (token.is('(')) in_from.push_back(false);
    if (token.is(')') && in_from.size() > 1) in_from.pop_back();
    if (token.is_name() && tokens[i].is_word("as") && i + 1 < tokens.size() && tokens[i + 1].is('(')) {
      ctes.insert(to_lower(token.text));
    }
    if (token.is_word("from")) in_from.back() = true;
    for (const char* clause : {"select", "where", "group", "order"})
      in_from.back() = in_from.back() && !token.is_word(clause);
    const bool before_table = token.is_word("from") || token.is_word("join") || token.is_word("pivot") ||
                              token.is_word("unpivot") || (token.is(',') && in_from.back());
    const bool is_name = tokens[i].is_name() && !ctes.contains(to_lower(tokens[i].text));
    // A value may follow FROM too, as in `extract(year FROM $day)`.
    const bool is_path_parameter = tokens[i].kind == Token::Kind::Parameter && (i < 3 || !tokens[i - 3].is('(')) &&
                                   (i < 2 || !tokens[i - 2].is_word("distinct"));
    if (!before_table || !(is_name || is_path_parameter)) continue;
    size_t next = name_end(tokens, i);
    const bool is_call = next < tokens.size() && tokens[next].is('(');
    TableReference reference = read_reference(tokens, next = i, is_call);
    // Other calls stay in the text, where DuckDB runs them itself.
    if (is_call && !reference.reads_files()) continue;
    i = next;
    reference.guessed = reference.kind == TableName::Kind::Name && reference.parts.size() == 1;
    reference.has_alias = i < tokens.size() && tokens[i].is_name() &&
                          !(tokens[i].kind == Token::Kind::Word && after_table.contains(to_lower(tokens[i].text)));
    references.push_back(std::move(reference));
  }
  return references;
}

std::optional<TableReference> whole_reference(const QueryText& text) {
  const auto& tokens = text.tokens();
  if (tokens.empty() || !tokens[0].is_name()) return std::nullopt;
  const size_t end = name_end(tokens, 0);
  size_t next = 0;
  TableReference reference = read_reference(tokens, next, end < tokens.size() && tokens[end].is('('));
  return next == tokens.size() ? std::optional(std::move(reference)) : std::nullopt;
}

void assign_aliases(std::vector<TableReference>& references, QueryText& text) {
  const auto& tokens = text.tokens();
  const auto is_free_name = [&](const Token& token) {
    const auto covers = [&](const TableReference& r) { return r.start <= token.start && token.start < r.end; };
    return token.is_name() && std::ranges::none_of(references, covers);
  };
  // Two sources' tables of one name are told apart by their whole names.
  const auto has_twin = [&](const TableReference& reference) {
    return std::ranges::any_of(references, [&](const TableReference& other) {
      return !other.has_alias && equals_ignoring_case(other.own_name(), reference.own_name()) &&
             other.table->name != reference.table->name;
    });
  };
  for (auto& reference : references) {
    if (reference.has_alias) continue;
    reference.alias = reference.own_name();
    const auto mentions_it = [&](const Token& token) {
      return equals_ignoring_case(token.text, reference.alias) && is_free_name(token);
    };
    if (reference.kind == TableName::Kind::Name && has_twin(reference) && std::ranges::none_of(tokens, mentions_it)) {
      reference.alias = reference.table->name;
    }
  }
  for (size_t first = 0; first < tokens.size();) {
    const size_t start = first;
    if (!is_free_name(tokens[first])) {
      ++first;
      continue;
    }
    const std::vector<std::string> parts = read_reference(tokens, first, false).parts;
    for (size_t length = std::min<size_t>(parts.size() - 1, 3); length >= 2; --length) {
      const std::vector<std::string> qualifier(parts.begin(), parts.begin() + static_cast<ptrdiff_t>(length));
      const auto named = std::ranges::find_if(references, [&](const TableReference& reference) {
        return !reference.has_alias && qualifies(qualifier, reference);
      });
      if (named == references.end()) continue;
      for (auto& other : references) {
        if (!other.has_alias && other.table->name == named->table->name && has_twin(other))
          other.alias = named->table->name;
      }
      text.replace(tokens[start].start, tokens[start + 2 * (length - 1)].end, quote_name(named->alias));
      break;
    }
  }
}

}  // namespace dalang
