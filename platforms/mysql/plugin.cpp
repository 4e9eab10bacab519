#include "plugin.h"

#include "dalang/platform/modules.h"

namespace dalang::mysql {
namespace {

std::unique_ptr<Instance> attach(const std::string& name, const std::string& target, EmbeddedDatabase& /*embedded*/) {
  using Entry = Instance* (*)(const std::string&, const std::string&);
  const auto make = reinterpret_cast<Entry>(module_entry("libdalang_mysql.so", "dalang_mysql_attach", "MySQL"));
  return std::unique_ptr<Instance>(make(name, target));
}

}  // namespace

Plugin plugin() {
  using enum SettingSpec::Kind;
  std::vector<SettingSpec> settings = database_settings();
  settings.push_back({"connect_timeout", Duration, "10s", "How long to wait for a connection; 0 is no limit"});
  settings.push_back({"column_types", Text, "", "Other types for columns: TABLE.COLUMN TYPE, ..."});
  settings.push_back({"zero_dates", Choice, "error", "What a date such as 0000-00-00 is read as", {"error", "null"}});
  return {.name = "mysql", .sources = {{"mysql", {"mysql://", "mariadb://"}, std::move(settings), attach}}};
}

}  // namespace dalang::mysql
