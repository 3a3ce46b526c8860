/* --secret-from: a token that a host program makes for this run alone. */
#include <errno.h>
#include <string.h>

#include "base/host.h"
#include "base/spawn.h"
#include "base/text.h"
#include "run/parts.h"

enum { PATIENCE_US = 30000000, MOST_BYTES = 32 << 10 };

static strings minting_command(const char *assignment)
{
    return split(strchr(assignment, '=') + 1, " \t");
}

int find_minting_programs(struct run *run, struct error *error)
{
    FOR_EACH(entry, &run->spec->minted_secrets) {
        const char *name = minting_command(entry->value).items[0],
                   *program = find_program(name, current_folder() ?: "/");
        if (!program) {
            error_set(error, "%s: there is no program %s", entry->origin.place, name);
            return with_hint(error, "give its path; no shell reads it");
        }
        APPEND(&run->files_read, program);
    }
    return 0;
}

static int capture(const strings *argv, struct buffer *text, struct error *error)
{
    struct host_program minter = {argv->items, .output = text, .most_output = MOST_BYTES,
                                  .deadline_us = monotonic_us() + PATIENCE_US};
    int status = run_on_host(&minter, NO_INTERRUPT);
    if (status < 0 && errno != ETIMEDOUT && errno != EFBIG)
        return fail_errno(error, "cannot run %s", argv->items[0]);
    if (status == 0 && *trim(text->data))
        return 0;
    error_set(error, "%s gave no secret", argv->items[0]);
    return with_hint(error, "it must print one of at most 32K, and exit 0, within 30 s");
}

int mint_secrets(struct run *run, struct error *error)
{
    FOR_EACH(entry, &run->spec->minted_secrets) {
        AUTO_BUFFER text = {0};
        strings argv = minting_command(entry->value);
        const char *name = arena_copy_n(entry->value, strcspn(entry->value, "="));
        if (capture(&argv, &text, error) < 0)
            return with_place(error, "%s", entry->origin.place);
        const char *value = arena_copy(trim(text.data));
        if (rules_add_secret(&run->output_policy.stored, name, value, error) < 0)
            return -1;
        rules_index(&run->output_policy.stored);
        plan_set_variable(&run->plan, arena_format("%s=%s", name, value));
    }
    return 0;
}
