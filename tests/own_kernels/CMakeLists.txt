foreach(name IN ITEMS exchange for_each reduce)
  yoke_add_program(${name} test_${name}.c)
  target_sources(test_${name} PRIVATE slabs.c)
  yoke_add_test(${name}.cpu cpu test_${name} cpu)
  yoke_add_test(${name}.gpu gpu test_${name} 0)
endforeach()
yoke_add_test(for_each_few_threads.cpu cpu
  ${CMAKE_COMMAND} -E env OMP_THREAD_LIMIT=2 $<TARGET_FILE:test_for_each> cpu)

if(YOKE_HAS_CUDA)
  # On the shared library, as users' programs are, and so with a CUDA runtime apart from yoke's.
  add_executable(test_lambdas test_lambdas.cu plain_callback.c ../harness.c
    ${PROJECT_SOURCE_DIR}/src/base/error.c ${PROJECT_SOURCE_DIR}/src/base/host.c)
  target_include_directories(test_lambdas PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(test_lambdas PRIVATE yoke::yoke OpenMP::OpenMP_C)
  yoke_set_flags(test_lambdas)
  yoke_add_test(lambdas.cpu cpu test_lambdas cpu anywhere)
  yoke_add_test(lambdas.gpu gpu test_lambdas 0)
  yoke_add_test(lambdas_few_threads.gpu gpu
    ${CMAKE_COMMAND} -E env OMP_THREAD_LIMIT=2 $<TARGET_FILE:test_lambdas> 0)

  yoke_add_program(large_sums test_large_sums.c)
  yoke_add_test(large_sums.gpu gpu test_large_sums 0)
  set_tests_properties(large_sums.gpu PROPERTIES RESOURCE_LOCK gpu_memory)

  add_executable(bench_own_kernels ${PROJECT_SOURCE_DIR}/bench/bench_own_kernels.cu)
  target_link_libraries(bench_own_kernels PRIVATE yoke::yoke)
  set_target_properties(bench_own_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  yoke_set_flags(bench_own_kernels)
endif()
