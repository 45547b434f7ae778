cmake_minimum_required(VERSION 3.25)
project(yoke VERSION 0.1.0 LANGUAGES C)

option(YOKE_CUDA "Build the CUDA back end if nvcc is found" ON)
option(YOKE_TESTS "Build the tests, the benchmarks and the demo" ${PROJECT_IS_TOP_LEVEL})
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

# The tests link these objects, to reach past the public header.
add_library(yoke_objects OBJECT
  src/check/checker.c src/check/deferral.c src/check/ledger.c src/check/settings.c
  src/core/abi.c src/core/device.c src/core/edge_list.c src/core/error.c src/core/host.c src/core/sort.c
  src/core/step.c
  src/cpu/backend.c src/cpu/bfs.c src/cpu/fill.c src/cpu/graph_build.c src/cpu/stencil.c
  src/tasks/array.c src/tasks/array_file.c src/tasks/bfs.c src/tasks/bfs_batch.c src/tasks/bfs_output.c
  src/tasks/edges.c src/tasks/fill.c
  src/tasks/graph.c src/tasks/graph_build.c src/tasks/stencil.c src/tasks/stencil_passes.c
  src/tasks/stencil_weights.c src/tasks/snapshots.c src/tasks/array_picture.c
  src/team/device_list.c src/team/exchange.c src/team/lifetime.c src/team/peers.c src/team/ring.c
  src/team/team.c
  src/verify/bfs.c src/verify/fill.c src/verify/stencil.c)
target_include_directories(yoke_objects PUBLIC include src)
target_compile_definitions(yoke_objects PRIVATE YOKE_VERSION_STRING="${PROJECT_VERSION}")
target_link_libraries(yoke_objects PUBLIC OpenMP::OpenMP_C Threads::Threads m)
set_target_properties(yoke_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
yoke_set_flags(yoke_objects)
add_subdirectory(src/io)

if(YOKE_HAS_CUDA)
  yoke_embed_text(stencil_fused_source
    kernels/fused/launch.cuh kernels/fused/patch.cuh kernels/fused/taps.cuh kernels/fused/single.cuh
    kernels/fused/several.cuh)
  target_sources(yoke_objects PRIVATE
    kernels/backend.cu kernels/bfs.cu kernels/driver.cu kernels/fill.cu kernels/graph_build.cu
    kernels/nvrtc.cu kernels/stencil.cu kernels/stencil_tiling.cu)
  target_include_directories(yoke_objects PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_compile_definitions(yoke_objects PRIVATE
    YOKE_CUDA_ARCHITECTURES="${YOKE_CUDA_ARCHITECTURES}" YOKE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  target_link_libraries(yoke_objects PUBLIC ${CMAKE_DL_LIBS})
else()
  target_sources(yoke_objects PRIVATE src/core/no_cuda.c)
endif()

add_library(yoke SHARED)
add_library(yoke::yoke ALIAS yoke)
target_link_libraries(yoke PRIVATE yoke_objects)
target_include_directories(yoke PUBLIC include)
target_link_options(yoke PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(yoke PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
yoke_set_flags(yoke)

add_executable(yoke_cli
  src/cli/arrays.c src/cli/bench.c src/cli/bfs.c src/cli/bfs_report.c
  src/cli/fill.c src/cli/json.c src/cli/main.c src/cli/options.c
  src/cli/progress.c src/cli/sources.c src/cli/stencil.c src/cli/task.c)
target_link_libraries(yoke_cli PRIVATE yoke Threads::Threads m)
target_compile_definitions(yoke_cli PRIVATE $<$<BOOL:${PNG_FOUND}>:YOKE_HAS_PNG>)
set_target_properties(yoke_cli PROPERTIES OUTPUT_NAME yoke BUILD_RPATH_USE_ORIGIN ON)
yoke_set_flags(yoke_cli)

if(YOKE_TESTS)
  find_package(Python3 3.8 QUIET COMPONENTS Interpreter)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()

include(cmake/Summary.cmake)
