/* The targets that read what a command can shape: its files, its messages and its memory. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "git/config_edit.h"
#include "git/index.h"
#include "git/pack.h"
#include "git/refs.h"
#include "job/exec_call.h"
#include "job/internal.h"
#include "run/run.h"
#include "spec/profile.h"
#include "targets.h"
#include "trust/host_runs.h"

const char *put(const char *name, const char *bytes, size_t size)
{
    const char *path = path_absolute(name);
    make_folders(path_parent(path));
    AUTO_CLOSE fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    require(write_all(fd, bytes, size) == 0);
    return path;
}

/* With a letter before each slash, no path in it can lead out of the fuzzer's folder. */
const char *kept_inside(const char *text)
{
    struct buffer inside = {0};
    for (; *text; text++)
        buffer_format(&inside, *text == '/' ? "a%c" : "%c", *text);
    return buffer_to_arena(&inside);
}

void fuzz_git(const char *bytes, size_t size)
{
    AUTO_BUFFER listed = {0};
    git_index_meaning(bytes, size, &listed);
    git_index_list(bytes, size, &(git_entries){0});
    git_config_parse(&(struct git_config){FOLLOW_NO_INCLUDES}, "/config", bytes);
    const char *text = kept_inside(bytes), *pointer = arena_copy_n(text, strcspn(text, "\n"));
    const char *config = put("repo/.git/config", text, strlen(text));
    put("repo/.git/worktrees/w/commondir", pointer, strlen(pointer));
    put("repo/.git/worktrees/w/gitdir", pointer, strlen(pointer));
    git_config_read(&(struct git_config){FOLLOW_MATCHING_INCLUDES, path_parent(config)}, config);
    struct host_runs found = {path_absolute("repo")};
    setenv("HOME", found.workspace, 1);
    host_runs_add_git(&found, found.workspace);
    require(map_get(&found.seen, config, strlen(config)));
}

/* The input is a pack, a loose object, a delta, and each kind of file that holds refs. The pack's
 * index has one object, where the first byte says. */
void fuzz_objects(const char *bytes, size_t size)
{
    static const char id[] = "0000000000000000000000000000000000000000";
    enum { FAN_OUT_AT = 8, OFFSET_AT = FAN_OUT_AT + 256 * 4 + 20 + 4 };
    char index[OFFSET_AT + 4] = "\377tOc\0\0\0\2";
    AUTO_BUFFER content = {0};
    AUTO_BUFFER input = {0};
    for (size_t i = 0; i < 256; i++)
        index[FAN_OUT_AT + 4 * i + 3] = 1;
    index[OFFSET_AT + 3] = *bytes;
    put("objects/pack/p.idx", index, sizeof index);
    put("objects/pack/p.pack", bytes, size);
    put(arena_format("objects/00/%s", id + 2), bytes, size);
    struct git_objects *objects = git_objects_open("objects");
    require(!git_read(objects, id, &content));
    buffer_append(&input, bytes, size);
    apply_delta(&input, &input, &content);
    git_objects_close(objects);
    git_parse_reftable(bytes, size, &(git_refs){0});
    git_parse_packed_refs(bytes, &(git_refs){0});
    for (enum git_type type = GIT_COMMIT; type <= GIT_TREE; type++) {
        const char *true_id = git_id_of(type, &input, strlen(id));
        const char *header = arena_format("%s %zu", type == GIT_TREE ? "tree" : "commit", size);
        buffer_resize(&content, 0);
        buffer_append(&content, header, strlen(header) + 1);
        buffer_append(&content, bytes, size);
        uLongf packed_size = compressBound(content.size);
        uint8_t *packed = arena_alloc(packed_size);
        compress(packed, &packed_size, (const uint8_t *)content.data, content.size);
        const char *path =
            put(arena_format("true/%.2s/%s", true_id, true_id + 2), (char *)packed, packed_size);
        objects = git_objects_open("true");
        require(git_read(objects, true_id, &content) == type);
        git_read_commit(objects, true_id, &(struct git_commit){0});
        git_find(objects, true_id, "a/b", &(struct git_tree_entry){0});
        git_objects_close(objects);
        unlink(path);
    }
}

/* The first half is changed into the second. If both are plain, that leaves no key different. */
void fuzz_git_settings(const char *text, size_t size)
{
    const char *before = arena_format("[core]\n%.*s", (int)(size / 2), text);
    const char *after = arena_format("[core]\n%s", text + size / 2);
    git_key_changes list = git_config_changes(before, after);
    const char *changed = git_config_with(before, &list);
    if (git_config_adds_plain_lines("", before) && git_config_adds_plain_lines("", after))
        require(!git_config_changes(changed, after).count);
}

static void make_links(void)
{
    static const char *const links[][2] = {
        {"b", "t/a/l"}, {"../a/l/.", "t/a/m"}, {"o", "t/a/o"}, {"no", "t/a/n"}};
    put("t/a/b/f", "", 0);
    for (size_t i = 0; i < COUNT(links); i++)
        require(symlink(links[i][0], links[i][1]) == 0 || read_link(AT_FDCWD, links[i][1]));
}

void fuzz_paths(const char *text, size_t size)
{
    char real[PATH_MAX];
    struct resolved found;
    const char *normal = path_normal("/w", text), *ends = arena_format("%s/", normal);
    require(*normal == '/' && strlen(normal) <= size + 3 && !strstr(normal, "//") &&
            !strstr(ends, "/../") && equal(path_normal("/", normal), normal));
    const char *path = arena_format("%s/%s", path_absolute("t/a"), text);
    if (strstr(text, "..") && strstr(strstr(text, "..") + 1, ".."))
        return;
    make_links();
    bool exists = path_resolve(path, &found) == 0;
    if (realpath(path, real) && strlen(path) < PATH_MAX)
        require(exists && equal(found.path, real));
    require(path_expand_all(path, NULL).count >= path_expand(path).count);
}

static void plan_run(struct run *run, struct spec *spec)
{
    profile_defaults(spec);
    spec->toolchains = (entries){0};
    run_init(run, spec);
    require(run_plan(run) == 0);
}

void fuzz_hints(const char *text, size_t size)
{
    struct spec spec;
    struct run run;
    plan_run(&run, &spec);
    struct facts *facts = &run.job.facts;
    facts->finished = true;
    facts->ending.wait_status = W_EXITCODE(1, 0);
    run.job.output.summary.clues = find_clues("", arena_copy_n(text, size));
    facts->lookups = look_up_clues(facts);
    strings hints = report_make(facts).hints;
    const char *advice = hints.count ? strstr(hints.items[0], "add --ro ") : NULL;
    require(hints.count <= 1 && (!advice || !(strstr(advice, "/.") || strchr(advice, '*'))));
    run_free(&run);
}

/* The input is the caller's memory and also a script. Its first bytes choose the pointers. */
void fuzz_exec(const char *bytes, size_t size)
{
    enum { WORDS = 4 };
    uint64_t argv[WORDS + 1] = {0};
    struct command command;
    commands interpreters = {0};
    if (size < WORDS + 1)
        return;
    const char *text = kept_inside(bytes + WORDS + 1), *script = put("script", text, strlen(text));
    for (size_t i = 0; i < WORDS; i++)
        argv[i] =
            (uint8_t)bytes[i] < size ? (uintptr_t)bytes + (uint8_t)bytes[i] : (uint8_t)bytes[i] % 2;
    bool at = bytes[WORDS] & 1;
    struct seccomp_notif request = {.pid = (uint32_t)getpid(),
                                    .data.nr = at ? SYS_execveat : SYS_execve};
    request.data.args[0] = (uint64_t)(bytes[WORDS] & 2 ? AT_FDCWD : -1);
    request.data.args[at] = (uintptr_t)(bytes[WORDS] & 4 ? script : text);
    request.data.args[at + 1] = (uintptr_t)argv;
    struct grants grants = {.workspace = "/w"};
    AUTO_CLOSE memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (read_exec_call(&(struct plan){&grants, .workspace = grants.workspace}, &request, memory,
                       &command, &interpreters) == 0)
        require(command.argv.count >= 1 && command.argv.count <= WORDS);
}
