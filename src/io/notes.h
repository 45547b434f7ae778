/* What a reader assumed about a file, kept until there is a team to tell the user. */
#pragma once

enum { MAX_NOTES = 8, NOTE_BYTES = 512 };

typedef struct note_list {
    int count;
    char texts[MAX_NOTES][NOTE_BYTES];
} note_list;
