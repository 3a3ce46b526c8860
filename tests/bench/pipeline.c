/* Times the output pipeline alone on a file: pipeline FILE. Prints the median in milliseconds. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/host.h"
#include "output/pipeline.h"
#include "output/policy.h"
#include "spec/flags.h"

enum { ROUNDS = 41, READ_SIZE = 64 << 10 };

static int by_time(const void *a, const void *b)
{
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

int main(int argc, char **argv)
{
    static struct output_policy policy;
    struct spec spec;
    struct error error;
    AUTO_BUFFER bytes = {0};
    int64_t times[ROUNDS];
    if (argc != 2 || read_all(open(argv[1], O_RDONLY), &bytes, 1 << 30) < 0 ||
        flags_parse(&spec, (const char *[]){NULL}, &error) < 0 ||
        output_policy_load(&policy, &spec, &error) < 0)
        return 2;
    for (int round = 0; round < ROUNDS; round++) {
        struct pipeline pipeline;
        int64_t began = monotonic_us();
        pipeline_init(&pipeline,
                      (struct pipeline_options){spec.max_output, spec.max_lines, &policy.stored});
        for (size_t at = 0; at < bytes.size; at += READ_SIZE)
            pipeline_feed(&pipeline, bytes.data + at, MIN(READ_SIZE, bytes.size - at));
        pipeline_finish_text(&pipeline);
        pipeline_finish(&pipeline, NULL);
        pipeline_free(&pipeline);
        times[round] = monotonic_us() - began;
    }
    qsort(times, ROUNDS, sizeof *times, by_time);
    printf("%.2f\n", (double)times[ROUNDS >> 1] / 1000);
    return 0;
}
