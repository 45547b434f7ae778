yoke_add_room()

# Each of these can keep kernels from running side by side.
yoke_add_test(graph_device_route_serialised.gpu gpu ${CMAKE_COMMAND} -E env
  CUDA_LAUNCH_BLOCKING=1 CUDA_DEVICE_MAX_CONNECTIONS=1 OMP_THREAD_LIMIT=2 $<TARGET_FILE:test_graph_device_route> 0)
