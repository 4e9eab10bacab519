cmake_minimum_required(VERSION 3.25)
project(dalang VERSION 0.1.0 LANGUAGES CXX)

option(DALANG_TESTS "Build the C++ tests" ON)
option(DALANG_PCH "Precompile third-party headers" ON)
set(DALANG_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(CLI11 REQUIRED)
find_package(TBB REQUIRED)
find_path(BOOST_PFR_INCLUDE_DIR boost/pfr.hpp REQUIRED)
find_package(PostgreSQL 17 REQUIRED)
find_package(SQLite3 REQUIRED)
find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_library(ARROW_LIBRARY arrow REQUIRED)
find_path(ARROW_INCLUDE_DIR arrow/record_batch.h REQUIRED)

# The core. Its objects are a target of their own so that the tests can reach hidden symbols.
dalang_sources(core_sources src/support src/plan src/platform src/embedded src/sql src/sqlgen src/optimizer
               src/executor src/output src/program src/dataflow src/context)
add_library(dalang_core OBJECT ${core_sources})
target_include_directories(dalang_core PUBLIC include PRIVATE src)
target_link_libraries(dalang_core PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS}
                      PRIVATE ${DUCKDB_LIBRARY} nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
dalang_precompile(dalang_core)
set_source_files_properties(src/context/version.cpp PROPERTIES COMPILE_DEFINITIONS DALANG_VERSION="${PROJECT_VERSION}")

# The built-in platforms see the plugin API in include/ and nothing of src/.
dalang_sources(platform_sources platforms)
add_library(dalang_platforms OBJECT ${platform_sources})
target_include_directories(dalang_platforms PRIVATE include)
target_link_libraries(dalang_platforms PRIVATE fmt::fmt PostgreSQL::PostgreSQL SQLite::SQLite3 TBB::tbb)
dalang_precompile(dalang_platforms)

add_library(dalang SHARED)
target_link_libraries(dalang PRIVATE dalang_core dalang_platforms PUBLIC fmt::fmt)
target_include_directories(dalang INTERFACE include)

# libarrow is slow to load, so all that needs it is in a module that the core loads on first use.
dalang_sources(arrow_sources src/arrow)
add_library(dalang_arrow MODULE ${arrow_sources})
target_include_directories(dalang_arrow SYSTEM PRIVATE ${ARROW_INCLUDE_DIR})
target_link_libraries(dalang_arrow PRIVATE dalang ${ARROW_LIBRARY})

dalang_sources(cli_sources apps/cli)
add_executable(dalang_cli ${cli_sources})
target_link_libraries(dalang_cli PRIVATE dalang CLI11::CLI11 Threads::Threads)
set_target_properties(dalang_cli PROPERTIES OUTPUT_NAME dalang)
add_dependencies(dalang_cli dalang_arrow)

install(TARGETS dalang dalang_arrow dalang_cli LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/dalang TYPE INCLUDE)

if(DALANG_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  dalang_sources(test_sources tests/unit)
  add_executable(dalang_tests ${test_sources})
  target_include_directories(dalang_tests PRIVATE src)
  target_compile_definitions(dalang_tests PRIVATE GOLDEN_DIRECTORY="${PROJECT_SOURCE_DIR}/tests/golden")
  target_compile_options(dalang_tests PRIVATE -O0)
  target_link_libraries(dalang_tests PRIVATE dalang_core dalang_platforms GTest::gtest_main)
  set_target_properties(dalang_tests PROPERTIES ENABLE_EXPORTS ON)
  dalang_precompile(dalang_tests <gtest/gtest.h>)
  add_dependencies(dalang_tests dalang_arrow)
  include(GoogleTest)
  gtest_discover_tests(dalang_tests DISCOVERY_MODE PRE_TEST)
endif()
