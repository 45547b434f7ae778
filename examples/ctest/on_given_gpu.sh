#!/bin/sh
# Runs a command for which GPU 0 is the one that CTest gave to the test's first group, as "id:3,slots:1".
if [ -n "${CTEST_RESOURCE_GROUP_0_GPUS-}" ]; then
    gpu=${CTEST_RESOURCE_GROUP_0_GPUS%%,*}
    gpu=${gpu#id:}
    if [ "$gpu" = cpu ]; then
        gpu=
    elif [ -n "${CUDA_VISIBLE_DEVICES+set}" ]; then
        # The id counts among the GPUs that were already the only visible ones.
        gpu=$(echo "$CUDA_VISIBLE_DEVICES," | cut -d, -f$((gpu + 1)))
    fi
    export CUDA_VISIBLE_DEVICES="$gpu"
fi
exec "$@"
