#include "base/paths.h"

#include <fnmatch.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static int folder_length(const char *path) {
    return (int)(basename(path) - path);
}

void path_folder(char folder[PATH_MAX], const char *path) {
    snprintf(folder, PATH_MAX, "%.*s.", folder_length(path), path);
}

static bool lies_in_proc(const char *path) {
    char folder[PATH_MAX];
    path_folder(folder, path);
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* realpath would fail on a dangling link, and would go on from a descriptor to its file's name. */
path_kind path_follow(char target[PATH_MAX], const char *path) {
    snprintf(target, PATH_MAX, "%s", path);
    for (int links = 0; links < MOST_LINKS; links++) {
        if (lies_in_proc(target))
            return PATH_DESCRIPTOR;
        char next[PATH_MAX];
        const ssize_t length = readlink(target, next, sizeof next);
        if (length <= 0)
            break;
        const size_t kept = next[0] == '/' ? 0 : (size_t)folder_length(target);
        snprintf(target + kept, PATH_MAX - kept, "%.*s", (int)length, next);
    }
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) ? PATH_SPECIAL : PATH_FILE;
}

path_kind path_kind_of(const char *path) {
    char target[PATH_MAX];
    return path_follow(target, path);
}

static bool lead_to_one_file(const char *one, const char *other) {
    struct stat facts[2];
    return stat(one, &facts[0]) == 0 && stat(other, &facts[1]) == 0 && is_same_file(&facts[0], &facts[1]);
}

int path_vertex_files(char names[VERTEX_FILE_NAMES][PATH_MAX], const char *edges) {
    if (fnmatch("*.e?(.gz|.zst|.zstd|.zip)", edges, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        return 0;
    const char *suffix = path_suffix(edges);
    const char *letter = suffix[2] ? suffix - 1 : suffix + 1;
    for (int i = 0; i < VERTEX_FILE_NAMES; i++)
        snprintf(names[i], PATH_MAX, "%.*s%c%s", (int)(letter - edges), edges, *letter == 'e' ? 'v' : 'V',
                 i == 0 ? letter + 1 : "");
    return letter[1] ? 2 : 1;
}

bool paths_collide(const char *one, const char *other) {
    struct stat facts;
    if (stat(one, &facts) == 0)
        return S_ISREG(facts.st_mode) && lead_to_one_file(one, other);
    char targets[2][PATH_MAX];
    char folders[2][PATH_MAX];
    for (int i = 0; i < 2; i++) {
        path_follow(targets[i], i ? other : one);
        path_folder(folders[i], targets[i]);
    }
    return strcmp(basename(targets[0]), basename(targets[1])) == 0 &&
           lead_to_one_file(folders[0], folders[1]);
}

bool path_is_open_as(const char *path, int descriptor) {
    struct stat facts[2];
    return stat(path, &facts[0]) == 0 && fstat(descriptor, &facts[1]) == 0 &&
           is_same_file(&facts[0], &facts[1]);
}

const char *path_suffix(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}
