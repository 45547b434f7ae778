# test_archives.py, test_examples.py and test_fetch_content.py take longer, so only .ci/run starts them.
set(exports ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DBUILD=${PROJECT_BINARY_DIR})
add_custom_target(update_exports)
foreach(library IN ITEMS yoke yoke_mpi)
  if(TARGET ${library})
    set(script -DLIBRARY=$<TARGET_FILE:${library}> -DLIST=${CMAKE_CURRENT_SOURCE_DIR}/lib${library}.symbols
               -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
    yoke_add_test(package_exports_${library} cpu ${exports} ${script})
    add_custom_command(TARGET update_exports POST_BUILD COMMAND ${exports} -DUPDATE=ON ${script} VERBATIM)
    add_dependencies(update_exports ${library})
  endif()
endforeach()

add_executable(test_first_release first_release/program.c)
target_include_directories(test_first_release BEFORE PRIVATE first_release)
target_link_libraries(test_first_release PRIVATE yoke::yoke)
yoke_set_flags(test_first_release)
yoke_add_test(package_first_release cpu test_first_release)

# A sanitized library can be linked only by sanitized programs, and the rest is the same in every build.
if(Python3_FOUND AND YOKE_INSTALL AND NOT YOKE_SANITIZE)
  foreach(name IN ITEMS completion installed layout manual toolkit)
    yoke_add_test(package_${name} cpu
      ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py ${PROJECT_BINARY_DIR})
  endforeach()
  set_tests_properties(package_installed PROPERTIES COST 30)
endif()
