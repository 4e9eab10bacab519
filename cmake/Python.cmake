# The module dalang._core, and what a wheel holds besides its Python sources.

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

dalang_sources(python_sources python/native)
nanobind_add_module(dalang_python STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN dalang ${python_sources})
target_link_libraries(dalang_python PRIVATE dalang::dalang nlohmann_json::nlohmann_json)
set_target_properties(dalang_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/built)
# The first is for a wheel, and the second for the build folder.
set_property(TARGET dalang_python PROPERTY INSTALL_RPATH "$ORIGIN/_bundle/lib" "$ORIGIN/../../lib")
add_dependencies(dalang_python dalang_arrow)
dalang_precompile(dalang_python <nanobind/nanobind.h>)

# A module of its own, since a worker does not load dalang.
dalang_sources(speedups_sources python/speedups)
Python_add_library(dalang_speedups MODULE USE_SABI 3.12 WITH_SOABI ${speedups_sources})
set_target_properties(dalang_speedups PROPERTIES OUTPUT_NAME _dalang_speedups
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
target_link_options(dalang_speedups PRIVATE LINKER:--as-needed)
add_dependencies(dalang_python dalang_speedups)

configure_file(cmake/dalang.py.in python/dalang.py @ONLY)
configure_file(cmake/command.sh.in package/dalang @ONLY FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

# Installed only when asked for by name, so that the archive has none of it.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS dalang_python LIBRARY DESTINATION dalang ${in_wheel})
install(TARGETS dalang_speedups LIBRARY DESTINATION . ${in_wheel})
install(FILES $<TARGET_FILE:dalang> $<TARGET_FILE:dalang_arrow> DESTINATION dalang/_bundle/lib ${in_wheel})
install(PROGRAMS $<TARGET_FILE:dalang_cli> DESTINATION dalang/_bundle/bin ${in_wheel})
if(NOT SKBUILD)
  set(SKBUILD_SCRIPTS_DIR scripts)
endif()
install(PROGRAMS ${PROJECT_BINARY_DIR}/package/dalang DESTINATION ${SKBUILD_SCRIPTS_DIR} ${in_wheel})
