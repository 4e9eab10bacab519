# What is installed: the command, the library with its headers, and the package for find_package(dalang).

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/dalang)

# A linker with a sysroot, such as conda's, does not find the library's own dependencies through its run path.
foreach(dependency DUCKDB_LIBRARY PostgreSQL_LIBRARY SQLite3_LIBRARY)
  cmake_path(GET ${dependency} PARENT_PATH folder)
  target_link_options(dalang INTERFACE "LINKER:-rpath-link=${folder}")
endforeach()
target_link_options(dalang INTERFACE "$<INSTALL_INTERFACE:LINKER:--allow-shlib-undefined>")

install(TARGETS dalang EXPORT dalangTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS dalang_arrow dalang_cli LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/dalang TYPE INCLUDE)
install(EXPORT dalangTargets NAMESPACE dalang:: DESTINATION ${package_directory})

include(CMakePackageConfigHelpers)
configure_file(cmake/dalangConfig.cmake.in package/dalangConfig.cmake @ONLY)
# Before 1.0, a minor release may change the API.
write_basic_package_version_file(package/dalangConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/dalangConfig.cmake ${PROJECT_BINARY_DIR}/package/dalangConfigVersion.cmake
              cmake/FindBoostPfr.cmake
        DESTINATION ${package_directory})
