/* Windows of text between ranks. They are the windows of a lone process, each cut at lines into a share for
 * every rank, so a reading stops where a lone one would, and for the same reason. */
#pragma once

#include "io/text/text_input.h"

/* Narrows what is left of a window that every rank has to this rank's share. */
void text_keep_share(text_input *text);
/* text_read_on, but each rank gets only its share, which may be empty. */
yoke_status text_next_share(text_input *text);
