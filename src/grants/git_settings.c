/*
 * The user's global git settings, as the command gets them. Without them git silently does other
 * things: `git clean` deletes what the user ignores. But some hold tokens, so this is an allowlist.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "git/config.h"
#include "grants/internal.h"

/* Globs for SECTION.NAME, whatever the subsection. The first list that has a key decides. */

#define NAMES_A_PATH                                                                               \
    "core.excludesfile core.attributesfile core.hookspath commit.template init.templatedir "       \
    "mailmap.file diff.orderfile blame.ignorerevsfile"
#define NAMES_A_PROGRAM                                                                            \
    "filter.clean filter.smudge filter.process diff.textconv diff.external diff.command "          \
    "merge.driver alias.*"
/* These would change what git does, and need a key, a login or the network. */
#define LOST "commit.gpgsign tag.gpgsign tag.forcesignannotated url.insteadof url.pushinsteadof"
#define UNSAFE                                                                                     \
    "*.*cmd *.*command *.headers *.cc *.to *.bcc log.showsignature merge.verifysignatures "        \
    "push.gpgsign push.pushoption gc.autodetach"
#define HARMLESS                                                                                   \
    "user.name user.email user.useconfigonly author.* committer.* core.abbrev core.autocrlf "      \
    "core.eol core.safecrlf core.checkstat core.comment* core.compression core.filemode "          \
    "core.ignorecase core.precomposeunicode core.quotepath core.symlinks core.trustctime "         \
    "core.whitespace core.sharedrepository add.* advice.* am.* apply.* blame.* branch.sort "       \
    "branch.autosetup* checkout.* clean.* clone.* color.* column.* commit.* diff.* feature.* "     \
    "fetch.* filter.required format.* grep.* help.autocorrect i18n.* index.* init.* log.* "        \
    "merge.* notes.* pack.* pretty.* protocol.allow pull.* push.* rebase.* receive.deny* "         \
    "rerere.* revert.* safe.barerepository stash.* status.* submodule.recurse tag.sort "           \
    "gc.auto* remote.pushdefault tar.umask trailer.* transfer.fsckobjects versionsort.* "          \
    "worktree.*"

/* With this in a filter's place, git fails and names it, and does not store the file unfiltered. */
#define WITHHELD "tsjail-withholds-this-command-since-it-may-hold-a-secret"

enum { MOST_FILES = 32 };

static bool is_among(const char *globs, const char *key)
{
    strings list = split(globs, " ");
    FOR_EACH(glob, &list)
        if (fnmatch(*glob, key, 0) == 0)
            return true;
    return false;
}

static void add_quoted(struct buffer *text, const char *value)
{
    buffer_add(text, "\"");
    for (; *value; value++)
        buffer_format(text, strchr("\"\\\n", *value) ? "\\%c" : "%c",
                      *value == '\n' ? 'n' : *value);
    buffer_add(text, "\"");
}

static void add_setting(struct buffer *text, struct git_setting setting)
{
    buffer_format(text, "[%s%s", setting.section, *setting.subsection ? " " : "");
    if (*setting.subsection)
        add_quoted(text, setting.subsection);
    buffer_format(text, "] %s = ", setting.name);
    add_quoted(text, setting.value);
    buffer_add(text, "\n");
}

/* Threat: a command or a repository wrote the setting, or an include or a link on the way to it. */
static bool is_vouched_for(const struct grants *grants, const struct git_setting *setting,
                           const char *path)
{
    FOR_EACH(file, &setting->files) {
        struct resolved found;
        path_resolve(*file, &found);
        const char *link = trust_planted_link(&grants->trust, &found);
        if (!trust_may_vouch(&grants->trust, found.path, path) ||
            (link && !trust_may_vouch(&grants->trust, link, path)))
            return false;
    }
    return true;
}

static void show_for(struct grants *grants, const struct git_setting *setting, const char *path)
{
    struct resolved found;
    if (path_resolve(path, &found) < 0 || path_within(found.path, "/dev"))
        return;
    if (path_within(grants->home, found.path) ||
        (!grants_show(grants, found.path) && !is_vouched_for(grants, setting, found.path)) ||
        show_resolved(grants, &found,
                      (struct path_grant){GRANT_HOST, .optional = true, .rank = RANK_SYSTEM},
                      &(struct error){0}) < 0)
        strings_add_once(&grants->git_settings_lost,
                         arena_format("%s.%s", setting->section, setting->name));
}

/* Returns the value to pass. A template's `config` is left out, since it could hold a token. */
static const char *show_named(struct grants *grants, const struct git_setting *setting)
{
    const char *path = git_config_path("", setting->value);
    strings parts =
        split(equal(setting->name, "templatedir") ? "hooks info description" : ".", " ");
    strings hooks = {0};
    if (setting->value[0] != '/' && setting->value[0] != '~')
        return setting->value;
    FOR_EACH(part, &parts)
        show_for(grants, setting, equal(*part, ".") ? path : path_join(path, *part));
    /* A hook may be a link, and git passes over one that leads nowhere. */
    if (equal(setting->name, "hookspath") && grants_show(grants, path_real(path)))
        list_folder(AT_FDCWD, path, &hooks);
    FOR_EACH(hook, &hooks)
        if (!grants_show(grants, path_real(path_join(path, *hook))) &&
            access(path_join(path, *hook), X_OK) == 0)
            show_for(grants, setting, path_join(path, *hook));
    return path;
}

/* A filter that scrubs a password has it among its arguments, as in sed 's/PASSWORD/x/'. */
static bool is_plain_command(const char *command)
{
    return !command[strspn(command, LETTERS_AND_DIGITS " !%&+,-./_|~")] && !strstr(command, " s/");
}

/* With -c it could set a header, and a shell alias could start anything with a password. */
static bool is_harmless_alias(const char *text)
{
    return !starts_with(text, "-c") &&
           (text[0] != '!' || (starts_with(text, "!git ") && is_plain_command(text)));
}

struct config_text {
    struct buffer defaults, settings; /* the file has them in this order */
};

static const char *pass_program(struct grants *grants, struct config_text *text,
                                const struct git_setting *setting)
{
    const char *value = setting->value;
    if (equal(setting->section, "alias"))
        return is_harmless_alias(value) && !looks_secret(value) ? value : "!" WITHHELD;
    if (is_plain_command(value) && !looks_secret(value)) {
        if (value[0] == '/' || value[0] == '~')
            show_for(grants, setting,
                     git_config_path("", arena_copy_n(value, strcspn(value, " "))));
        return value;
    }
    strings names = split(equal(setting->section, "filter") ? "clean smudge required" : "", " ");
    FOR_EACH(name, &names)
        add_setting(&text->defaults,
                    (struct git_setting){"filter", *name, equal(*name, "required") ? "true" : "cat",
                                         setting->subsection});
    return WITHHELD;
}

static void pass_setting(struct grants *grants, struct config_text *text,
                         struct git_setting setting)
{
    const char *key = arena_format("%s.%s", setting.section, setting.name);
    if (is_among(NAMES_A_PATH, key)) {
        setting.value = show_named(grants, &setting);
    } else if (is_among(NAMES_A_PROGRAM, key)) {
        setting.value = pass_program(grants, text, &setting);
    } else if (is_among(LOST, key)) {
        if (!is_among("false no off 0", lower_case(setting.value)))
            strings_add_once(&grants->git_settings_lost, key);
        return;
    } else if (is_among(UNSAFE, key) || !is_among(HARMLESS, key) ||
               (strstr(setting.value, "://") && looks_secret(setting.value))) {
        return;
    }
    if (!strstr(setting.subsection, "://"))
        add_setting(&text->settings, setting);
}

static void grant_file(struct grants *grants, const char *name, struct config_text *text)
{
    APPEND(&grants->texts,
           (struct granted_text){path_join(grants->home, name),
                                 arena_format("%s%s", buffer_to_arena(&text->defaults),
                                              buffer_to_arena(&text->settings))});
}

/* For a condition that only git can judge, such as the branch, or a repository in a subfolder. */
static void pass_include(struct grants *grants, struct config_text *outer,
                         struct git_setting include, const strings *already_read)
{
    const char *from = include.files.count ? include.files.items[include.files.count - 1] : "/";
    const char *file = git_config_path(path_parent(from), include.value);
    const char *pattern = strstr(include.subsection, ":~/");
    struct git_config config = {FOLLOW_MATCHING_INCLUDES, grants->git_folder,
                                .reading = include.files};
    struct config_text text = {0};
    if (strings_contain(already_read, file) || looks_secret(include.subsection) ||
        grants->texts.count > MOST_FILES)
        return;
    git_config_read(&config, file);
    FOR_EACH(setting, &config.settings)
        if (!is_among(LOST, arena_format("%s.%s", setting->section, setting->name)))
            pass_setting(grants, &text, *setting);
    if (pattern)
        include.subsection = arena_format("%.*s:%s%s", (int)(pattern - include.subsection),
                                          include.subsection, grants->home, pattern + 2);
    include.value = arena_format(".gitconfig-%zu", grants->texts.count);
    grant_file(grants, include.value, &text);
    add_setting(&outer->settings, include);
}

/* Git's defaults for these two follow $XDG_CONFIG_HOME, which is not set inside. */
static void pass_default(struct grants *grants, struct config_text *text, const char *name,
                         const char *file)
{
    const char *path = arena_format("%s/git/%s", path_parent(config_folder()), file);
    if (path_exists(path))
        pass_setting(grants, text, (struct git_setting){"core", name, path, ""});
}

void resolve_git_settings(struct grants *grants)
{
    struct config_text text = {0};
    struct git_config global = {FOLLOW_MATCHING_INCLUDES, grants->git_folder};
    /* Inside, other users' files belong to "nobody", and git would refuse such a repository. */
    buffer_add(&text.defaults, "[safe] directory = *\n");
    /* A submodule's worktree, or a hidden one, would look deleted from inside. */
    buffer_add(&text.defaults, "[gc] worktreePruneExpire = never\n");
    /* In the background, it would be killed with the run and leave its lock behind. */
    buffer_add(&text.defaults, "[gc] autoDetach = false\n[maintenance] autoDetach = false\n");
    bool passes_habits = !grants->spec->hide_git_logins; /* a CI job gets only a name */
    if (passes_habits) {
        pass_default(grants, &text, "excludesfile", "ignore");
        pass_default(grants, &text, "attributesfile", "attributes");
    }
    git_config_read_global(&global);
    FOR_EACH(setting, &global.settings)
        if (!passes_habits && !equal(setting->section, "user"))
            continue;
        else if (equal(setting->section, "includeif") && equal(setting->name, "path"))
            pass_include(grants, &text, *setting, &global.files);
        else
            pass_setting(grants, &text, *setting);
    grant_file(grants, ".gitconfig", &text);
}
