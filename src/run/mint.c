/* --secret-from: a token that a host program makes for this run alone. */
#include <errno.h>
#include <string.h>

#include "base/host.h"
#include "base/spawn.h"
#include "base/text.h"
#include "run/parts.h"

enum { PATIENCE_US = 30000000, MOST_BYTES = 32 << 10 };

static int find_minter(const struct run *run, const struct entry *entry,
                       struct host_program *minter, struct error *error)
{
    *minter = (struct host_program){split(strchr(entry->value, '=') + 1, " \t").items};
    return trust_host_program(&run->plan.trust, minter, error) < 0
               ? with_place(error, "%s", entry->origin.place)
               : 0;
}

int find_minting_programs(struct run *run, struct error *error)
{
    FOR_EACH(entry, &run->spec->secrets_from) {
        struct host_program minter;
        if (find_minter(run, entry, &minter, error) < 0)
            return -1;
        APPEND(&run->files_read, minter.file);
    }
    return 0;
}

static int capture(struct host_program minter, struct buffer *text, struct error *error)
{
    minter.output = text;
    minter.most_output = MOST_BYTES;
    minter.deadline_us = monotonic_us() + PATIENCE_US;
    int status = run_on_host(&minter, NO_INTERRUPT);
    if (status < 0 && errno != ETIMEDOUT && errno != EFBIG)
        return fail_errno(error, "cannot run %s", minter.argv[0]);
    if (status == 0 && *trim(text->data))
        return 0;
    error_set(error, "%s gave no secret", minter.argv[0]);
    return with_hint(error, "it must print one of at most 32K, and exit 0, within 30 s%s",
                     minter.folder ? "; it is started in /, not in the workspace" : "");
}

int mint_secrets(struct run *run, struct error *error)
{
    FOR_EACH(entry, &run->spec->secrets_from) {
        AUTO_BUFFER text = {0};
        struct host_program minter;
        const char *name = arena_copy_n(entry->value, strcspn(entry->value, "="));
        /* Found again, since the wait for approval or for a slot may have been long. */
        if (find_minter(run, entry, &minter, error) < 0)
            return -1;
        if (capture(minter, &text, error) < 0)
            return with_place(error, "%s", entry->origin.place);
        const char *value = arena_copy(trim(text.data));
        if (rules_add_secret(&run->output_policy.stored, name, value, error) < 0)
            return -1;
        rules_index(&run->output_policy.stored);
        plan_set_variable(&run->plan, arena_format("%s=%s", name, value));
    }
    return 0;
}
