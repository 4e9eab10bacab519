# The C++ tests. They are not optimized, since compiling them takes longer than running them.

enable_testing()
find_package(GTest REQUIRED)
include(GoogleTest)

# Adds a GoogleTest executable of the sources in a folder.
function(dalang_test_executable target folder)
  dalang_sources(sources ${folder})
  add_executable(${target} ${sources} tests/support/no_home.cpp)
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE GTest::gtest_main)
  add_dependencies(${target} dalang_arrow)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST)
endfunction()

# These link the library's objects, and so reach its hidden symbols.
dalang_test_executable(dalang_tests tests/unit)
target_include_directories(dalang_tests PRIVATE src)
target_compile_definitions(dalang_tests PRIVATE GOLDEN_DIRECTORY="${PROJECT_SOURCE_DIR}/tests/golden")
target_link_libraries(dalang_tests PRIVATE dalang_core dalang_platforms)
set_target_properties(dalang_tests PROPERTIES ENABLE_EXPORTS ON)
dalang_precompile(dalang_tests <gtest/gtest.h>)

# These see what a user's program sees. They fill databases through the databases' own clients.
dalang_test_executable(dalang_api_tests tests/api)
target_link_libraries(dalang_api_tests PRIVATE dalang::dalang nlohmann_json::nlohmann_json PostgreSQL::PostgreSQL
                      SQLite::SQLite3)
dalang_precompile(dalang_api_tests <dalang/dalang.h> <gtest/gtest.h>)

# The Python suites that have many queries send them to this program.
add_executable(dalang_runner tests/runner/main.cpp)
target_link_libraries(dalang_runner PRIVATE dalang::dalang nlohmann_json::nlohmann_json)
add_dependencies(dalang_runner dalang_arrow)

# Each of these is a user's program that the tests start as a worker.
file(GLOB worker_sources CONFIGURE_DEPENDS tests/workers/*.cpp)
foreach(source IN LISTS worker_sources)
  cmake_path(GET source STEM name)
  add_executable(test_${name} ${source})
  target_compile_options(test_${name} PRIVATE -O0)
  target_link_libraries(test_${name} PRIVATE dalang::dalang)
  add_dependencies(test_${name} dalang_arrow)
endforeach()
