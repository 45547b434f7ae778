yoke_add_program(probes test_probes.c)
yoke_add_test(server_probes.cpu cpu test_probes cpu)
yoke_add_test(server_probes.gpu gpu test_probes 0)

yoke_add_program(limits test_limits.c)
yoke_add_test(server_limits cpu test_limits)

# tests/cli/test_check.py finds it here too.
add_library(mock_nvml SHARED mock_nvml.c)
set_target_properties(mock_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)
yoke_set_flags(mock_nvml)
yoke_add_program(monitor test_monitor.c)
add_dependencies(test_monitor mock_nvml)
yoke_add_test(server_monitor cpu
  ${CMAKE_COMMAND} -E env --modify LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:mock_nvml>
  $<TARGET_FILE:test_monitor>)

if(YOKE_HAS_HWLOC)
  yoke_add_program(placement test_placement.c)
  yoke_add_test(server_placement cpu test_placement)
endif()
