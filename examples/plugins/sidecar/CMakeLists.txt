cmake_minimum_required(VERSION 3.25)
project(sidecar LANGUAGES CXX)

find_package(dalang 0.1 REQUIRED)
add_library(sidecar MODULE plugin.cpp)
target_link_libraries(sidecar PRIVATE dalang::dalang)
