/* tsjail session ... */
#include "session/session.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/host.h"
#include "base/nearest.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/workspace_folder.h"
#include "cli/cli.h"
#include "cli/stage.h"
#include "output/cut.h"
#include "output/own_lines.h"

static bool is_better(const struct session *session, const struct session *best)
{
    return !best || (equal(session->workspace, best->workspace)
                         ? strcmp(session->started, best->started) > 0
                         : path_within(session->workspace, best->workspace));
}

/* The one whose workspace is nearest above the current folder, or else the only one. A folder that
 * was replaced can have two, and the later is its own. */
static struct session choose(const char *name)
{
    sessions all = session_list(), named = {0};
    const char *here = given_workspace ? path_real(path_absolute(given_workspace)) : current_folder() ?: "/";
    const struct session *best = NULL;
    strings names = {0};
    struct error error;
    FOR_EACH(session, &all) {
        APPEND(&names, session->name);
        if (equal(session->name, name) && (!given_workspace || equal(session->workspace, here)))
            APPEND(&named, *session);
    }
    FOR_EACH(session, &named)
        if (named.count == 1 || (path_within(here, session->workspace) && is_better(session, best)))
            best = session;
    if (best)
        return *best;
    if (named.count) {
        error_set(&error, "%zu workspaces have a session \"%s\"", named.count, name);
        error_hint(&error, "cd to one, or pass --workspace");
    } else {
        error_set(&error, "no session \"%s\" is running%s", name, given_workspace ? " there" : "");
        error_suggest(&error, given_workspace ? NULL : name, &names, "see tsjail session list");
    }
    die(&error);
}

static int list(const struct verb *verb, words arguments)
{
    parse_arguments(verb, arguments, json_only, 0, 0);
    sessions all = session_list();
    table rows = {0};
    ROW(&rows, "ID", "STARTED", "ISOLATION", "COMMANDS", "BACKGROUND", "WORKSPACE");
    FOR_EACH(session, &all)
        ROW(&rows, session->name, session->started, session->isolation,
            format_count(session->commands), format_count(session->background), session->workspace);
    print_rows(&rows);
    return 0;
}

static int output(const struct verb *verb, words arguments)
{
    const char *most_bytes = "64K";
    bool only_new = false;
    const struct flag flags[] = {
        {"--new", NULL, "Only what came since the last time that --new was given",
         .is_set = &only_new},
        {"--max-output", "SIZE", "Bytes shown: the head and the tail [64K]", .value = &most_bytes},
        WORKSPACE_FLAG,
        {0}};
    strings operands = parse_arguments(verb, arguments, flags, 1, 1);
    struct cutter cutter = {MAX(size_option("--max-output", most_bytes), 64), NONE};
    struct session session = choose(operands.items[0]);
    struct error error;
    AUTO_BUFFER text = {0};
    AUTO_BUFFER shown = {0};
    if (session_output(&session, only_new, &text, &error) < 0)
        return print_error(&error);
    cutter_feed(&cutter, text.data, text.size, &shown);
    cutter_finish(&cutter, &shown);
    mark_forged_lines((struct line_start){0}, &shown);
    fwrite(buffer_text(&shown), 1, shown.size, stdout);
    return 0;
}

void stop_session(const struct session *session)
{
    strings changed = session_stop(session);
    FOR_EACH(path, &changed)
        say(CHANGED_IN_BACKGROUND, *path);
    if (path_exists(path_join(undo_store_folder(session->workspace), HELD_FILE)))
        say("changes are still held back from %s: see tsjail held list", session->workspace);
}

static int stop(const struct verb *verb, words arguments)
{
    bool all = false;
    const struct flag flags[] = {
        {"--all", NULL, "Every session or, with an ID, that of every workspace", .is_set = &all},
        WORKSPACE_FLAG,
        {0}};
    strings operands = parse_arguments(verb, arguments, flags, 0, 1);
    if (!all && !operands.count)
        return print_error(
            &(struct error){"the session's ID is missing", "give one, or pass --all"});
    const char *workspace = all ? NULL : choose(operands.items[0]).workspace;
    sessions running = session_list();
    FOR_EACH(session, &running) {
        bool is_meant = (!operands.count || equal(session->name, operands.items[0])) &&
                        (all || equal(session->workspace, workspace));
        if (is_meant)
            stop_session(session);
    }
    return 0;
}

const struct verb session_actions[] = {
    {"list", "", "List the sessions whose jails run", .run = list},
    {"output", "ID", "Print what its background processes have printed", .run = output},
    {"stop", "ID | --all", "End its jail, and all that runs in it", .run = stop},
    {0},
};
