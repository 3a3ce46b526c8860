/* Which settings of a repository a command may change for the host: an allowlist of keys and
 * values.
 */
#include <fnmatch.h>

#include "base/path.h"
#include "base/regex.h"
#include "git/config_edit.h"
#include "held/internal.h"

#define HOST "(?:[A-Za-z0-9][A-Za-z0-9._-]*|\\[[0-9A-Fa-f:]+\\])"
#define USER "(?:[A-Za-z0-9][A-Za-z0-9._%:+-]*@)?"
#define SCP_USER "(?:[A-Za-z0-9][A-Za-z0-9._-]*@)?"
#define PLACE "[A-Za-z0-9._~/%+@=,-]*"
#define URL                                                                                        \
    "(?:https|ssh)://" USER HOST "(?::[0-9]+)?(?:/" PLACE ")?|" SCP_USER HOST ":(?!//|-)" PLACE
#define SUBSECTION "(?![-.])(?!.*\\.\\.)[^\\x00-\\x20\\x7f]*"

enum value_rule {
    BY_PATTERN,
    IS_URL,       /* https or ssh, and the first that this name has had */
    OF_A_REMOTE,  /* by the pattern, and the subsection is a remote that has a URL */
    NAMES_REMOTE, /* or git would take the name for a path */
    IS_WORK_TREE, /* of a submodule, inside the workspace */
};

/* Globs for SECTION.NAME, whatever the subsection. */
static const struct {
    const char *keys, *pattern;
    enum value_rule rule;
} harmless[] = {
    {"user.name user.email author.name author.email committer.name committer.email advice.* "
     "color.* "
     "branch.description branch.rebase branch.*-merge-base branch.autosetup* branch.sort "
     "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase "
     "core.symlinks core.precomposeunicode core.autocrlf core.eol core.safecrlf core.quotepath "
     "core.abbrev core.whitespace core.sparsecheckout core.sparsecheckoutcone core.untrackedcache "
     "core.compression core.longpaths index.sparse index.version extensions.objectformat "
     "extensions.worktreeconfig extensions.relativeworktrees init.defaultbranch pull.rebase "
     "pull.ff "
     "push.default push.autosetupremote fetch.prune merge.ff merge.conflictstyle diff.renames "
     "diff.algorithm rebase.autostash rebase.autosquash rerere.enabled gc.auto gc.autodetach "
     "maintenance.auto maintenance.autodetach submodule.active lfs.repositoryformatversion "
     "lfs.access",
     "(?s).*"},
    {"branch.merge", "refs/\\S+"},
    {"extensions.refstorage", "files|reftable"},
    {"submodule.update", "checkout|rebase|merge|none"},
    {"remote.url submodule.url", URL, IS_URL},
    {"remote.fetch", "\\+?refs/[^\\s:]+:refs/(?:remotes|tags)/\\S+", OF_A_REMOTE},
    {"remote.tagopt", "--tags|--no-tags", OF_A_REMOTE},
    {"remote.prune remote.promisor remote.gh-resolved", "[\\w/.-]+", OF_A_REMOTE},
    {"remote.partialclonefilter", "blob:none|blob:limit=\\w+|tree:\\d+", OF_A_REMOTE},
    {"branch.remote branch.pushremote remote.pushdefault extensions.partialclone", ".+",
     NAMES_REMOTE},
    {"core.worktree", "(?:\\.\\./)+[^.].*", IS_WORK_TREE},
};

struct sorter {
    struct holder *holder;
    const char *path;
    strings remotes; /* that will have a URL on the host */
};

/* `slot` keeps the compiled pattern. */
static bool matches_whole(struct regex **slot, const char *pattern, const char *text)
{
    *slot = *slot
                ?: regex_compile(arena_format("\\A(?:%s)\\z", pattern), REGEX_BYTES,
                                 &(struct error){0});
    return regex_find(*slot, text, strlen(text), 0, NULL) == REGEX_MATCH;
}

static size_t row_of(const struct git_key_change *key)
{
    const char *name = arena_format("%s.%s", key->section, key->name);
    size_t row = 0;
    for (; row < COUNT(harmless); row++) {
        strings globs = split(harmless[row].keys, " ");
        FOR_EACH(glob, &globs)
            if (fnmatch(*glob, name, 0) == 0)
                return row;
    }
    return row;
}

static const char *key_with_values(const char *path, const struct git_key_change *key,
                                   const strings *values)
{
    return arena_format("key %s\n%s\n%zu\n%s", path, git_key_name(key), values->count,
                        join(values, "\n"));
}

static const char *had_url_key(const char *path, const struct git_key_change *key)
{
    return arena_format("had %s\n%s", path, git_key_name(key));
}

static bool is_work_tree(const struct sorter *sorter, const char *value)
{
    const struct sides *sides = &sorter->holder->store->sides;
    const char *tree = path_normal(host_path(sides, path_parent(sorter->path)), value);
    return strstr(sorter->path, "/modules/") && equal(path_real(tree), tree) &&
           !strstr(value + strspn(value, "./"), "..") && path_within(tree, sides->workspace) &&
           !git_folder_of(path_relative(tree, sides->workspace));
}

static bool follows_rule(const struct sorter *sorter, const struct git_key_change *key,
                         enum value_rule rule, const char *value)
{
    switch (rule) {
    case IS_URL: /* Threat: a command removes a remote, and the next adds it with another URL. */
        return !key->before.count && key->after.count == 1 &&
               !is_accepted(sorter->holder, had_url_key(sorter->path, key));
    case OF_A_REMOTE:
        return strings_contain(&sorter->remotes, key->subsection);
    case NAMES_REMOTE:
        return equal(value, ".") || strings_contain(&sorter->remotes, value);
    case IS_WORK_TREE:
        return is_work_tree(sorter, value);
    default:
        return true;
    }
}

/* Git takes the name of a remote that is gone for a path. A folder there is judged as any other. */
static bool has_namesake(const struct sorter *sorter, const struct git_key_change *key)
{
    const char *top = path_parent(git_folder_of(sorter->path) ?: sorter->path);
    for (int with_suffix = false; with_suffix <= true; with_suffix++) {
        const char *path =
            child_path(top, arena_format("%s%s", key->subsection, with_suffix ? ".git" : ""));
        mode_t mode = version_at(&sorter->holder->store->now, path).mode;
        if (mode && !S_ISDIR(mode))
            return true;
    }
    return false;
}

bool is_named_like_former_remote(struct holder *holder, const struct edit *edit)
{
    const char *name = path_name(edit->path), *top = path_parent(edit->path);
    struct git_key_change key = {
        "remote", arena_copy_n(name, strlen(name) - (ends_with(name, ".git") ? strlen(".git") : 0)),
        "url"};
    return edit->after.mode && !S_ISDIR(edit->after.mode) &&
           (is_accepted(holder, had_url_key(child_path(top, ".git/config"), &key)) ||
            (equal(top, ".") &&
             is_accepted(holder, had_url_key(OUTSIDE_REPOSITORY "/config", &key))));
}

static bool is_harmless(const struct sorter *sorter, const struct git_key_change *key)
{
    static struct regex *patterns[COUNT(harmless)], *subsections;
    size_t row = row_of(key);
    if (is_accepted(sorter->holder, key_with_values(sorter->path, key, &key->after)))
        return true;
    if (row == COUNT(harmless) || !matches_whole(&subsections, SUBSECTION, key->subsection))
        return false;
    if (!key->after.count && harmless[row].rule == IS_URL && equal(key->section, "remote"))
        return !has_namesake(sorter, key);
    FOR_EACH(value, &key->after)
        if (!matches_whole(&patterns[row], harmless[row].pattern, *value) ||
            !follows_rule(sorter, key, harmless[row].rule, *value))
            return false;
    return true;
}

static bool is_url(const struct git_key_change *key)
{
    return equal(key->name, "url") &&
           (equal(key->section, "remote") || equal(key->section, "submodule"));
}

/* Where a remote leads is for the user to check, but it runs nothing until a push. */
static bool may_run_code(const struct git_key_change *key)
{
    size_t row = row_of(key);
    if (!key->after.count)
        return false;
    return row == COUNT(harmless) || strchr("-.", *key->subsection ?: ' ') ||
           (harmless[row].rule != OF_A_REMOTE && harmless[row].rule != NAMES_REMOTE &&
            !is_url(key)) ||
           strstr(join(&key->after, " "), "::");
}

static void find_remotes(struct sorter *sorter, const char *host, const git_key_changes *list)
{
    git_key_changes present = git_config_changes("", host);
    FOR_EACH(key, &present)
        if (is_url(key) && equal(key->section, "remote"))
            APPEND(&sorter->remotes, key->subsection);
    FOR_EACH(key, list)
        if (is_url(key) && equal(key->section, "remote") && is_harmless(sorter, key))
            APPEND(&sorter->remotes, key->subsection);
}

struct version keep_config(struct holder *holder, const char *text, mode_t mode)
{
    struct version version = {.mode = S_ISREG(mode) ? mode : S_IFREG | 0644, .flags = KEPT};
    int64_t grown = keep_text(holder->store->sides.roots[STAGED], text, &version);
    holder->store->now.header.store_bytes += grown > 0 ? grown : 0;
    return version;
}

const char *config_text(const struct undo_store *store, const struct version *version)
{
    if (!version->mode)
        return "";
    const char *text =
        S_ISREG(version->mode) ? object_text(store, version, MOST_CONFIG_BYTES) : NULL;
    return text && git_config_is_editable(text) ? text : NULL;
}

static const char *with_changes(const char *text, const char *before, const char *after)
{
    git_key_changes list = git_config_changes(before, after);
    return equal(text, before) ? after : git_config_with(text, &list);
}

const char *config_with_held(const struct holder *holder, const struct held_change *held,
                             const struct version *host)
{
    const char *before = config_text(holder->store, &held->edit.before);
    const char *after = config_text(holder->store, &held->edit.after);
    const char *text = config_text(holder->store, host);
    return ruling_on(holder, &held->edit).kind == ACT_GIT_CONFIG && held->edit.after.mode &&
                   before && after && text
               ? with_changes(text, before, after)
               : NULL;
}

void accept_config_keys(struct holder *holder, const struct held_change *held)
{
    git_key_changes list = git_config_changes(config_text(holder->store, &held->edit.before),
                                              config_text(holder->store, &held->edit.after));
    FOR_EACH(key, &list)
        if (key->after.count)
            note_accepted(holder, key_with_values(held->edit.path, key, &key->after));
}

/* Returns the keys that pass, and leaves the names of the others in `refused`. */
static git_key_changes sort_keys(struct holder *holder, const struct config_change *change,
                                 const char *host, const char *wanted, strings *refused)
{
    struct sorter sorter = {holder, change->path};
    git_key_changes list = git_config_changes(host, wanted), passed = {0};
    git_key_changes own = git_config_changes(change->base, change->text);
    struct map may_be_users = {0};
    FOR_EACH(key, &own)
        map_put(&may_be_users, git_key_name(key), change->only_code && !may_run_code(key));
    find_remotes(&sorter, host, &list);
    FOR_EACH(key, &list) {
        bool passes = is_harmless(&sorter, key),
             is_left = map_find(&may_be_users, git_key_name(key));
        if (!passes && is_left)
            add_news(holder, NEWS_LEFT, change->path, "");
        if (passes || is_left)
            APPEND(&passed, *key);
        else
            APPEND(refused, git_key_name(key));
        if (passes && is_url(key) && key->before.count) {
            note_accepted(holder, had_url_key(change->path, key));
            note_accepted(holder, key_with_values(change->path, key, &key->before));
        }
    }
    return passed;
}

static const char *why_refused(strings keys)
{
    enum { MOST_NAMED = 5 };
    size_t count = keys.count;
    keys.count = count > MOST_NAMED ? MOST_NAMED : count;
    return arena_format("%s%s", join(&keys, ", "), and_more(count - keys.count + 1));
}

void settle_config(struct holder *holder, const struct config_change *change)
{
    const struct held_change *earlier = latest_held(holder, change->path);
    const char *host = change->in_copy ? config_text(holder->store, &change->host) : change->base;
    const char *with_earlier = earlier && earlier->in_copy == change->in_copy
                                   ? config_with_held(holder, earlier, &change->host)
                                   : NULL;
    const char *wanted = with_changes(with_earlier ?: host, change->base, change->text);
    strings refused = {0};
    git_key_changes passed = sort_keys(holder, change, host, wanted, &refused);
    /* Threat: git reads the command's text otherwise than we do. So the host gets our own lines. */
    const char *kept = !refused.count && git_config_adds_plain_lines(host, wanted)
                           ? wanted
                           : git_config_with(host, &passed);
    struct edit edit = {change->path, keep_config(holder, kept, change->host.mode),
                        keep_config(holder, wanted, change->host.mode)};
    bool is_news =
        refused.count && !(with_earlier && equal(earlier->why, why_refused(refused)) &&
                           git_config_changes(change->base, change->text).count <= passed.count);
    size_t told = holder->news.count;
    if (with_earlier)
        release_latest(holder, change->path);
    if (refused.count)
        hold(holder, edit, why_refused(refused), change->in_copy);
    holder->news.count = is_news ? holder->news.count : told;
    if (strcmp(kept, change->in_copy ? host : change->text) == 0)
        return;
    holder->wrote_workspace = true;
    map_put(&holder->store->must_keep, change->path, true);
    holder->took_back |= !change->in_copy && refused.count;
    if (!change->in_copy && refused.count)
        note_taken_back(
            holder, &(struct edit){change->path,
                                   .after = keep_config(holder, change->text, change->host.mode)});
    if (write_in_place(&holder->store->sides, change->path, &edit.before) < 0 && !change->in_copy)
        take_back(holder, &(struct edit){change->path, change->host, edit.after});
}
