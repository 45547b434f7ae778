yoke_add_room(EXCEPT lambdas large_sums launch)
yoke_add_contexts_test(array_exchange 1 survive)

yoke_add_test(array_for_each_few_threads.cpu cpu
  ${CMAKE_COMMAND} -E env OMP_THREAD_LIMIT=2 $<TARGET_FILE:test_array_for_each> cpu)
yoke_add_test(array_schedule_in_turn.gpu gpu
  ${CMAKE_COMMAND} -E env OMP_THREAD_LIMIT=2 CUDA_LAUNCH_BLOCKING=1 CUDA_DEVICE_MAX_CONNECTIONS=1
  $<TARGET_FILE:test_array_schedule> 0 any_number)

yoke_add_test(array_for_each_needs_nvcc cpu
  ${CMAKE_C_COMPILER} -x c -fsyntax-only ${PROJECT_SOURCE_DIR}/include/yoke/for_each.cuh)
set_tests_properties(array_for_each_needs_nvcc PROPERTIES
  PASS_REGULAR_EXPRESSION "needs nvcc" FAIL_REGULAR_EXPRESSION "error:.*error:")

if(YOKE_HAS_CUDA)
  yoke_add_program(array_launch test_launch.cu)
  yoke_add_test(array_launch.gpu gpu test_array_launch 0)

  # On the shared library, as users' programs are, and so with a CUDA runtime apart from yoke's.
  add_executable(test_array_lambdas test_lambdas.cu plain_callback.c ../harness/harness.c
    ${PROJECT_SOURCE_DIR}/src/base/error.c ${PROJECT_SOURCE_DIR}/src/base/host.c)
  target_include_directories(test_array_lambdas PRIVATE ../harness ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(test_array_lambdas PRIVATE yoke::yoke OpenMP::OpenMP_C)
  yoke_set_flags(test_array_lambdas)
  yoke_add_test(array_lambdas.cpu cpu test_array_lambdas cpu anywhere)
  yoke_add_test(array_lambdas.gpu gpu test_array_lambdas 0)
  yoke_add_test(array_lambdas_few_threads.gpu gpu
    ${CMAKE_COMMAND} -E env OMP_THREAD_LIMIT=2 $<TARGET_FILE:test_array_lambdas> 0)

  yoke_add_program(array_large_sums test_large_sums.c)
  yoke_add_test(array_large_sums.gpu gpu test_array_large_sums 0)
  set_tests_properties(array_large_sums.gpu PROPERTIES RESOURCE_LOCK gpu_memory)

  add_executable(bench_own_kernels ${PROJECT_SOURCE_DIR}/bench/bench_own_kernels.cu)
  target_link_libraries(bench_own_kernels PRIVATE yoke::yoke)
  set_target_properties(bench_own_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  yoke_set_flags(bench_own_kernels)
endif()
