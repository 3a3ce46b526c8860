/*
 * A GitHub step talks to its runner through files. Threat: what it writes there sets variables or
 * PATH for later steps, outside the jail. So it gets private files, and two are relayed as text.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "base/units.h"
#include "run/internal.h"
#include "run/step_text.h"

static const struct step_file {
    const char *variable;
    int (*check)(const struct buffer *written, struct buffer *out,
                 struct error *error); /* NULL if it is dropped */
} step_files[] = {{"GITHUB_OUTPUT", check_step_outputs},
                  {"GITHUB_STEP_SUMMARY", check_step_summary},
                  {"GITHUB_ENV"},
                  {"GITHUB_PATH"},
                  {"GITHUB_STATE"}};

static const char *private_name(const struct run *run, const struct step_file *file)
{
    return arena_format("%s-%s", file->variable, run->job.facts.id);
}

static const char *private_variable(const struct run *run, const struct step_file *file)
{
    return arena_format("%s=%s/%s", file->variable, run->sandbox.plan->streams_folder,
                        private_name(run, file));
}

static bool is_redirected(const struct run *run, const struct step_file *file)
{
    return nonempty_env(file->variable) &&
           strings_contain(&run->job.facts.command.env, private_variable(run, file));
}

bool github_redirect(struct run *run)
{
    const char **before = run->job.facts.command.env.items;
    strings *env = &run->job.facts.command.env;
    for (const struct step_file *file = step_files; file < step_files + COUNT(step_files); file++)
        if (nonempty_env(file->variable) &&
            strings_contain(env, arena_format("%s=%s", file->variable, getenv(file->variable))))
            *env = with_variable(env, private_variable(run, file));
    return env->items != before;
}

/* GitHub's own library wants them to exist. */
int github_prepare(struct run *run, struct error *error)
{
    for (const struct step_file *file = step_files; file < step_files + COUNT(step_files); file++) {
        if (!is_redirected(run, file))
            continue;
        if (run->step_files < 0)
            run->step_files = sandbox_open_folder(&run->sandbox, run->sandbox.plan->streams_folder);
        if (mknodat(run->step_files, private_name(run, file), S_IFREG | 0600, 0) < 0)
            return fail_errno(error, "cannot make the job's own $%s", file->variable);
    }
    return 0;
}

static int relay(struct run *run, const struct step_file *file, struct error *error)
{
    AUTO_BUFFER written = {0};
    AUTO_BUFFER checked = {0};
    AUTO_CLOSE from =
        open_no_links(run->step_files, private_name(run, file), O_RDONLY | O_NONBLOCK, 0);
    unlinkat(run->step_files, private_name(run, file), 0);
    if (from < 0 ? errno != ENOENT : read_all(from, &written, MIB) < 0)
        return fail(error, "it is over 1M, or no plain file");
    if (written.size && !file->check)
        APPEND(&run->job.facts.notices,
               arena_format(
                   "what the job wrote to $%s was dropped, since it would act outside the jail",
                   file->variable));
    if (!written.size || !file->check)
        return 0;
    if (file->check(&written, &checked, error) < 0)
        return -1;
    const char *path = nonempty_env(file->variable);
    AUTO_CLOSE to = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    return to < 0 || write_all(to, buffer_text(&checked), checked.size) < 0
               ? fail_errno(error, "cannot write %s", path)
               : 0;
}

int github_relay(struct run *run, struct error *error)
{
    int status = 0;
    for (const struct step_file *file = step_files; file < step_files + COUNT(step_files); file++)
        if (is_redirected(run, file) && relay(run, file, error) < 0)
            status = with_place(error, "$%s was not relayed", file->variable);
    return status;
}
