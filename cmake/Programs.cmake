# The examples and the benchmarks. Each source file in their dataflow folders is a program.

file(GLOB example_sources CONFIGURE_DEPENDS examples/dataflow/*.cpp)
foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE dalang::dalang)
  add_dependencies(example_${name} dalang_arrow)
endforeach()

file(GLOB bench_sources CONFIGURE_DEPENDS bench/dataflow/*.cpp)
foreach(source IN LISTS bench_sources)
  cmake_path(GET source STEM name)
  add_executable(dataflow_${name} EXCLUDE_FROM_ALL ${source})
  target_compile_options(dataflow_${name} PRIVATE -O2)
  target_link_libraries(dataflow_${name} PRIVATE BoostPfr::headers fmt::fmt TBB::tbb Threads::Threads)
  # The peers must not load the library, whose memory would count as theirs.
  if(name MATCHES dalang)
    target_link_libraries(dataflow_${name} PRIVATE dalang::dalang)
  endif()
endforeach()

# The tests build these outside the tree. This target gives clang-tidy and editors their compile commands.
dalang_sources(plugin_sources examples/plugins tests/plugins)
add_library(outside_plugins OBJECT EXCLUDE_FROM_ALL ${plugin_sources})
target_link_libraries(outside_plugins PRIVATE dalang::dalang)
