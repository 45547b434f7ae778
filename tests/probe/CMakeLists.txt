yoke_add_room(EXCEPT monitor)

# tests/cli/test_check.py finds it here too.
add_library(mock_nvml SHARED mock_nvml.c)
set_target_properties(mock_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)
yoke_set_flags(mock_nvml)
yoke_add_program(probe_monitor test_monitor.c)
add_dependencies(test_probe_monitor mock_nvml)
yoke_add_test(probe_monitor cpu
  ${CMAKE_COMMAND} -E env --modify LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:mock_nvml>
  $<TARGET_FILE:test_probe_monitor>)
