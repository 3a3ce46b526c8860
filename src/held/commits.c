/*
 * Which content has come from a commit that no jailed run made, and which commits a run has made.
 * Whatever arrives while a jail has processes counts as the jail's, even if git fetched it.
 */
#include "base/path.h"
#include "git/objects.h"
#include "held/internal.h"

enum {
    MOST_COMMITS = 300000,   /* that are walked from one tip */
    MOST_CANDIDATES = 50000, /* that are looked into for one file */
    MOST_REPORTED = 20,      /* new tips in one command */
    MOST_COMPARED = 20000,   /* entries of their trees */
    MOST_BLOB_BYTES = 16 << 20,
};

enum origin {
    BEFORE_ANY_JAIL = 1, /* as are all of its ancestors */
    BY_USER,
    BY_JAIL,
};

struct commit_node {
    struct git_commit commit; /* its tree is NULL if it can't be read */
    enum origin origin;
};

struct repository {
    const char *folder; /* the one that its worktrees have in common */
    struct git_objects *objects;
    tips tips;
    strings made;
    bool is_walked;
    LIST(struct commit_node) commits;
    struct map by_id; /* 1 + the index in `commits` */
};

/* A work tree, and git's folders for it. */
struct checkout {
    const char *top, *own_folder;
    struct repository *repository;
};

static struct repository *repository_at(struct holder *holder, const char *folder)
{
    FOR_EACH(known, &holder->repositories)
        if (equal((*known)->folder, folder))
            return *known;
    struct repository *repository = arena_alloc(sizeof *repository);
    repository->folder = folder;
    repository->tips = update_tips(holder, git_folder_of(folder), &repository->made);
    APPEND(&holder->repositories, repository);
    return repository;
}

static struct git_objects *objects_of(const struct holder *holder, struct repository *repository)
{
    if (!repository->objects)
        repository->objects = git_objects_open(
            host_path(&holder->store->sides, child_path(repository->folder, "objects")));
    return repository->objects;
}

/* Each may hold many descriptors. */
static void close_objects(struct repository *repository)
{
    if (repository->objects)
        git_objects_close(repository->objects);
    repository->objects = NULL;
}

void close_repositories(struct holder *holder)
{
    FOR_EACH(repository, &holder->repositories)
        close_objects(*repository);
    holder->repositories.count = 0;
}

static bool find_checkout(struct holder *holder, const char *top, struct checkout *checkout)
{
    const struct undo_store *store = holder->store;
    const char *folder = child_path(top, ".git");
    struct version dot_git = version_at(&store->now, folder);
    const char *pointer = S_ISREG(dot_git.mode) ? object_text(store, &dot_git, 4096) : NULL;
    if (pointer && starts_with(pointer, "gitdir: "))
        folder = path_on_host_side(&store->sides,
                                   path_normal(host_path(&store->sides, top),
                                               trim(arena_copy(pointer + strlen("gitdir: ")))));
    if (!folder || !git_folder_of(folder) || !S_ISDIR(version_at(&store->now, folder).mode))
        return false;
    bool is_linked = snapshot_find(&store->now, child_path(folder, "commondir"));
    const char *common = is_linked ? path_parent(path_parent(folder)) : folder;
    if (!git_folder_of(common))
        return false;
    *checkout = (struct checkout){top, folder, repository_at(holder, common)};
    return true;
}

static struct commit_node *node_of(const struct repository *repository, const char *id)
{
    size_t place = id ? map_find(&repository->by_id, id) : 0;
    return place ? &repository->commits.items[place - 1] : NULL;
}

/* Gives the origin to each ancestor that has none yet. Returns false if there were too many. */
static bool walk_from(struct repository *repository, const char *tip, enum origin origin)
{
    strings queue = {0};
    APPEND(&queue, tip);
    for (size_t i = 0, first = repository->commits.count; i < queue.count; i++) {
        struct commit_node node = {.origin = origin};
        if (node_of(repository, queue.items[i]))
            continue;
        if (repository->commits.count - first >= MOST_COMMITS)
            return false;
        if (!git_read_commit(repository->objects, queue.items[i], &node.commit))
            node.commit = (struct git_commit){0};
        APPEND(&repository->commits, node);
        map_put(&repository->by_id, queue.items[i], repository->commits.count);
        APPEND_ALL(&queue, &node.commit.parents);
    }
    return true;
}

/* In the order of the log, so that a user's commit on top of a jail's does not claim that too. */
static void walk_history(struct repository *repository)
{
    enum origin users = BEFORE_ANY_JAIL;
    for (size_t i = 0; !repository->is_walked && i < repository->tips.count; i++) {
        const struct tip *tip = &repository->tips.items[i];
        size_t known = repository->commits.count;
        if (!walk_from(repository, tip->id, tip->is_jails ? BY_JAIL : users) && tip->is_jails)
            break;
        if (tip->is_jails && repository->commits.count > known)
            users = BY_USER;
    }
    repository->is_walked = true;
}

static bool is_same_entry(const struct git_tree_entry *a, const struct git_tree_entry *b)
{
    return (a->mode & (S_IFMT | S_IXUSR)) == (b->mode & (S_IFMT | S_IXUSR)) && equal(a->id, b->id);
}

/* A commit vouches only for what it brings, and not for what it has from a jail's commit. */
static bool vouches_for(const struct repository *repository, const struct commit_node *node,
                        const struct git_tree_entry *wanted)
{
    struct git_tree_entry found;
    if (!node || node->origin == BY_JAIL || !node->commit.tree ||
        !git_find(repository->objects, node->commit.tree, wanted->name, &found) ||
        !is_same_entry(&found, wanted))
        return false;
    FOR_EACH(id, &node->commit.parents) {
        const struct commit_node *parent = node_of(repository, *id);
        if (node->origin == BEFORE_ANY_JAIL || (parent && parent->origin == BEFORE_ANY_JAIL))
            continue;
        if (!parent || !parent->commit.tree ||
            !git_find(repository->objects, parent->commit.tree, wanted->name, &found) ||
            is_same_entry(&found, wanted))
            return false;
    }
    return true;
}

/* The commits near HEAD are the likely ones, so they come first. The entry's name is its path. */
static bool is_vouched_for(struct holder *holder, const struct checkout *checkout,
                           const struct git_tree_entry *wanted)
{
    struct repository *repository = checkout->repository;
    walk_history(repository);
    const struct commit_node *head =
        node_of(repository, head_in(holder->store, &holder->store->now, repository->folder,
                                    checkout->own_folder));
    const void *mark = arena_mark();
    bool is_vouched = vouches_for(repository, head, wanted);
    for (size_t i = 0; head && i < head->commit.parents.count; i++)
        is_vouched =
            is_vouched ||
            vouches_for(repository, node_of(repository, head->commit.parents.items[i]), wanted);
    for (size_t i = 0; !is_vouched && i < repository->commits.count && i < MOST_CANDIDATES; i++) {
        size_t from_end = repository->commits.count - 1 - i / 2; /* where the user's latest are */
        is_vouched =
            vouches_for(repository, &repository->commits.items[i % 2 ? from_end : i / 2], wanted);
        arena_release(mark);
    }
    return is_vouched;
}

static void drop_carriage_returns(struct buffer *text)
{
    size_t size = 0;
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            text->data[size++] = text->data[i];
    buffer_resize(text, size);
}

static bool has_users_tip(const struct repository *repository)
{
    FOR_EACH(tip, &repository->tips)
        if (!tip->is_jails)
            return true;
    return false;
}

static bool has_blob(struct git_objects *objects, const char *id)
{
    AUTO_BUFFER content = {0};
    return git_read(objects, id, &content) == GIT_BLOB;
}

bool is_in_trusted_commit(struct holder *holder, const char *path, const struct version *version)
{
    AUTO_BUFFER content = {0};
    struct checkout checkout;
    const char *top = path_parent(path);
    while (!equal(top, ".") && !snapshot_find(&holder->store->now, child_path(top, ".git")))
        top = path_parent(top);
    if (!find_checkout(holder, top, &checkout) || !has_users_tip(checkout.repository) ||
        read_object(holder->store, version, MOST_BLOB_BYTES, &content) < 0)
        return false;
    struct git_objects *objects = objects_of(holder, checkout.repository);
    struct git_tree_entry wanted = {equal(top, ".") ? path : path_relative(path, top), NULL,
                                    S_ISLNK(version->mode) ? S_IFLNK : version->mode};
    for (int converted = false; converted <= true; converted++) { /* as core.autocrlf does */
        const char *id =
            git_id_of(GIT_BLOB, &content, strlen(checkout.repository->tips.items[0].id));
        bool is_new = !equal(id, wanted.id);
        wanted.id = id;
        if (is_new && has_blob(objects, id) && is_vouched_for(holder, &checkout, &wanted))
            return true;
        drop_carriage_returns(&content);
    }
    return false;
}

struct comparison {
    struct holder *holder;
    const struct checkout *checkout;
    const char *commit;
    int budget;
};

static void report_file(const struct comparison *comparison, const struct git_tree_entry *entry)
{
    const char *path = child_path(comparison->checkout->top, entry->name);
    enum host_act act =
        ruling_on(comparison->holder, &(struct edit){path, .after.mode = entry->mode}).kind;
    if (act && !is_vouched_for(comparison->holder, comparison->checkout, entry))
        add_news(comparison->holder, NEWS_COMMITTED, path, comparison->commit);
}

static void compare_trees(struct comparison *comparison, const char *folder, const char *old_id,
                          const char *new_id)
{
    struct git_objects *objects = comparison->checkout->repository->objects;
    git_tree old = {0}, new = {0};
    struct map old_ids = {0};
    if (old_id)
        git_read_tree(objects, old_id, &old);
    git_read_tree(objects, new_id, &new);
    FOR_EACH(entry, &old)
        map_put(&old_ids, entry->name, (size_t)(entry - old.items) + 1);
    FOR_EACH(entry, &new) {
        size_t place = map_find(&old_ids, entry->name);
        const struct git_tree_entry *before = place ? &old.items[place - 1] : NULL;
        if ((before && is_same_entry(before, entry)) || strlen(folder) > MOST_FOLDER_PATH ||
            --comparison->budget < 0)
            continue;
        entry->name = child_path(folder, entry->name);
        if (S_ISDIR(entry->mode))
            compare_trees(comparison, entry->name, before ? before->id : NULL, entry->id);
        else
            report_file(comparison, entry);
    }
}

static bool has_version(const struct holder *holder, const struct git_tree_entry *entry,
                        const struct version *version)
{
    AUTO_BUFFER content = {0};
    if (!entry->mode || !version->mode)
        return !entry->mode && !version->mode;
    return read_object(holder->store, version, MOST_BLOB_BYTES, &content) == 0 &&
           equal(git_id_of(GIT_BLOB, &content, strlen(entry->id)), entry->id);
}

/* Git sees the host's version of a held file, so `git commit -a` commits that. */
static void report_left_out(struct holder *holder, const struct checkout *checkout,
                            const char *old_tree, const char *new_tree)
{
    struct git_objects *objects = checkout->repository->objects;
    struct git_tree_entry old, new;
    FOR_EACH(held, &holder->list) {
        const char *path = held->edit.path;
        if (!held->why || is_undone(held) || held->in_copy || equal(held->run, holder->run) ||
            !is_under(path, checkout->top) || held != latest_held(holder, path))
            continue;
        path = equal(checkout->top, ".") ? path : path_relative(path, checkout->top);
        if (git_find(objects, old_tree, path, &old) && git_find(objects, new_tree, path, &new) &&
            old.mode && !has_version(holder, &new, &held->edit.after))
            add_news(holder, NEWS_NOTICE, "",
                     arena_format("a new commit lacks the held change to %s: if it belongs there, "
                                  "have the user review it, and amend the commit",
                                  held->edit.path));
    }
}

/* Each new tip is compared with what was checked out before. */
static void report_commits(struct holder *holder, const struct checkout *checkout)
{
    struct repository *repository = checkout->repository;
    struct git_commit old = {0}, new;
    if (!repository->made.count)
        return;
    struct git_objects *objects = objects_of(holder, repository);
    const char *head =
        head_in(holder->store, &holder->judged, repository->folder, checkout->own_folder);
    if (head)
        git_read_commit(objects, head, &old);
    for (size_t i = 0; i < repository->made.count && i < MOST_REPORTED; i++) {
        const char *id = repository->made.items[i];
        if (!git_read_commit(objects, id, &new) || !new.tree)
            continue;
        compare_trees(&(struct comparison){holder, checkout, id, MOST_COMPARED}, ".", old.tree,
                      new.tree);
        if (old.tree && !i)
            report_left_out(holder, checkout, old.tree, new.tree);
    }
    repository->made.count = 0;
}

void note_commits(struct holder *holder, const edits *list)
{
    struct map seen = {0};
    struct checkout checkout;
    FOR_EACH(edit, list) {
        const char *folder = git_folder_of(edit->path);
        if (!folder || edit->trivial || !edit->after.mode || map_find(&seen, folder))
            continue;
        map_put(&seen, folder, true);
        if (holder->trusts_no_parser) {
            distrust_next_tips(holder, folder);
            continue;
        }
        if (!find_checkout(holder, path_parent(folder), &checkout) ||
            !is_under(checkout.own_folder, folder)) {
            repository_at(holder, folder); /* which logs its tips */
            continue;
        }
        report_commits(holder, &checkout);
        close_objects(checkout.repository);
    }
}
