/* Tells the recorder of --undo about a run, and gives the jail the covers that it chooses. */
#include "base/escape.h"
#include "base/host.h"
#include "base/text.h"
#include "run/internal.h"

enum { MOST_COMMAND = 500 };

static void add_if_inside(strings *list, const struct sides *sides, const char *path)
{
    const char *inside = path_on_host_side(sides, path);
    if (inside && !equal(inside, "."))
        APPEND(list, inside);
}

/* Only their names, to tell paths by. */
static struct sides sides_of(const struct grants *grants)
{
    const char *git_folder = grants->git_folder;
    bool is_outside = git_folder && !path_within(git_folder, grants->workspace) &&
                      !path_within(grants->workspace, git_folder) &&
                      grants_write_through(grants, git_folder);
    return (struct sides){grants->workspace, .repository = is_outside ? git_folder : NULL};
}

static struct undo_settings settings_of(const struct grants *grants, const struct sides *sides)
{
    const struct spec *spec = grants->spec;
    struct undo_settings settings = {spec->undo_size, spec->undo_file_size};
    FOR_EACH(glob, &spec->undo_skip)
        APPEND(&settings.skipped, glob->value);
    add_if_inside(&settings.ignored, sides, path_real(state_folder()));
    add_if_inside(&settings.ignored, sides, path_real(cache_folder()));
    FOR_EACH(file, &grants->audit_files)
        add_if_inside(&settings.ignored, sides, *file);
    return settings;
}

static struct terms terms_of(const struct grants *grants, const struct sides *sides)
{
    struct terms terms = {.guarded.globs = grants->protected_globs};
    /* The judge knows by itself which parts of a new .git matter. */
    FOR_EACH(path, &grants->host_runs)
        if (!equal(path_name(*path), ".git"))
            add_if_inside(&terms.guarded.paths, sides, *path);
    FOR_EACH(path, &grants->unprotected)
        add_if_inside(&terms.exempt, sides, *path);
    FOR_EACH(glob, &grants->hidden)
        add_if_inside(&terms.hidden, sides, *glob);
    return terms;
}

/* Under Landlock, nothing in a writable tree can be covered. */
static void list_guards(const struct run *run, const struct sides *sides,
                        struct undo_request *request)
{
    const struct grants *grants = &run->grants;
    FOR_EACH(grant, &grants->paths) {
        strings *list =
            run->holds && grant->is_coverable ? &request->coverable : &request->read_only;
        if (!plan_is_landlock(run->sandbox.plan) && !grant->writable &&
            grant_over(grants, grant->path) == grant && grant->rank > RANK_SYSTEM)
            add_if_inside(list, sides, grant->path);
    }
}

static struct undo_request request_of(const struct run *run, const struct sides *sides)
{
    const struct grants *grants = &run->grants;
    const struct facts *facts = &run->job.facts;
    const struct spec *spec = facts->spec;
    struct undo_request request = {
        sides->workspace,
        sides->repository,
        {facts->id, excerpt(spec->script ?: shell_line(&facts->command.argv), MOST_COMMAND),
         spec_session_name(spec), grants->hidden},
        settings_of(grants, sides),
        terms_of(grants, sides),
        .keeps_record = spec_records_undo(spec) && !spec->in_background,
        .is_lasting = run->is_lasting};
    request.terms.id = facts->id;
    request.terms.in_foreground = !spec->in_background && !run->is_lasting;
    list_guards(run, sides, &request);
    return request;
}

/* The recorder only chooses the kind, so that it can't have anything else mounted. */
static struct cover cover_of(const struct sides *sides, const char *path, enum cover_kind kind)
{
    struct cover cover = {host_path(sides, path)};
    struct stat status;
    if (kind != COVER_READ_ONLY)
        cover.copy = copy_folder(undo_store_folder(sides->workspace), path, kind);
    if (kind == COVER_CONFIG || kind == COVER_CONFIG_NO_HOOKS)
        cover.mount_point = host_path(sides, config_mount_point(path, kind));
    const char *worktrees = path_join(cover.path, path_name(HARNESS_WORKTREES));
    if (kind == COVER_FOLDER && ends_with(worktrees, HARNESS_WORKTREES) &&
        lstat(worktrees, &status) == 0 && S_ISDIR(status.st_mode))
        cover.not_copied = worktrees;
    return cover;
}

static void cover_again(void *run)
{
    sandbox_cover_again(&((struct run *)run)->sandbox);
}

int start_recording(struct run *run)
{
    struct facts *facts = &run->job.facts;
    if (!spec_records_undo(facts->spec) && !run->holds)
        return 0;
    struct sides sides = sides_of(&run->grants);
    struct undo_request request = request_of(run, &sides);
    enum cover_kind *kinds = arena_alloc((request.coverable.count + 1) * sizeof *kinds);
    covers list = {0};
    run->recorder = (struct recorder){-1, -1, .cover_again = cover_again, run};
    if (recorder_start(&run->recorder, &request, kinds, &facts->notices, &facts->failure) < 0)
        return -1;
    for (size_t i = 0; i < request.coverable.count; i++)
        if (kinds[i] != COVER_NONE)
            APPEND(&list, cover_of(&sides, request.coverable.items[i], kinds[i]));
    run->sandbox.is_judged = true;
    return request.coverable.count ? sandbox_use_covers(&run->sandbox, &list, &facts->failure) : 0;
}

/* Whoever next uses the store judges what a dead recorder has left. So that is done now. */
static void replace_recorder(const struct run *run, struct facts *facts)
{
    struct sides sides = sides_of(&run->grants);
    struct undo_request request = request_of(run, &sides);
    struct recorder recorder = {-1, -1, .cover_again = cover_again, (void *)run};
    struct error error;
    request.keeps_record = false;
    request.coverable = request.read_only = (strings){0};
    request.terms.in_foreground = true;
    if (recorder_start(&recorder, &request, NULL, &(strings){0}, &error) == 0)
        recorder_tell(&recorder, JAIL_ENDS, -1, &facts->recorded, &facts->notices);
    else
        error_set(&facts->failure,
                  "the run's changes could not be judged, so review them before the host acts on "
                  "them: %s",
                  error.message);
}

void run_tell_recorder(struct run *run, enum recorder_turn turn, struct facts *facts)
{
    if (!run->sandbox.is_judged)
        return;
    recorder_tell(&run->recorder, turn, run->job.context.interrupt, &facts->recorded,
                  &facts->notices);
    if (run->recorder.has_died && turn != COMMAND_STARTS)
        replace_recorder(run, facts);
}
