yoke_add_room()

# For test_run_gpus.py to preload. Shells inherit them, so they must not need a sanitizer's runtime.
foreach(name IN ITEMS pretended_gpus context_spy)
  add_library(${name} MODULE ${name}.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
