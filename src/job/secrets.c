/* --secret-from: a token that a host program makes for this run alone. */
#include <errno.h>
#include <string.h>

#include "base/host.h"
#include "base/spawn.h"
#include "base/text.h"
#include "job/internal.h"

enum { PATIENCE_US = 30000000, MOST_BYTES = 32 << 10 };

static int capture(struct host_program program, struct buffer *text, struct error *error)
{
    program.output = text;
    program.most_output = MOST_BYTES;
    program.deadline_us = monotonic_us() + PATIENCE_US;
    int status = run_on_host(&program, NO_INTERRUPT);
    if (status < 0 && errno != ETIMEDOUT && errno != EFBIG)
        return fail_errno(error, "cannot run %s", program.argv[0]);
    if (status == 0 && *trim(text->data))
        return 0;
    error_set(error, "%s gave no secret", program.argv[0]);
    return with_hint(error, "it must print one of at most 32K, and exit 0, within 30 s%s",
                     program.folder ? "; it is started in /, not in the workspace" : "");
}

int job_fetch_secrets(struct job *job)
{
    struct error *error = &job->facts.failure;
    struct rules *rules = &job->context.masks->stored;
    FOR_EACH(entry, &job->facts.spec->secrets_from) {
        AUTO_BUFFER text = {0};
        struct host_program program;
        const char *name = arena_copy_n(entry->value, strcspn(entry->value, "="));
        /* Checked again, since the wait for approval or for a slot may have been long. */
        if (grants_secret_program(job->context.grants, entry, &program, error) < 0)
            return -1;
        if (capture(program, &text, error) < 0)
            return with_place(error, "%s", entry->origin.place);
        const char *value = arena_copy(trim(text.data));
        if (rules_add_secret(rules, name, value, error) < 0)
            return -1;
        rules_index(rules);
        job->facts.command.env =
            with_variable(&job->facts.command.env, arena_format("%s=%s", name, value));
    }
    return 0;
}
