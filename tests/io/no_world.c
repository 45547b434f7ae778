/* For the program whose ranks are threads. */
#include "../ranks/world.h"

yoke_ranks *world(void) {
    return NULL;
}
