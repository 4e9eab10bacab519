list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})

# Public headers need these, so dalangConfig.cmake.in finds them too.
find_package(BoostPfr REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(CLI11 REQUIRED)
find_package(TBB REQUIRED)
find_package(PostgreSQL 17 REQUIRED)
find_package(SQLite3 REQUIRED)
find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_library(ARROW_LIBRARY arrow REQUIRED)
find_path(ARROW_INCLUDE_DIR arrow/record_batch.h REQUIRED)
