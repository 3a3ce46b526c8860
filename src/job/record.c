/* A job's two audit records: one before the command starts, and one after it ends. */
#include "base/host.h"
#include "job/internal.h"

/* Threat: through a planted link, a row is written to a file that the host later runs. */
static int check_store_path(const struct job *job, struct error *error)
{
    const struct spec *spec = job->facts.spec;
    struct resolved found;
    if (!spec->audit_db)
        return 0;
    path_resolve(spec->audit_db, &found);
    return trust_check_links(&job->context.grants->trust, &found, error) < 0
               ? with_place(error, "%s", spec_origin(spec, "audit-db").place)
               : 0;
}

static int record_start(struct job *job, struct error *error)
{
    struct store *store = job->context.store;
    bool was_open = store->db;
    if (job->facts.spec->no_audit || job->row_begun)
        return 0;
    job->row_begun = true;
    if (!was_open && check_store_path(job, error) < 0)
        return -1;
    AUTO_JSON *record = result_json(&job->facts, FORM_STORED);
    if ((was_open ||
         store_open(store, spec_audit_path(job->facts.spec), STORE_CREATE, error) == 0) &&
        store_record_start(store, record, error) == 0)
        return 0;
    if (!was_open)
        store_close(store);
    return with_hint(error, "%s; or run without a record, with --no-audit",
                     arena_copy(error->hint));
}

int job_record_start(struct job *job)
{
    return record_start(job, &job->facts.failure);
}

void record_finish(struct job *job)
{
    struct facts *facts = &job->facts;
    record_start(job, &(struct error){0}); /* a job that was refused has no row yet */
    facts->duration_us = monotonic_us() - job->began;
    facts->finished = true;
    if (!job->context.store->db)
        return;
    AUTO_JSON *record = result_json(facts, FORM_STORED);
    struct error error;
    if (store_record_finish(job->context.store, record, &error) < 0) {
        error_prefix(&error, "this run's end was not recorded, so it will show as lost");
        facts->unrecorded = error;
    }
}
