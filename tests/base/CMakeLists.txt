yoke_add_room(EXCEPT limits)

yoke_add_program(base_limits test_limits.c)
yoke_add_test(base_limits cpu test_base_limits)
