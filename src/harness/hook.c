/* From a harness's message to the hook's answer. The model wrote part of the message. */
#include <inttypes.h>
#include <sys/prctl.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/text.h"
#include "harness/internal.h"

#define MAY_CHANGE_FOLDER "\\b(cd|pushd|popd|source)\\b"

static const char *session_name(const struct harness *harness, json *message)
{
    const char *id = json_get_text(message, "session_id");
    if (!id || !*id)
        return NULL;
    const char *name = arena_format("%s-%s", harness->name, id);
    return is_plain_name(name)
               ? name
               : arena_format("%s-%016" PRIx64, harness->name, quick_hash(id, strlen(id)));
}

static bool has_option(const strings *options, const char *start)
{
    FOR_EACH(option, options)
        if (starts_with(*option, start))
            return true;
    return false;
}

static int add_workspace(strings *all, const struct harness *harness, struct place place,
                         const strings *options, struct error *error)
{
    strings folders = project_folders(harness, place.project, place.workspace);
    if (!has_option(options, "--workspace=") &&
        path_within(path_real(caller_home()), place.workspace)) {
        error_set(error, "%s holds the home folder, so it is not made writable", place.workspace);
        return with_hint(error, "ask the user to start %s in a project's folder", harness->title);
    }
    APPEND(all, arena_format("--workspace=%s", place.workspace));
    /* Threat: a command writes project settings that switch the hook off at once. opencode reads
     * them only when it starts. */
    FOR_EACH(folder, &folders)
        if (harness->kind != OPENCODE)
            APPEND(all, arena_format(TICKET_SETTINGS "=%s", *folder));
    return 0;
}

static bool runs_in_background(json *message)
{
    json *input = json_get(message, "tool_input");
    return json_get_bool(input, "run_in_background") || json_get_bool(input, "is_background") ||
           equal(json_get_text(message, "tool_name"), "Monitor");
}

/* Claude Code keeps the folder that a command ended in. The others name one for each command. */
static bool keeps_folder(const struct harness *harness, json *input)
{
    struct regex *words = regex_compile(MAY_CHANGE_FOLDER, REGEX_BYTES, &(struct error){0});
    const char *command = json_get_text(input, "command");
    return harness->kind == CLAUDE && !json_get_bool(input, "run_in_background") &&
           regex_find(words, command, strlen(command), 0, NULL) == REGEX_MATCH;
}

static const char *jailed_command(const struct harness *harness, json *message, const char *session,
                                  const strings *options, struct error *error)
{
    json *input = json_get(message, "tool_input");
    struct wrapping wrapping = {harness, json_get_text(input, "command")};
    struct place place;
    /* The harness has its own deadline, cuts long output itself, and varies its shell's PATH. */
    strings all =
        split("--profile=coding --timeout=none --max-output=none --any-path --chdir=.", " ");
    APPEND(&all, arena_format("--session=%s", session));
    if (harness->kind == CODEX) /* whose model may ask for a terminal, to type on */
        APPEND(&all, "--auto-tty");
    if (conversation_place(harness, session, &place, error) < 0)
        return NULL;
    follow_into_worktree(harness, json_get_text(message, "cwd"), &place);
    if (add_workspace(&all, harness, place, options, error) < 0)
        return NULL;
    APPEND_ALL(&all, options);
    /* A server's record would hold every edit made while it ran. */
    if (runs_in_background(message))
        APPEND(&all, TICKET_BACKGROUND);
    if (keeps_folder(harness, input)) {
        APPEND(&all, "--keep-fd=9");
        wrapping.folder_file = path_join(session_files(session), random_hex(4));
    }
    wrapping.ticket = ticket_write(session, &all, error);
    return wrapping.ticket ? wrap_command(&wrapping, error) : NULL;
}

static json *answer_with(const struct harness *harness, json *input, const char *command)
{
    json *answer = json_object_new_object();
    json *output = json_set(answer, "hookSpecificOutput", json_object_new_object());
    json_set_text(output, "hookEventName", harness->event);
    /* Codex takes no new input without this, and still asks. The others would stop asking. */
    if (harness->kind == CODEX)
        json_set_text(output, "permissionDecision", "allow");
    json_set_text(input, "command", command);
    json_set(output, harness->kind == GEMINI ? "tool_input" : "updatedInput",
             json_object_get(input));
    return answer;
}

/* The harness's own profile sets the variable, and jails can't be nested. */
static bool is_already_jailed(const struct harness *harness)
{
    return equal(nonempty_env("TSJAIL_HARNESS"), harness->name) &&
           prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 && prctl(PR_GET_SECCOMP) == 2;
}

/* The only calls that pass as they are. A tool that is new, and has a command, is not among them.
 */
static bool runs_no_command(const struct harness *harness, const char *tool, json *input)
{
    strings shell_tools = split(harness->shell_tools, "|");
    if (strings_contain(&shell_tools, tool))
        return equal(tool, "Monitor") && json_get(input, "ws") && !json_get(input, "command");
    if (starts_with(tool, "discovered_tool_")) /* Gemini CLI runs tools.callCommand for these */
        return false;
    /* The "command" of these three is a patch, or a skill's name. */
    return equal(tool, "apply_patch") || equal(tool, "Skill") || equal(tool, "SlashCommand") ||
           starts_with(tool, "mcp_") ||
           (json_object_is_type(input, json_type_object) && !json_get(input, "command") &&
            !json_get(input, "cmd"));
}

static int answer_tool_use(const struct harness *harness, json *message, const char *session,
                           const strings *options, struct hook_reply *reply, struct error *error)
{
    json *input = json_get(message, "tool_input");
    const char *tool = json_get_text(message, "tool_name"), *text = json_get_text(input, "command");
    strings shell_tools = split(harness->shell_tools, "|");
    if (tool && runs_no_command(harness, tool, input))
        return 0;
    if (!tool || !json_object_is_type(input, json_type_object))
        return fail(error, "the message has no tool_name, or no tool_input");
    if (!strings_contain(&shell_tools, tool))
        return fail(error, "the tool %s can't be jailed", tool);
    if (!text || strlen(text) != (size_t)json_object_get_string_len(json_get(input, "command")))
        return fail(error, "the command is not a text, or holds a NUL");
    const char *line = jailed_command(harness, message, session, options, error);
    if (line && !json_get_bool(message, "is_probe"))
        replace_file(last_use_file(harness), "", 0, &(struct error){0});
    reply->answer = line ? answer_with(harness, input, line) : NULL;
    return line ? 0 : -1;
}

int hook_answer(const struct harness *harness, const struct buffer *text, const strings *options,
                struct hook_reply *reply, struct error *error)
{
    AUTO_JSON *message = NULL;
    *reply = (struct hook_reply){0};
    if (json_parse(buffer_text(text), text->size, &message, error) < 0)
        return with_place(error, "the message is not JSON");
    const char *event = json_get_text(message, "hook_event_name");
    const char *session = session_name(harness, message);
    if (!session || (!equal(event, harness->event) && !equal(event, END_EVENT))) {
        error_set(error, "the message is not a %s or " END_EVENT " of %s, with a session_id",
                  harness->event, harness->title);
        return with_hint(error, "run tsjail setup %s again, or update tsjail", harness->name);
    }
    if (is_already_jailed(harness))
        return 0;
    if (equal(event, harness->event))
        return answer_tool_use(harness, message, session, options, reply, error);
    remove_session_files(session);
    reply->ended_session = session;
    return 0;
}
