yoke_add_room(EXCEPT fused_source)

if(YOKE_HAS_CUDA)
  yoke_add_program(stencil_fused_source test_fused_source.cu)
  yoke_add_test(stencil_fused_source cpu test_stencil_fused_source)
endif()
