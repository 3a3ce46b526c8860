#include "trust/host_runs.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "confine/confine.h"

/* Deep enough for .git/hooks/NAME and .husky/_/NAME. */
enum { LINK_DEPTH = 2, MOST_ENTRIES = 50000, MOST_PATH_BYTES = 32 << 20, BYTES_PER_PATH = 64 };

bool host_runs_spend(struct host_runs *found, size_t bytes)
{
    found->path_bytes += bytes + BYTES_PER_PATH;
    found->incomplete |= found->path_bytes > MOST_PATH_BYTES;
    return found->path_bytes <= MOST_PATH_BYTES;
}

static bool add_once(struct host_runs *found, const char *path, enum host_use use)
{
    if (map_get(&found->seen, path, strlen(path)))
        return false;
    map_set(&found->seen, path, strlen(path), true);
    APPEND(&found->paths, (struct host_path){path, use});
    return true;
}

/* Returns 0, or the errno that stopped it. */
static int follow(struct host_runs *found, const char *path, struct resolved *target)
{
    int cause = path_resolve(path, target) < 0 ? errno : 0;
    FOR_EACH(link, &target->links) {
        host_runs_spend(found, strlen(link->path) + strlen(link->text));
        add_once(found, link->path, HOST_FOLLOWS);
    }
    if (cause == EACCES)
        APPEND(&found->unreadable, path);
    return cause;
}

static void add_at_depth(struct host_runs *found, const char *path, enum host_use use, int depth);

static void follow_links_in(struct host_runs *found, const char *folder, int depth)
{
    DIR *stream = depth < LINK_DEPTH ? opendir(folder) : NULL;
    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        if (++found->entries > MOST_ENTRIES ||
            !host_runs_spend(found, entry->d_type == DT_REG ? 0 : strlen(folder))) {
            found->incomplete = true;
            break;
        }
        if (entry->d_type == DT_REG || equal(entry->d_name, ".") || equal(entry->d_name, ".."))
            continue;
        if (entry->d_type == DT_DIR)
            follow_links_in(found, path_join(folder, entry->d_name), depth + 1);
        else
            add_at_depth(found, path_join(folder, entry->d_name), HOST_RUNS, depth + 1);
    }
    if (stream)
        closedir(stream);
}

static void add_at_depth(struct host_runs *found, const char *path, enum host_use use, int depth)
{
    struct resolved target;
    if (!host_runs_spend(found, strlen(path)))
        return;
    int cause = follow(found, path, &target);
    if (cause == ENAMETOOLONG || cause == ELOOP || path_within(found->workspace, target.path))
        return;
    if (add_once(found, target.path, use) && !cause && S_ISDIR(target.mode))
        follow_links_in(found, target.path, depth);
}

void host_runs_add(struct host_runs *found, const char *path, enum host_use use)
{
    add_at_depth(found, path, use, 0);
}

void host_runs_add_links(struct host_runs *found, const char *path)
{
    follow(found, path, &(struct resolved){0});
}

/* The helper's answer has a word for each path: one of these or an enum host_use, and then the
 * path. */
enum { TAG_UNREADABLE = 'u', TAG_INCOMPLETE = 'i', TAG_LIST = 'l', TAG_USE = '0' };

struct git_question {
    struct host_runs *found;
    const strings *folders;
};

static strings answer_from_git(void *context)
{
    const struct git_question *question = context;
    struct host_runs *found = question->found;
    size_t known = found->paths.count;
    strings answer = {0};
    found->unreadable = (strings){0};
    host_runs_add_git(found, found->workspace);
    FOR_EACH(folder, question->folders)
        if (!equal(*folder, found->workspace))
            host_runs_add_git(found, *folder);
    for (const struct host_path *file = found->paths.items + known; known++ < found->paths.count;
         file++)
        APPEND(&answer, arena_format("%c%s", TAG_USE + file->use, file->path));
    FOR_EACH(path, &found->unreadable)
        APPEND(&answer, arena_format("%c%s", TAG_UNREADABLE, *path));
    FOR_EACH(path, &found->git_lists)
        APPEND(&answer, arena_format("%c%s", TAG_LIST, *path));
    if (found->incomplete)
        APPEND(&answer, arena_format("%c", TAG_INCOMPLETE));
    return answer;
}

int host_runs_ask_git(struct host_runs *found, const strings *folders, struct error *error)
{
    strings answer = {0};
    struct confined_task task = {"git.bpf", .run = answer_from_git,
                                 &(struct git_question){found, folders}};
    if (run_confined(&task, &answer) < 0)
        return fail_errno(error, "cannot read git's files, to find what must be protected");
    FOR_EACH(word, &answer) {
        /* Made normal, since a ".." would carry the mounts that protect it out of the grants. */
        const char *path = path_normal("/", *word + (**word != 0));
        found->incomplete |= **word == TAG_INCOMPLETE;
        if (**word == TAG_UNREADABLE)
            APPEND(&found->unreadable, *word + 1);
        else if (**word == TAG_LIST)
            APPEND(&found->git_lists, path);
        else if (**word >= TAG_USE && **word <= TAG_USE + HOST_LISTS)
            APPEND(&found->paths, (struct host_path){path, **word - TAG_USE});
    }
    return 0;
}
