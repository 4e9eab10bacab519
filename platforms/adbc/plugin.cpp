#include "plugin.h"

#include "dalang/platform/modules.h"

namespace dalang::adbc {
namespace {

std::unique_ptr<Instance> attach(const std::string& name, const std::string& target, EmbeddedDatabase& /*embedded*/) {
  using Entry = Instance* (*)(const std::string&, const std::string&);
  const auto make = reinterpret_cast<Entry>(module_entry("libdalang_adbc.so", "dalang_adbc_attach", "ADBC"));
  return std::unique_ptr<Instance>(make(name, target));
}

}  // namespace

Plugin plugin() {
  using enum SettingSpec::Kind;
  std::vector<SettingSpec> settings = database_settings();
  std::erase_if(settings, [](const SettingSpec& spec) { return spec.key != "statement_timeout"; });
  settings.push_back({"options.**", Text, "", "An option of the driver"});
  settings.push_back({"exact_types", Text, "integer", "The types that the database compares and adds as dalang does"});
  settings.push_back({"exact_operators", Text, "filter", "The operators that the database may run on those types"});
  settings.push_back({"column_types", Text, "", "Other types for columns: TABLE.COLUMN TYPE, ..."});
  settings.push_back({"name_quotes", Choice, "standard", "How the database quotes names", {"standard", "backticks"}});
  return {.name = "adbc", .sources = {{"adbc", {"adbc:"}, std::move(settings), attach}}};
}

}  // namespace dalang::adbc
