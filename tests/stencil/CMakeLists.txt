yoke_add_room(EXCEPT fused_source)

if(YOKE_HAS_CUDA)
  yoke_add_program(stencil_fused_source test_fused_source.cu)
  yoke_add_test(stencil_fused_source cpu test_stencil_fused_source)
endif()

if(YOKE_FUZZ)
  add_executable(fuzz_model fuzz_model.c)
  target_link_libraries(fuzz_model PRIVATE yoke_objects)
  target_link_options(fuzz_model PRIVATE -fsanitize=fuzzer)
  yoke_set_flags(fuzz_model)
  add_dependencies(fuzzers fuzz_model)
endif()
