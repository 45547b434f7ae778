yoke_add_test(rooms cpu ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/test_rooms.cmake)
