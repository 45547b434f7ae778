cmake_minimum_required(VERSION 3.25)
set(outer_version "${CMAKE_PROJECT_VERSION}")
project(yoke VERSION 0.1.0 LANGUAGES C DESCRIPTION "Run tasks across the GPUs of a server")
if(NOT PROJECT_IS_TOP_LEVEL AND outer_version STREQUAL "")
  # CMake gives our version to an enclosing project that has none.
  foreach(part IN ITEMS "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

option(YOKE_CUDA "Build the CUDA back end if nvcc is found" ON)
option(YOKE_MPI "Run across processes if MPI is found" ON)
option(YOKE_TESTS "Build the tests, the benchmarks and the demo" ${PROJECT_IS_TOP_LEVEL})
option(YOKE_INSTALL "Add the install rules and the manual page" ${PROJECT_IS_TOP_LEVEL})
option(YOKE_WERROR "Treat warnings as errors" OFF)
set(YOKE_SANITIZE "" CACHE STRING "Sanitizers for the host code, such as address,undefined or thread")
set(YOKE_DATA_DIR "" CACHE PATH "Public test files, in graphs/ and arrays/ with an expected.tsv each")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
include(cmake/Cuda.cmake)
include(cmake/Flags.cmake)

# What the library and the command each have a copy of.
file(GLOB sources CONFIGURE_DEPENDS src/base/*.c)
add_library(yoke_base OBJECT ${sources})
target_include_directories(yoke_base PUBLIC include src)
target_compile_definitions(yoke_base PRIVATE YOKE_VERSION_STRING="${PROJECT_VERSION}")
target_link_libraries(yoke_base PUBLIC OpenMP::OpenMP_C Threads::Threads m)
set_target_properties(yoke_base PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
yoke_set_flags(yoke_base)

# The tests link these objects, to reach past the public header.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c src/*.cu kernels/*.cu)
list(FILTER sources EXCLUDE REGEX "^src/(base|cli|ranks/mpi)/")
if(YOKE_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "^src/device/cuda/.*[.]c$")
else()
  list(FILTER sources EXCLUDE REGEX "[.]cu$")
endif()
add_library(yoke_objects OBJECT ${sources})
target_link_libraries(yoke_objects PUBLIC yoke_base ${CMAKE_DL_LIBS} INTERFACE $<TARGET_OBJECTS:yoke_base>)
target_compile_definitions(yoke_objects PRIVATE YOKE_VERSION_STRING="${PROJECT_VERSION}")
set_target_properties(yoke_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
yoke_set_flags(yoke_objects)
add_subdirectory(src/io)

if(YOKE_HAS_CUDA)
  yoke_embed_text(stencil_fused_source
    kernels/stencil/fused/launch.cuh kernels/stencil/fused/patch.cuh kernels/stencil/fused/taps.cuh
    kernels/stencil/fused/single.cuh kernels/stencil/fused/several.cuh)
  target_include_directories(yoke_objects PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_compile_definitions(yoke_objects PRIVATE
    YOKE_CUDA_ARCHITECTURES="${YOKE_CUDA_ARCHITECTURES}" YOKE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
endif()

add_library(yoke SHARED)
add_library(yoke::yoke ALIAS yoke)
target_link_libraries(yoke PRIVATE yoke_objects)
target_include_directories(yoke PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
yoke_limit_exports(yoke)
set_target_properties(yoke PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
yoke_set_flags(yoke)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(yoke_cli ${sources})
target_link_libraries(yoke_cli PRIVATE yoke yoke_base)
target_compile_definitions(yoke_cli PRIVATE $<$<BOOL:${PNG_FOUND}>:YOKE_HAS_PNG>)
set_target_properties(yoke_cli PROPERTIES OUTPUT_NAME yoke BUILD_RPATH_USE_ORIGIN ON)
yoke_set_flags(yoke_cli)

add_subdirectory(src/team)
add_subdirectory(src/ranks/mpi)
include(cmake/Commit.cmake)

if(TARGET yoke_mpi)
  yoke_limit_exports(yoke_mpi)
  # libyoke looks for it in its own folder, wherever an enclosing project puts that.
  if(CMAKE_LIBRARY_OUTPUT_DIRECTORY)
    set_target_properties(yoke_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  endif()
endif()

if(YOKE_INSTALL)
  include(cmake/Install.cmake)
endif()
if(YOKE_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()

if(YOKE_TESTS)
  find_package(Python3 3.8 QUIET COMPONENTS Interpreter)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
  include(cmake/Demo.cmake)
endif()

include(cmake/Summary.cmake)
