#include "context/wayang/calcite_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "context/setting_values.h"
#include "context/wayang/java_text.h"
#include "dalang/text.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;
using enum ModelNode::Kind;

/// The class that a factory is, without its package, inner class or field.
std::string class_of(const std::string& factory) {
  const std::string outer = factory.substr(0, factory.find_first_of("$#"));
  return outer.substr(outer.rfind('.') + 1);
}

const ModelNode& operand_of(const ModelNode& node) {
  static const ModelNode none{.kind = Object};
  const ModelNode* operand = node.find("operand", Object);
  return operand != nullptr ? *operand : none;
}

[[noreturn]] void unsupported(const ModelNode& node, const std::string& what, std::string_view advice) {
  node.reject(fmt::format("{} is not supported. {}", what, advice));
}

std::string local_path(const ModelNode& node, const std::string& text) {
  std::string path = without_file_scheme(text);
  if (path.find("://") != std::string::npos) node.reject("files must be local, and this is a URL");
  return path;
}

class FileSchemaReader {
 public:
  FileSchemaReader(const ModelNode& schema, const fs::path& base) : schema_(schema), base_(base) {}

  std::map<std::string, std::string> settings() {
    const ModelNode& operand = operand_of(schema_);
    const fs::path folder = base_ / local_path(operand, operand.text_at("directory"));
    set_delimiter(operand, "delimiter");
    for (const auto& table : operand.list_at("tables")) add_table(table, table.required_text("url"));
    for (const auto& table : schema_.list_at("tables")) add_custom_table(table);
    if (separators_.size() > 1) {
      schema_.reject("the tables of a schema must have one delimiter. Give each delimiter a schema of its own.");
    }
    // Without the dot, a folder could pass for another kind of target, or for the home folder.
    const bool looks_special = folder.string().find_first_of(":~") != std::string::npos;
    return {{"target", (folder.empty() || looks_special ? "." / folder : folder).string()},
            {"csv_style", "calcite"},
            {"csv_delimiter", separators_.empty() ? "" : *separators_.begin()},
            {"tables", join(tables_, ",")}};
  }

 private:
  void set_delimiter(const ModelNode& operand, std::string_view key) {
    const std::string delimiter = operand.text_at(key);
    if (delimiter.size() > 1) operand.reject(fmt::format("\"{}\" must be one ASCII character", key));
    if (!delimiter.empty()) separators_.insert(delimiter);
  }

  void add_table(const ModelNode& table, const std::string& location) {
    const std::string name = table.required_text("name");
    const std::string path = local_path(table, location);
    if (table.find("selector", Text) != nullptr || !table.list_at("fields").empty()) {
      unsupported(table, "a table with a selector or fields", "Tables are whole CSV, JSON, Parquet or Arrow files.");
    }
    if (name.find_first_of(",=") != std::string::npos || path.find(',') != std::string::npos) {
      table.reject("a table's name cannot have , or = in it, nor its path a comma");
    }
    tables_.push_back(name + "=" + path);
  }

  void add_custom_table(const ModelNode& table) {
    const std::string name = quoted_if_safe(table.required_text("name"));
    if (table.text_at("type") == "view") {
      unsupported(table, "the view " + name, "Make it with CREATE VIEW before the query.");
    }
    if (const std::string factory = table.required_text("factory"); class_of(factory) != "CsvTableFactory") {
      unsupported(table, fmt::format("the factory {} of table {}", quoted_if_safe(factory), name),
                  "Only CsvTableFactory is.");
    }
    const ModelNode* operand = table.find("operand", Object);
    if (operand == nullptr) table.reject("this object needs \"operand\"");
    set_delimiter(*operand, "separator");
    // Such a file is relative to the model, and not to the schema's directory.
    add_table(table, fs::absolute(base_ / local_path(table, operand->required_text("file"))).string());
  }

  const ModelNode& schema_;
  const fs::path& base_;
  std::set<std::string> separators_;
  std::vector<std::string> tables_;
};

JdbcConnection jdbc_connection(const ModelNode& schema, const ModelNode& keys) {
  if (!schema.list_at("tables").empty()) {
    unsupported(schema, "a JDBC schema with \"tables\" of its own", "Make views with CREATE VIEW before the query.");
  }
  const ModelNode* url = keys.find("jdbcUrl", Text);
  if (url == nullptr) schema.reject("a JDBC schema needs \"jdbcUrl\"");
  return {url->text, keys.text_at("jdbcUser"), keys.text_at("jdbcPassword"), keys.text_at("jdbcSchema"), url->place};
}

/// A query could get a built-in function or type of the same name, and another answer.
void refuse_definitions(const ModelNode& node) {
  for (const char* key : {"functions", "types"}) {
    if (node.list_at(key).empty()) continue;
    unsupported(node.list_at(key)[0], fmt::format("a model with \"{}\"", key), "Remove them from the model.");
  }
}

ModelSchema read_schema(const ModelNode& node, const fs::path& base) {
  ModelSchema schema{node.required_text("name"), node.place};
  refuse_definitions(node);
  const std::string type = node.text_at("type");
  const std::string factory = type == "custom" ? node.required_text("factory") : node.text_at("factory");
  const std::string kind = class_of(factory);
  if (type == "jdbc") {
    schema.jdbc = jdbc_connection(node, node);
  } else if (kind == "JdbcSchema") {
    schema.jdbc = jdbc_connection(node, operand_of(node));
  } else if (kind == "FileSchemaFactory" || kind == "CsvSchemaFactory" ||
             (factory.empty() && (type.empty() || type == "map") && !node.list_at("tables").empty())) {
    schema.settings = FileSchemaReader(node, base).settings();
  } else {
    const std::string what =
        factory.empty() ? "type " + quoted_if_safe(type.empty() ? "map" : type) : "factory " + quoted_if_safe(factory);
    unsupported(
        node, fmt::format("the {} of schema {}", what, quoted_if_safe(schema.name)),
        "A schema has the type jdbc, or the factory FileSchemaFactory, CsvSchemaFactory or JdbcSchema$Factory.");
  }
  return schema;
}

}  // namespace

CalciteModel read_calcite_model(const ModelNode& root, const fs::path& base) {
  const ModelNode* wrapped = root.find("calcite", Object);
  const ModelNode& top = wrapped != nullptr ? *wrapped : root;
  if (top.find("schemas", List) == nullptr) top.reject("a Calcite model needs \"schemas\"");
  refuse_definitions(top);

  CalciteModel model;
  std::set<std::string> names;
  for (const auto& node : top.list_at("schemas")) {
    const ModelSchema& schema = model.schemas.emplace_back(read_schema(node, base));
    if (!names.insert(to_lower(schema.name)).second) {
      node.reject(fmt::format("two schemas are called {}, and names ignore case", quoted_if_safe(schema.name)));
    }
  }
  if (const ModelNode* name = top.find("defaultSchema", Text)) {
    model.default_schema = name->text;
    model.default_schema_place = name->place;
  }
  return model;
}

}  // namespace dalang
