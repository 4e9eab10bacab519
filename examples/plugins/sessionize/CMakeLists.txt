cmake_minimum_required(VERSION 3.25)
project(sessionize LANGUAGES CXX)

find_package(dalang 0.1 REQUIRED)
add_library(sessionize MODULE sessionize.cpp)
target_link_libraries(sessionize PRIVATE dalang::dalang)
