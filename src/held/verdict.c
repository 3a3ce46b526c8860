/* Whether a change that the judge has named may reach the host all the same. */
#include <limits.h>

#include "base/mask.h"
#include "base/path.h"
#include "base/units.h"
#include "git/config_edit.h"
#include "held/internal.h"

#define MASK_START "[REDACTED:"
#define MERGE_STRATEGIES " ort recursive resolve octopus ours subtree "
#define REBASE_STEPS                                                                               \
    " pick p reword r edit e squash s fixup f break b drop d label l reset t merge m update-ref "  \
    "u "                                                                                           \
    "noop "

enum { MOST_MASKED_BYTES = 4 * MIB, MOST_TARGETS = 1000 };

struct ruling ruling_on(const struct holder *holder, const struct edit *edit)
{
    struct change change = {edit->path, {[STAGED] = edit->after.mode, [HOST] = edit->before.mode}};
    return judge_change(&holder->judge, &change);
}

const char *governed_folder(const char *path, struct ruling ruling)
{
    return ruling.governed_size ? arena_copy_n(path, ruling.governed_size) : ".";
}

static const char *move_key(const struct snapshot *snapshot, const char *path, struct ruling ruling)
{
    struct version file = version_at(snapshot, path);
    struct version folder = version_at(snapshot, governed_folder(path, ruling));
    return arena_format("%ju %s", (uintmax_t)folder.inode,
                        version_key(path + ruling.governed_size, &file));
}

void index_moves(struct holder *holder, const edits *list)
{
    FOR_EACH(edit, list) {
        struct ruling ruling = *edit->before.object && !edit->after.mode ? ruling_on(holder, edit)
                                                                         : (struct ruling){0};
        if (ruling.kind && ruling.governed_size)
            map_put(&holder->moved, move_key(&holder->judged, edit->path, ruling), true);
    }
}

/* As in `mv lib vendor`: the file is the same, and governs the same folder. A pointer or a link may
 * now lead elsewhere. */
bool is_moved(const struct holder *holder, const struct edit *edit, struct ruling ruling)
{
    return holder->moved.count && ruling.governed_size && ruling.kind != ACT_GIT_POINTER &&
           !S_ISLNK(edit->after.mode) &&
           map_find(&holder->moved, move_key(&holder->store->now, edit->path, ruling));
}

static bool is_word_in(const char *word, const char *list)
{
    return !strchr(word, ' ') && strstr(list, arena_format(" %s ", word));
}

/* Whether all of its ".." come first, so that no link decides where it leads. */
static bool is_straight(const char *path)
{
    while (starts_with(path, "../"))
        path += strlen("../");
    return !strstr(arena_format("/%s/", path), "/../");
}

/* Every folder there is judged as git's. It must belong to a repository above the pointer, since a
 * command could replace any other folder on the way with a link. */
static bool leads_into_own_repository(const struct sides *sides, const char *path,
                                      const char *claim)
{
    const char *folder = host_path(sides, path_parent(path)), *target = path_normal(folder, claim);
    const char *inside = path_on_host_side(sides, target);
    if (!inside || !is_straight(claim) || !equal(path_real(target), target))
        return false;
    const char *git_folder = git_folder_of(inside);
    return is_nested_git_folder(sides, inside) && git_folder &&
           strlen(path) <= MOST_REPOSITORY_PATH &&
           (equal(path_name(git_folder), ".git") || equal(git_folder, OUTSIDE_REPOSITORY)) &&
           is_under(path, path_parent(git_folder));
}

/* The folder that they have in common must be one whose settings are judged by name. */
static bool is_among_worktrees(const struct sides *sides, const char *folder)
{
    const char *common = path_parent(path_parent(folder));
    return equal(path_name(path_parent(folder)), "worktrees") &&
           (equal(path_name(common), ".git") || equal(common, OUTSIDE_REPOSITORY) ||
            is_nested_git_folder(sides, common));
}

static bool is_harmless_pointer(const struct undo_store *store, const struct edit *edit)
{
    const char *path = edit->path, *name = path_name(path);
    const char *text = S_ISREG(edit->after.mode) ? object_text(store, &edit->after, 4 * KIB) : NULL;
    if (!text)
        return false;
    const char *line = arena_copy_n(text, strlen(text) - ends_with(text, "\n"));
    if (!*line || equal(name, "gitdir")) /* which only tells git where a worktree is */
        return true;
    if (equal(name, "commondir"))
        return equal(line, "../..") && is_among_worktrees(&store->sides, path_parent(path));
    return equal(name, ".git") && starts_with(line, "gitdir: ") && !strpbrk(line, "\r\n") &&
           !ends_with(line, " ") &&
           leads_into_own_repository(&store->sides, path, line + strlen("gitdir: "));
}

static bool has_only_plain_steps(const char *todo)
{
    strings lines = split(todo, "\n");
    FOR_EACH(line, &lines) {
        const char *start = *line + strspn(*line, " \t\r");
        if (*start && *start != '#' &&
            !is_word_in(arena_copy_n(start, strcspn(start, " \t\r")), REBASE_STEPS))
            return false;
    }
    return true;
}

static bool names_only_gits_strategies(const char *options)
{
    git_key_changes keys = git_config_changes("", options);
    FOR_EACH(key, &keys)
        if (equal(key->name, "strategy") && !is_word_in(join(&key->after, " "), MERGE_STRATEGIES))
            return false;
    return true;
}

/* Git runs a rebase's `exec` lines, and a program that is named after a merge strategy. */
static bool resumes_harmlessly(const struct undo_store *store, const struct edit *edit)
{
    const char *name = path_name(edit->path);
    const char *text =
        S_ISREG(edit->after.mode) ? object_text(store, &edit->after, 16 * MIB) : NULL;
    if (!text)
        return false;
    if (equal(name, "git-rebase-todo"))
        return has_only_plain_steps(text);
    if (equal(name, "strategy"))
        return is_word_in(trim(arena_copy(text)), MERGE_STRATEGIES);
    return equal(name, "opts") && git_config_is_editable(text) && names_only_gits_strategies(text);
}

/* As in a new worktree, which has the settings that the workspace has. */
static bool is_as_at_top(const struct holder *holder, const struct edit *edit, struct ruling ruling)
{
    if (!ruling.governed_size || (ruling.kind != ACT_RUNS && ruling.kind != ACT_HARNESS))
        return false;
    struct version top = version_at(&holder->judged, edit->path + ruling.governed_size + 1);
    return S_ISREG(top.mode) && same_version(&top, &edit->after);
}

/* Git ignores these, unless the user has linked a hook to one. */
static bool is_unused_sample(const struct undo_store *store, const char *path)
{
    const struct node *hooks = snapshot_find(&store->now, path_parent(path));
    if (!ends_with(path, ".sample") || !equal(path_name(path_parent(path)), "hooks"))
        return false;
    for (uint32_t i = 0; hooks && i < hooks->count; i++) {
        const struct version *hook = &store->now.nodes[hooks->first + i].version;
        if (S_ISLNK(hook->mode) &&
            ends_with(object_text(store, hook, PATH_MAX) ?: ".sample", ".sample"))
            return false;
    }
    return true;
}

/* Removing a file runs nothing. But it would switch off a harness's or a repository's own guards.
 */
static const char *why_removal_is_held(const struct holder *holder, const struct edit *edit,
                                       struct ruling ruling)
{
    const char *owner = path_parent(edit->path);
    if (ruling.kind == ACT_HARNESS)
        owner = governed_folder(edit->path, ruling);
    else if (ruling.kind == ACT_GIT_HOOK && !is_unused_sample(holder->store, edit->path))
        owner = equal(path_name(edit->path), "hooks") ? owner : path_parent(owner);
    else if (ruling.kind != ACT_GIT_CONFIG)
        return NULL;
    if (!S_ISDIR(version_at(&holder->store->now, owner).mode))
        return NULL;
    return ruling.kind == ACT_HARNESS ? "a coding agent's settings" : "git's settings";
}

/* Adds the files at or below a node. Returns false if one is not kept, or if there are too many. */
static bool list_files(const struct snapshot *snapshot, const struct node *node, const char *path,
                       edits *files)
{
    if (!(node->version.flags & KEPT) || files->count > MOST_TARGETS)
        return false;
    if (!S_ISDIR(node->version.mode))
        APPEND(files, (struct edit){path, .after = node->version});
    for (uint32_t i = node->first; i < node->first + node->count; i++)
        if (!list_files(snapshot, &snapshot->nodes[i],
                        child_path(path, snapshot->names + snapshot->nodes[i].name), files))
            return false;
    return true;
}

/* What a link leads to in the workspace, as that snapshot has it. */
static bool list_targets(const struct undo_store *store, const struct snapshot *snapshot,
                         const char *path, const struct version *link, edits *files)
{
    const char *text = S_ISLNK(link->mode) ? object_text(store, link, PATH_MAX) : NULL;
    const char *folder = host_path(&store->sides, path_parent(path));
    const char *target =
        text ? path_on_host_side(&store->sides, path_real(path_join(folder, text))) : NULL;
    const struct node *node = target ? snapshot_find(snapshot, target) : NULL;
    return !target || (node ? list_files(snapshot, node, target, files)
                            : !path_exists(host_path(&store->sides, target)));
}

void accept_version(struct holder *holder, const struct snapshot *snapshot, const char *path,
                    const struct version *version)
{
    edits targets = {0};
    note_accepted(holder, version_key(path, version));
    list_targets(holder->store, snapshot, path, version, &targets);
    FOR_EACH(target, &targets)
        note_accepted(holder, version_key(target->path, &target->after));
}

/* Threat: a command removes a protected link, changes its target, and brings the link back. */
static bool has_known_targets(struct holder *holder, const struct edit *edit)
{
    edits targets = {0};
    if (!list_targets(holder->store, &holder->store->now, edit->path, &edit->after, &targets))
        return false;
    FOR_EACH(target, &targets)
        if (!is_accepted(holder, version_key(target->path, &target->after)) &&
            (holder->trusts_no_parser ||
             !is_in_trusted_commit(holder, target->path, &target->after)))
            return false;
    return true;
}

static const char *why_content_is_held(struct holder *holder, const struct edit *edit,
                                       struct ruling ruling)
{
    if (holder->trusts_no_parser && ruling.kind != ACT_GIT_HOOK)
        return "judging it had failed";
    switch (ruling.kind) {
    case ACT_HARNESS:
        return "a coding agent's settings";
    case ACT_GIT_CONFIG:
        return "git's settings";
    case ACT_GIT_HOOK:
        return is_unused_sample(holder->store, edit->path) ? NULL : "a git hook";
    case ACT_GIT_POINTER:
        return is_harmless_pointer(holder->store, edit) ? NULL
                                                        : "it tells git where a repository is";
    case ACT_GIT_RESUMES:
        return resumes_harmlessly(holder->store, edit) ? NULL : "git runs it when a rebase goes on";
    case ACT_GIT_FOLDER:
        return "it makes a repository of a folder with settings in it";
    default:
        return is_in_trusted_commit(holder, edit->path, &edit->after) ? NULL
                                                                      : "the host may run it";
    }
}

const char *why_held(struct holder *holder, const struct edit *edit, struct ruling ruling)
{
    const struct version *before = &edit->before, *after = &edit->after;
    bool has_content = after->mode && !S_ISDIR(after->mode);
    const char *why = NULL;
    if (!has_content && before->mode && !S_ISDIR(before->mode) &&
        !is_accepted(holder, removal_key(edit)))
        why = why_removal_is_held(holder, edit, ruling);
    else if (has_content && !is_moved(holder, edit, ruling) &&
             !is_as_at_top(holder, edit, ruling) &&
             !is_accepted(holder, version_key(edit->path, after)))
        why = why_content_is_held(holder, edit, ruling);
    if (!why && S_ISLNK(after->mode) && !has_known_targets(holder, edit))
        why = "it links to a file that a command may have written";
    /* What the host had may come back, as it does after git stash. */
    if (!why && *before->object && (ruling.kind == ACT_RUNS || ruling.kind == ACT_GIT_RESUMES))
        accept_version(holder, &holder->judged, edit->path, before);
    return why;
}

static size_t count_masks(const char *text)
{
    size_t count = 0;
    for (; (text = strstr(text, MASK_START)); text++)
        count++;
    return count;
}

static size_t count_secrets(const char *text)
{
    size_t all = count_masks(masked(text)), already = count_masks(text);
    return all > already ? all - already : 0;
}

/* As when a model writes back the text that it was shown. A page that only mentions a mask has lost
 * no secret. */
bool has_mask_for_secret(const struct undo_store *store, const struct edit *edit)
{
    if (!S_ISREG(edit->before.mode) || !S_ISREG(edit->after.mode) ||
        edit->after.size > MOST_MASKED_BYTES)
        return false;
    const void *mark = arena_mark();
    const char *after = object_text(store, &edit->after, MOST_MASKED_BYTES);
    const char *before =
        after && count_masks(after) ? object_text(store, &edit->before, MOST_MASKED_BYTES) : NULL;
    bool has = before && count_masks(after) > count_masks(before) &&
               count_secrets(after) < count_secrets(before);
    arena_release(mark);
    return has;
}
