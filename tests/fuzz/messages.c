/* The targets that read a job's files, a harness's messages, a call's address and stored records.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "broker/sockets.h"
#include "grants/grants.h"
#include "harness/harness.h"
#include "run/step_text.h"
#include "spec/profile.h"
#include "stage/store.h"
#include "targets.h"
#include "undo/internal.h"

static struct error error;

/* What is relayed holds no image, carriage return or NUL. */
void fuzz_steps(const char *bytes, size_t size)
{
    AUTO_BUFFER written = {0};
    AUTO_BUFFER summary = {0};
    AUTO_BUFFER outputs = {0};
    buffer_append(&written, bytes, size);
    check_step_summary(&written, &summary, &error);
    require(!strstr(buffer_text(&summary), "![") && !strcasestr(buffer_text(&summary), "<img"));
    if (check_step_outputs(&written, &outputs, &error) == 0)
        require(!strchr(buffer_text(&outputs), '\r') &&
                strlen(buffer_text(&outputs)) == outputs.size);
}

/* No text before a login keeps it in what the job is shown. */
void fuzz_logins(const char *bytes, size_t size)
{
    struct spec spec;
    struct grants grants;
    const char *text =
        arena_format("%s\n\n[http]\n\textraheader = \1\2\3\4\5\n", kept_inside(bytes));
    const char *config = put("job/second/.git/config", text, strlen(text));
    put("job/second/.git/HEAD", "", 0);
    profile_defaults(&spec);
    spec.toolchains = (entries){0};
    spec.workspace = path_absolute("job");
    spec.hide_git_logins = true;
    require(grants_resolve_profile(&grants, &spec, NULL, &error) == 0);
    const struct path_grant *over = grant_over(&grants, config);
    require(over->kind == GRANT_HIDDEN);
    require(memmem(bytes, size, "\1\2\3\4\5", 5) || !strstr(over->stand_in, "\1\2\3\4\5"));
}

/* A shell tool's call is jailed or blocked. */
void fuzz_hook(const char *bytes, size_t size)
{
    AUTO_BUFFER message = {0};
    struct hook_reply reply;
    setenv("XDG_STATE_HOME", path_absolute("state"), 1);
    setenv("CLAUDE_PROJECT_DIR", path_parent(put("project/file", "", 0)), 1);
    buffer_append(&message, bytes, size);
    if (hook_answer(&harnesses[CLAUDE], &message, &(strings){0}, &reply, &error) < 0 ||
        reply.ended_session)
        return;
    AUTO_JSON *answer = reply.answer;
    AUTO_JSON *parsed = NULL;
    json_parse(bytes, size, &parsed, &error);
    require(answer ? strstr(json_line(answer), " hook run ") != NULL
                   : !equal(json_get_text(parsed, "tool_name"), "Bash"));
}

/* An address that the broker accepts is on loopback. Nothing is dialled. */
void fuzz_addresses(const char *bytes, size_t size)
{
    struct spec spec = {.host_network = false};
    struct grants grants = {.spec = &spec};
    struct address to = {.size = (socklen_t)MIN(size, sizeof to.bytes - 1)};
    int pinned = -1;
    memcpy(to.bytes, bytes, to.size);
    if (to.any.sa_family == AF_UNIX ||
        pin_destination(&(struct call){&(struct plan){&grants}}, &to, &pinned) < 0)
        return;
    struct in6_addr host = host_of(&to);
    require(IN6_IS_ADDR_LOOPBACK(&host) ||
            (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET));
}

/* The input is a record of the undo store, and a stage's description. */
void fuzz_records(const char *bytes, size_t size)
{
    put("store/records/1-a", bytes, size);
    const char *folder = path_parent(put("store/stage.json", bytes, size));
    AUTO_CLOSE lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct undo_store store = {.sides = {.folder = folder, .lock = lock}};
    records all = all_records(&store);
    FOR_EACH(record, &all) {
        edits list = {0};
        runs_of(record);
        record_read(&store, record, &list, &error);
        FOR_EACH(edit, &list)
            require(strlen(edit->after.object) <= OBJECT_DIGITS);
    }
    require(read_description(lock, &(struct stage){.sides = store.sides}, &error) < 0);
}
