yoke_add_room(EXCEPT placement)

set_tests_properties(team_large.gpu PROPERTIES RESOURCE_LOCK gpu_memory COST 50)
yoke_add_test(team_few_threads.cpu cpu ${CMAKE_COMMAND} -E env OMP_THREAD_LIMIT=2 $<TARGET_FILE:test_team> cpu)
yoke_add_test(team_few_threads.gpu gpu ${CMAKE_COMMAND} -E env OMP_THREAD_LIMIT=2 $<TARGET_FILE:test_team> 0)
yoke_add_contexts_test(team 1)

if(YOKE_HAS_HWLOC)
  yoke_add_program(team_placement test_placement.c)
  yoke_add_test(team_placement cpu test_team_placement)
endif()
