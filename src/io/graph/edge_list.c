#include "io/graph/edge_list.h"

#include "base/host.h"
#include "base/sort.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_GENERATED_EDGES ((uint64_t)1 << 48)

enum { MAX_KRONECKER_SCALE = 30 };

/* Returns the number of vertices, or 0 if `text` describes no graph. */
static uint64_t parse_generator(edge_list *list, const char *text) {
    uint64_t a = 0;
    uint64_t b = 0;
    if (accept_word(&text, "kron:")) {
        if (!accept_number(&text, &a) || *text || a > MAX_KRONECKER_SCALE)
            return 0;
        list->rule = (generator){.kind = GENERATOR_KRONECKER, .scale = (int)a};
        list->count = (uint64_t)KRONECKER_EDGE_FACTOR << a;
        return (uint64_t)1 << a;
    }
    const bool is_grid = accept_word(&text, "grid:");
    if ((!is_grid && !accept_word(&text, "uniform:")) || !accept_number(&text, &a) ||
        !accept_word(&text, is_grid ? "x" : ",") || !accept_number(&text, &b) || *text)
        return 0;
    list->rule = is_grid ? (generator){.kind = GENERATOR_GRID, .columns = (uint32_t)b}
                         : (generator){.kind = GENERATOR_UNIFORM};
    list->count = is_grid ? 2 * a * b - a - b : b;
    return is_grid ? multiply_capped(a, b) : a;
}

yoke_status edge_list_from_generator(edge_list *list, const char *text, uint64_t seed, yoke_error *error) {
    *list = (edge_list){0};
    const uint64_t vertices = parse_generator(list, text);
    if (vertices == 0 || vertices > MAX_VERTICES || list->count > MAX_GENERATED_EDGES)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "a generator is kron:SCALE (up to %d), uniform:VERTICES,EDGES or grid:ROWSxCOLS, with 1 "
                    "to %u vertices and up to 2^48 edges, not '%s'",
                    MAX_KRONECKER_SCALE, MAX_VERTICES, text);
    list->vertices = list->rule.vertices = (uint32_t)vertices;
    list->rule.state = random_state(seed);
    return YOKE_OK;
}

void edge_list_narrow(edge_list *list, range share) {
    list->count = range_length(share);
    list->first = share.begin;
    if (list->edges)
        list->edges += list->skipped = share.begin;
}

yoke_status edge_list_materialise(edge_list *list, yoke_error *error) {
    if (!list->edges && list->store)
        return list->store->fetch(list, error);
    if (list->edges || list->rule.kind == GENERATOR_NONE)
        return YOKE_OK;
    TRY(host_allocate(&list->edges, list->count, sizeof(edge), "the edges", error));
#pragma omp parallel for if (list->count > 10000)
    for (uint64_t i = 0; i < list->count; i++)
        list->edges[i] = generated_edge(&list->rule, list->first + i);
    return YOKE_OK;
}

yoke_status edge_list_allow_sharing(edge_list *list, yoke_error *error) {
    /* Only its own team can reach a store. */
    if (list->store)
        TRY(edge_list_materialise(list, error));
    /* A generated list has no arrays until a copy materialises its own. */
    if (list->owners || (list->rule.kind != GENERATOR_NONE && !list->edges))
        return YOKE_OK;
    TRY(host_allocate(&list->owners, 1, sizeof *list->owners, "the edges", error));
    *list->owners = 1;
    return YOKE_OK;
}

edge_list edge_list_share(const edge_list *list) {
    if (list->owners)
        __atomic_add_fetch(list->owners, 1, __ATOMIC_RELAXED);
    return *list;
}

void edge_list_free(edge_list *list) {
    if (!list->owners || __atomic_sub_fetch(list->owners, 1, __ATOMIC_ACQ_REL) == 0) {
        free(list->edges ? list->edges - list->skipped : NULL);
        free(list->ids);
        free(list->names);
        free(list->name_offsets);
        free(list->owners);
    }
    *list = (edge_list){0};
}

uint32_t edge_list_find_name(const edge_list *list, const char *name) {
    for (range left = {0, list->vertices}; left.begin < left.end;) {
        const uint64_t middle = left.begin + range_length(left) / 2;
        const int order = strcmp(name, edge_list_name(list, middle));
        if (order == 0)
            return (uint32_t)middle;
        left = order < 0 ? (range){left.begin, middle} : (range){middle + 1, left.end};
    }
    return NO_VERTEX;
}

uint32_t edge_list_find(const edge_list *list, int64_t id) {
    const uint64_t position =
        list->ids ? lower_bound_u64(list->ids, list->vertices, (uint64_t)id) : (uint64_t)id - list->first_id;
    return position < list->vertices && edge_list_id(list, position) == id ? (uint32_t)position : NO_VERTEX;
}

char *edge_list_put_vertex(char *text, const edge_list *list, int64_t id) {
    return list->names && id >= 0 ? csv_put(text, edge_list_name(list, (uint64_t)id), !list->has_raw_names)
                                  : decimal_put(text, id);
}

const char *edge_list_csv_notice(const edge_list *list) {
    for (uint32_t v = 0; v < list->vertices && list->names && !list->has_raw_names; v++)
        if (csv_is_formula(edge_list_name(list, v)))
            return "names that begin with =, +, - or @ get an apostrophe, so that no spreadsheet runs them; "
                   "--raw-names leaves it out";
    return NULL;
}
