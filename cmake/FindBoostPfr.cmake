# Defines BoostPfr::headers. Packages with only Boost's headers lack its CMake files, so find_package(Boost) won't do.

# This header came with Boost 1.84, and gives the names of a struct's members.
find_path(BoostPfr_INCLUDE_DIR boost/pfr/core_name.hpp HINTS ${BoostPfr_HINT})
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(BoostPfr REQUIRED_VARS BoostPfr_INCLUDE_DIR
                                  REASON_FAILURE_MESSAGE "dalang needs the headers of Boost 1.84 or later.")
if(BoostPfr_FOUND AND NOT TARGET BoostPfr::headers)
  add_library(BoostPfr::headers INTERFACE IMPORTED)
  target_include_directories(BoostPfr::headers INTERFACE ${BoostPfr_INCLUDE_DIR})
endif()
