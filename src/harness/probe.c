/* Sends a command through an installed hook, as its harness would, and sees whether it is jailed.
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/units.h"
#include "harness/internal.h"

enum { PROBE_US = 30000000 };

/* Returns what it printed, errors included. */
static const char *shell_output(const char *line, const char *folder, const char *input)
{
    struct buffer output = {0};
    const char *argv[] = {"/bin/sh", "-c", arena_format("exec 2>&1; %s", line), NULL};
    run_on_host(&(struct host_program){argv, input, &output, MIB, monotonic_us() + PROBE_US,
                                       .folder = folder},
                NO_INTERRUPT);
    return buffer_to_arena(&output);
}

static const char *call_hook(const struct hook_file *file, const char *folder, const char *event,
                             const char *command)
{
    const struct harness *harness = file->harness;
    AUTO_JSON *message = json_object_new_object();
    json_set_text(message, "hook_event_name", event);
    json_set_text(message, "session_id", path_name(folder));
    json_set_bool(message, "is_probe", true);
    json_set_text(message, "tool_name", split(harness->shell_tools, "|").items[0]);
    json_set_text(json_set(message, "tool_input", json_object_new_object()), "command", command);
    /* Read-only, so that nothing is kept for the probe's folder. */
    int size = (int)(strlen(file->command) - strlen(OR_BLOCK));
    return shell_output(
        arena_format(
            "unset CLAUDE_PROJECT_DIR GEMINI_PROJECT_DIR TSJAIL_PROJECT_DIR; %.*s "
            "--workspace-mode=ro --cache= --cache-size=none --seed= --quiet "
            "--no-undo --no-lock-protected --undo-skip= --undo-size=none --undo-file-size=none",
            size, file->command),
        folder, json_line(message));
}

/* The canary is in the state folder, which every jail hides. */
int probe_hook(const struct hook_file *file, struct error *error)
{
    char *folder = path_join(nonempty_env("TMPDIR") ?: "/tmp", "check-XXXXXX");
    const char *canary = path_join(state_folder(), "canary");
    if (make_folders(state_folder()) < 0 || replace_file(canary, "x\n", 2, error) < 0 ||
        !mkdtemp(folder))
        return fail_errno(error, "cannot make the files to try the hook with");
    const char *probe =
        arena_format("read -r line 2>/dev/null <%s || echo hidden", posix_quoted(canary));
    const char *said = call_hook(file, folder, file->harness->event, probe);
    AUTO_JSON *answer = json_tokener_parse(said);
    json *output = json_get(answer, "hookSpecificOutput");
    const char *line = json_get_text(
        json_get(output, "updatedInput") ?: json_get(output, "tool_input"), "command");
    said = line ? shell_output(line, folder, NULL) : said;
    call_hook(file, folder, END_EVENT, "");
    rmdir(folder);
    if (line && ends_with(arena_format("\n%s", said), "\nhidden\n"))
        return 0;
    error_set(error, "the hook in %s does not work: %s", file->path,
              *said ? trim(arena_copy(said)) : "a command was not jailed");
    return with_hint(error, "mend that, or run tsjail setup %s again", file->harness->name);
}
