yoke_add_room(EXCEPT across_ranks commands failures launchers ranks)

# What a launcher's variables lead to needs no MPI.
if(Python3_FOUND)
  set(python ${Python3_EXECUTABLE} -B)
  set(has_mpi $<IF:$<TARGET_EXISTS:yoke_mpi>,with-mpi,without-mpi>)
  yoke_add_test(ranks_launchers cpu ${CMAKE_COMMAND} -E env YOKE_BUILD=${has_mpi} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
                ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_launchers.py $<TARGET_FILE:yoke_cli> cpu)
endif()
if(NOT TARGET yoke_mpi OR NOT MPIEXEC_EXECUTABLE)
  return()
endif()

yoke_add_program(ranks test_ranks.c)
target_sources(test_ranks PRIVATE test_failures.c world.c test_across_ranks.c many_searches.c)
target_link_libraries(test_ranks PRIVATE yoke_mpi)
foreach(ranks IN ITEMS 1 2 3 5)
  yoke_add_ranks_test(ranks_${ranks}.cpu cpu ${ranks} $<TARGET_FILE:test_ranks> cpu)
endforeach()
yoke_add_ranks_test(ranks_2.gpu gpu 2 $<TARGET_FILE:test_ranks> 0)

if(Python3_FOUND)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/test_commands.py)
  yoke_add_suite(ranks_commands ${script} ${python} ${script} $<TARGET_FILE:yoke_cli> <DEVICE> ${YOKE_DATA_DIR})
  foreach(test IN LISTS suite_tests)
    yoke_allow_launcher(${test})
  endforeach()
endif()
