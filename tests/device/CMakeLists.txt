yoke_add_room(EXCEPT nvtx stopwatch)

yoke_add_program(device_stopwatch test_stopwatch.c)
yoke_add_test(device_stopwatch cpu test_device_stopwatch)

if(YOKE_HAS_CUDA AND YOKE_NVTX_INCLUDE_DIR)
  add_library(nvtx_tool SHARED nvtx_tool.c)
  target_include_directories(nvtx_tool SYSTEM PRIVATE ${YOKE_NVTX_INCLUDE_DIR})
  yoke_set_flags(nvtx_tool)
  yoke_add_program(device_nvtx test_nvtx.c)
  target_link_libraries(test_device_nvtx PRIVATE nvtx_tool)
  yoke_add_test(device_nvtx.cpu cpu test_device_nvtx cpu)
  yoke_add_test(device_nvtx.gpu gpu test_device_nvtx 0)
  set_property(TEST device_nvtx.cpu device_nvtx.gpu APPEND PROPERTY
    ENVIRONMENT NVTX_INJECTION64_PATH=$<TARGET_FILE:nvtx_tool>)
endif()
