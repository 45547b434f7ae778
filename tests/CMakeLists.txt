# Files and folders are found by their names, so a new test needs no line here (see docs/testing.md).
add_library(yoke_harness OBJECT harness.c workloads.c)
target_include_directories(yoke_harness PUBLIC .)
target_link_libraries(yoke_harness PUBLIC yoke_objects)
yoke_set_flags(yoke_harness)

include(Register.cmake)
yoke_add_folder("")

set_tests_properties(large.gpu PROPERTIES RESOURCE_LOCK gpu_memory COST 50)
yoke_add_test(few_threads.cpu cpu ${CMAKE_COMMAND} -E env OMP_THREAD_LIMIT=2 $<TARGET_FILE:test_team> cpu)
yoke_add_test(few_threads.gpu gpu ${CMAKE_COMMAND} -E env OMP_THREAD_LIMIT=2 $<TARGET_FILE:test_team> 0)

if(YOKE_HAS_CUDA)
  yoke_add_program(launch test_launch.cu)
  yoke_add_test(launch.gpu gpu test_launch 0)
  yoke_add_program(fused_source test_fused_source.cu)
  yoke_add_test(fused_source cpu test_fused_source)
endif()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
