/* The command rules, and the host programs that a run starts: its approver and --secret-from. */
#include <string.h>

#include "base/text.h"
#include "grants/internal.h"
#include "policy/approval.h"

/* A run that asks nothing needs no approver, so one that can't be trusted is only a notice here. */
static void note_approver(struct grants *grants, const char *path)
{
    struct error distrust;
    APPEND(&grants->resolver->config_paths, path);
    if (trust_host_program(&grants->trust, &(struct host_program){(const char *[]){path, NULL}},
                           &distrust) < 0)
        APPEND(&grants->notices, arena_format("the approver can't be asked: %s; %s",
                                              distrust.message, distrust.hint));
}

int grants_secret_program(const struct grants *grants, const struct entry *entry,
                          struct host_program *program, struct error *error)
{
    *program = (struct host_program){split(strchr(entry->value, '=') + 1, " \t").items};
    return trust_host_program(&grants->trust, program, error) < 0
               ? with_place(error, "%s", entry->origin.place)
               : 0;
}

int resolve_programs(struct grants *grants, struct error *error)
{
    const char *approver = NULL;
    if (approver_check(grants->spec, &approver, error) < 0)
        return with_place(error, "%s", spec_origin(grants->spec, "approver").place);
    if (approver)
        note_approver(grants, approver);
    if (command_policies_load(grants->spec, &grants->policies, error) < 0)
        return -1;
    FOR_EACH(policy, &grants->policies)
        if (policy->path)
            APPEND(&grants->resolver->config_paths, policy->path);
    FOR_EACH(entry, &grants->spec->secrets_from) {
        struct host_program program;
        if (grants_secret_program(grants, entry, &program, error) < 0)
            return -1;
        APPEND(&grants->resolver->config_paths, program.file);
    }
    return 0;
}
