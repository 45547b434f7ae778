#include "check/settings.h"

#include "core/text.h"

static bool accept_flag(const char **text, const char *word, bool *flag) {
    const bool matches = accept_word(text, word);
    *flag |= matches;
    return matches;
}

static bool accept_setting(const char **text, check_settings *settings) {
    if (accept_word(text, "seed="))
        return accept_number(text, &settings->seed);
    if (accept_word(text, "memory="))
        return accept_number(text, &settings->memory);
    if (accept_word(text, "devices="))
        return accept_number(text, &settings->devices);
    if (accept_word(text, "fail="))
        return accept_number(text, &settings->failing_partition) && accept_word(text, ":") &&
               accept_number(text, &settings->failing_call);
    return accept_flag(text, "flip-bit", &settings->flips_bit) ||
           accept_flag(text, "corrupt-peers", &settings->corrupts_peers) ||
           accept_flag(text, "no-peers", &settings->hides_peers) ||
           accept_flag(text, "skip-bind", &settings->skips_bind) ||
           accept_flag(text, "drop-wait=offered", &settings->drops_wait[EVENT_OFFERED]) ||
           accept_flag(text, "drop-wait=taken", &settings->drops_wait[EVENT_TAKEN]) ||
           accept_flag(text, "drop-wait=interior", &settings->drops_wait[EVENT_INTERIOR]) ||
           accept_flag(text, "drop-wait=border", &settings->drops_wait[EVENT_BORDER]);
}

yoke_status check_settings_parse(check_settings *settings, const char *text, yoke_error *error) {
    *settings = (check_settings){0};
    const char *rest = text;
    bool is_valid = true;
    do
        is_valid = accept_setting(&rest, settings);
    while (is_valid && accept_word(&rest, ","));
    if (!is_valid || *rest)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the checking mode takes a list of seed=N, fail=PARTITION:CALL, memory=BYTES, flip-bit, "
                    "devices=N, corrupt-peers, no-peers, skip-bind and drop-wait=EVENT, not '%s'",
                    text);
    return YOKE_OK;
}
