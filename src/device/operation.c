#include "device/operation.h"

const char *step_name(step_kind kind) {
    static const char *const names[STEP_KINDS] = {
        [STEP_COPY] = "copy",
        [STEP_SET] = "set memory",
        [STEP_STALL] = "stall",
        [STEP_FILL] = "fill",
        [STEP_CHECKSUM] = "checksum",
        [STEP_REDUCE] = "reduce",
        [STEP_PROBE] = "probe",
        [STEP_STENCIL] = "stencil",
        [STEP_RESIDUAL] = "find the residual",
        [STEP_GENERATE] = "generate edges",
        [STEP_COUNT] = "count degrees",
        [STEP_SUM_WORDS] = "sum degrees",
        [STEP_COLLECT] = "collect arcs",
        [STEP_PACK] = "sort arcs",
        [STEP_BFS_INDEX] = "index the graph",
        [STEP_BFS_RESET] = "reset the search",
        [STEP_BFS_ADMIT] = "admit vertices",
        [STEP_BFS_LEVEL] = "search a level",
        [STEP_BFS_LEVELS] = "search",
        [STEP_BFS_SUM] = "sum depths",
    };
    return names[kind];
}

static int list(const void *pointers[], const void *const items[], size_t bytes) {
    memcpy((void *)pointers, (const void *)items, bytes);
    return (int)(bytes / sizeof *items);
}

#define LIST(...) list(pointers, (const void *[]){__VA_ARGS__}, sizeof(const void *[]){__VA_ARGS__})

int step_pointers(const step *work, const void *pointers[MAX_STEP_POINTERS]) {
    const copy_step *copy = &work->copy;
    const pack_step *pack = &work->pack;
    const bfs_part *part = &work->bfs.part;
    switch (work->kind) {
    case STEP_COPY:
        return LIST(copy->route == COPY_TO_HOST ? NULL : copy->target,
                    copy->route == COPY_TO_HOST || copy->route == COPY_WITHIN ? copy->source : NULL);
    case STEP_SET:
        return LIST(work->set.target);
    case STEP_STALL:
        return 0;
    case STEP_FILL:
        return LIST(work->fill.target);
    case STEP_CHECKSUM:
        return LIST(work->checksum.data, work->checksum.sums);
    case STEP_REDUCE:
        return LIST(work->reduce.data, work->reduce.result);
    case STEP_PROBE:
        return LIST(work->probe.data, work->probe.result);
    case STEP_STENCIL:
        return LIST(work->stencil.taps, work->stencil.source, work->stencil.forcing, work->stencil.target);
    case STEP_RESIDUAL:
        return LIST(work->residual.before, work->residual.after, work->residual.greatest);
    case STEP_GENERATE:
        return LIST(work->generate.edges);
    case STEP_COUNT:
        return LIST(work->count.edges, work->count.out_degrees, work->count.in_degrees);
    case STEP_SUM_WORDS:
        return LIST(work->sum_words.degrees, work->sum_words.sums);
    case STEP_COLLECT:
        return LIST(work->collect.edges, work->collect.degrees, work->collect.keys, work->collect.key_count);
    case STEP_PACK:
        return LIST(pack->keys, pack->spare_keys, pack->key_count, pack->scratch, pack->rows.offsets,
                    pack->rows.neighbours);
    default:
        return LIST(part->cuts, part->out.offsets, part->out.neighbours, part->in.offsets,
                    part->in.neighbours, part->first, part->isolated, part->visited[0], part->visited[1],
                    part->labels, part->queue[0], part->queue[1], part->hubs[0], part->hubs[1], part->outbox,
                    part->report, work->bfs.claims, work->bfs.sums);
    }
}
