# Files and folders are found by their names, so a new test needs no line here (see docs/testing.md).
file(GLOB sources CONFIGURE_DEPENDS harness/*.c)
add_library(yoke_harness OBJECT ${sources})
target_include_directories(yoke_harness PUBLIC harness)
target_link_libraries(yoke_harness PUBLIC yoke_objects)
yoke_set_flags(yoke_harness)

include(Register.cmake)

# A room has a CMakeLists.txt only if some of its tests have special needs.
file(GLOB rooms CONFIGURE_DEPENDS */test_*)
list(TRANSFORM rooms REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES rooms)
foreach(room IN LISTS rooms)
  if(EXISTS ${room}/CMakeLists.txt)
    add_subdirectory(${room})
  else()
    yoke_add_room(FOLDER ${room})
  endif()
endforeach()
