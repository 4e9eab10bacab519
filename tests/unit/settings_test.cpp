#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "context/schema.h"
#include "context/setting_values.h"

namespace dalang {
namespace {

using namespace std::chrono_literals;

const std::vector<Plugin>& plugins() {
  static const std::vector<Plugin> all = {
      {.name = "fake", .sources = {{"db", {"db://"}, database_settings()}, {"files"}}, .engines = {{"duckdb"}}}};
  return all;
}

Configuration configure(const Settings& settings, const Settings& job = {}) {
  return SettingsSchema(plugins(), settings).configure({&job});
}

Settings from_toml(const std::string& text) {
  const std::string path = testing::TempDir() + "settings-" + std::to_string(::getpid()) + ".toml";
  std::ofstream(path) << text;
  const auto remove = [](const std::string* file) { std::filesystem::remove(*file); };
  const std::unique_ptr<const std::string, decltype(remove)> guard(&path);
  return Settings().read_file(path);
}

/// Checks that the settings are refused with a message that has `fragment` and no password.
void expect_refusal(const std::function<Settings()>& make, const std::string& fragment) {
  try {
    configure(make());
    ADD_FAILURE() << "accepted, instead of: " << fragment;
  } catch (const UsageError& error) {
    const std::string message = error.what();
    EXPECT_NE(message.find(fragment), std::string::npos) << message;
    EXPECT_EQ(message.find("sesame"), std::string::npos) << message;
  }
}

TEST(Settings, SizesAndDurationsHaveUnits) {
  EXPECT_EQ(parse_bytes("512MB"), 512'000'000);
  EXPECT_EQ(parse_bytes("1.5 GiB"), int64_t{3} << 29);
  EXPECT_EQ(parse_milliseconds("0.2s"), 200);
  EXPECT_EQ(parse_milliseconds("0.1ms"), 1);
  EXPECT_EQ(parse_milliseconds("0"), 0);
  for (const char* bad : {"", "-1MB", "nan", "inf", "1e3", "5 parsecs", "99999999999TB"})
    EXPECT_FALSE(parse_bytes(bad));
  EXPECT_FALSE(parse_milliseconds("30"));
}

TEST(Settings, LaterLayersWin) {
  ::setenv("DALANG_SOURCES_MY_DB_LOCK_TIMEOUT", "2s", 1);
  ::setenv("DALANG_SOURCES_PG_TARGET", "db://b", 1);
  ::setenv("SETTINGS_TEST_HOST", "a", 1);
  const Settings settings = from_toml(R"(threads = 3
      platforms = ["db", "duckdb"]
      [sources.My-DB]
      target = "db://${SETTINGS_TEST_HOST}/$${x}"
      lock_timeout = "1s")")
                                .read_environment()
                                .set("threads", "5");
  ::unsetenv("DALANG_SOURCES_MY_DB_LOCK_TIMEOUT");
  ::unsetenv("DALANG_SOURCES_PG_TARGET");

  const Configuration job = configure(settings, Settings().set("sources.PG.temp_tables", "off"));
  EXPECT_EQ(job.count("threads"), 5);
  EXPECT_EQ(job.text("platforms"), "db,duckdb");
  EXPECT_EQ(job.source("my-db").text("target"), "db://a/${x}");
  EXPECT_EQ(job.source("my-db").duration("lock_timeout"), 2s);
  EXPECT_EQ(job.source("pg").duration("lock_timeout"), 30s);
  EXPECT_FALSE(job.source("pg").flag("temp_tables"));
}

TEST(Settings, JobCannotChangeWhatJobsShare) {
  EXPECT_THROW(configure({}, Settings().set("threads", "1")), UsageError);
}

TEST(Settings, MistakesNameTheirPlaceAndTheNearestKey) {
  expect_refusal([] { return from_toml("[memory]\nlimt = 1"); }, "line 2: unknown setting \"memory.limt\"");
  expect_refusal([] { return Settings().set("thraeds", "1"); }, "Did you mean \"threads\"?");
  expect_refusal([] { return Settings().set("threads", "0", "--set"); }, "--set: threads must be");
  expect_refusal([] { return Settings().set("sources.pg.pushdown", "all"); }, "No source \"pg\"");
  expect_refusal([] { return Settings().attach("DuckDB", "x.csv"); }, "embedded platform");
  expect_refusal([] { return from_toml("time_zone = '${SETTINGS_TEST_UNSET}'"); }, "SETTINGS_TEST_UNSET is not set");
}

TEST(Settings, MessagesHoldNoPassword) {
  expect_refusal([] { return Settings().attach("pg", "bd://u:sesame@h"); }, "unknown scheme \"bd\"");
  expect_refusal([] { return Settings().attach("pg", "host=h password=sesame"); }, "no scheme");
  expect_refusal([] { return Settings().attach("db://u:sesame@h?a", "b"); }, "NAME=TARGET");
  expect_refusal([] { return Settings().set("db://u:sesame@h?a", "b"); }, "unknown setting");
  expect_refusal([] { return Settings().set("threads", "db://u:sesame@h"); }, "threads must be");
  expect_refusal([] { return from_toml("sources.pg.target = tsesame"); }, "line 1");
}

}  // namespace
}  // namespace dalang
