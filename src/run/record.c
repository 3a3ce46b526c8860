/* A run's two audit records. */
#include <sys/stat.h>

#include "run/parts.h"

/* Through a planted link, a row could be written to a file that the host runs. */
static int check_store_path(const struct run *run, struct error *error)
{
    struct resolved found;
    if (!run->spec->audit_db || run->store.db)
        return 0;
    path_resolve(run->spec->audit_db, &found);
    return trust_check_links(&run->plan.trust, &found, error) < 0
               ? with_place(error, "%s", spec_origin(run->spec, "audit-db").place)
               : 0;
}

int audit_start(struct run *run, struct error *error)
{
    if (run->spec->no_audit || run->audit_tried)
        return 0;
    run->audit_tried = true;
    if (check_store_path(run, error) < 0)
        return -1;
    AUTO_JSON *record = result_json(run, RESULT_STORED);
    bool was_open = run->store.db;
    if ((was_open ||
         store_open(&run->store, spec_audit_path(run->spec), STORE_CREATE, error) == 0) &&
        store_record_start(&run->store, record, error) == 0)
        return 0;
    if (!was_open)
        store_close(&run->store);
    return with_hint(error, "%s; or run without a record, with --no-audit",
                     arena_copy(error->hint));
}

void audit_finish(struct run *run)
{
    struct error error;
    if (!run->store.db)
        return;
    AUTO_JSON *record = result_json(run, RESULT_STORED);
    if (store_record_finish(&run->store, record, &error) < 0) {
        error_prefix(&error, "this run's end was not recorded, so it will show as lost");
        if (!run->result.error.message[0])
            run->result.error = error;
    }
}

/* The store's files must exist before the clone if they are to be hidden. */
int audit_before_clone(struct run *run, struct error *error)
{
    if (audit_start(run, error) < 0)
        return -1;
    FOR_EACH(file, &run->plan.audit_files) {
        mknod(*file, S_IFREG | 0600, 0);
    }
    return 0;
}
