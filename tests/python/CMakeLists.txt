if(NOT TARGET yoke_python OR NOT Python3_FOUND)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS test_*.py)
# Building wheels takes minutes, so only .ci/run starts that test.
list(FILTER sources EXCLUDE REGEX "/test_wheels[.]py$")
foreach(source IN LISTS sources)
  string(REGEX REPLACE ".*/test_([^/.]*)[.]py$" "python_\\1" name ${source})
  yoke_add_suite(${name} ${source} ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER}
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli:${PROJECT_BINARY_DIR}/python
    ${Python3_EXECUTABLE} -B ${source} $<TARGET_FILE:yoke_cli> <DEVICE>)
endforeach()
