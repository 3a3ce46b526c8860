/*
 * The user's global git settings, as the command gets them. Without them git silently does other
 * things: `git clean` deletes what the user ignores. But some hold tokens, so this is an allowlist.
 */
#include <fnmatch.h>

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
    "push.gpgsign push.pushoption"
#define HARMLESS                                                                                   \
    "user.name user.email user.useconfigonly author.* committer.* core.abbrev core.autocrlf "      \
    "core.eol core.safecrlf core.checkstat core.comment* core.compression core.filemode "          \
    "core.ignorecase core.precomposeunicode core.quotepath core.symlinks core.trustctime "         \
    "core.whitespace core.sharedrepository add.* advice.* am.* apply.* blame.* branch.sort "       \
    "branch.autosetup* checkout.* clean.* clone.* color.* column.* commit.* diff.* feature.* "     \
    "fetch.* filter.required format.* grep.* help.autocorrect i18n.* index.* init.* log.* "        \
    "merge.* notes.* pack.* pretty.* protocol.allow pull.* push.* rebase.* receive.deny* "         \
    "rerere.* revert.* safe.barerepository stash.* status.* submodule.recurse tag.sort "           \
    "trailer.* transfer.fsckobjects versionsort.* worktree.*"

/* With this in a filter's place, git fails and names it, and does not store the file unfiltered. */
#define WITHHELD "tsjail-withholds-this-command-since-it-may-hold-a-secret"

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

/* Threat: the setting comes from a file that a command or a repository wrote, and names a secret.
 */
static const char *show_named(struct grants *grants, const struct git_setting *setting,
                              const char *key)
{
    struct resolved found;
    const char *path = git_config_path("", setting->value);
    if (setting->value[0] != '/' && setting->value[0] != '~')
        return setting->value;
    if (path_resolve(path, &found) < 0 || path_within(found.path, "/dev"))
        return path;
    if (path_within(grants->home, found.path) ||
        (!grants_show(grants, found.path) &&
         !trust_may_vouch(&grants->trust, path_real(setting->file), found.path)) ||
        show_resolved(grants, &found,
                      (struct path_grant){GRANT_HOST, .optional = true, .rank = RANK_SYSTEM},
                      &(struct error){0}) < 0)
        strings_add_once(&grants->git_settings_lost, key);
    return path;
}

/* A filter that scrubs a password has it among its arguments, as in sed 's/PASSWORD/x/'. */
static bool is_plain_command(const char *command)
{
    return !command[strspn(command, LETTERS_AND_DIGITS " !%+,-./_")] && !strstr(command, " s/");
}

static void pass_setting(struct grants *grants, struct buffer *text, struct git_setting setting)
{
    const char *key = arena_format("%s.%s", setting.section, setting.name);
    bool is_alias = equal(setting.section, "alias");
    if (is_among(NAMES_A_PATH, key)) {
        setting.value = show_named(grants, &setting, key);
    } else if (is_among(NAMES_A_PROGRAM, key)) {
        if (looks_secret(setting.value) ||
            ((!is_alias || setting.value[0] == '!') && !is_plain_command(setting.value)))
            setting.value = is_alias ? "!" WITHHELD : WITHHELD;
        if (equal(setting.section, "filter") && equal(setting.value, WITHHELD))
            add_setting(text,
                        (struct git_setting){"filter", "required", "true", setting.subsection});
    } else if (is_among(LOST, key)) {
        if (!is_among("false no off 0", lower_case(setting.value)))
            strings_add_once(&grants->git_settings_lost, key);
        return;
    } else if (is_among(UNSAFE, key) || !is_among(HARMLESS, key) || looks_secret(setting.value)) {
        return;
    }
    if (!looks_secret(setting.subsection))
        add_setting(text, setting);
}

/* Git's defaults for these two follow $XDG_CONFIG_HOME, which is not set inside. */
static void pass_default(struct grants *grants, struct buffer *text, const char *name,
                         const char *file)
{
    const char *path = arena_format("%s/git/%s", path_parent(config_folder()), file);
    if (path_exists(path))
        pass_setting(grants, text, (struct git_setting){"core", name, path, "", "/"});
}

void resolve_git_settings(struct grants *grants)
{
    struct buffer text = {0};
    struct git_config global = {FOLLOW_MATCHING_INCLUDES, grants->git_folder};
    /* Inside, other users' files belong to "nobody", and git would refuse such a repository. */
    buffer_add(&text, "[safe] directory = *\n");
    /* A submodule's worktree, or a hidden one, would look deleted from inside. */
    buffer_add(&text, "[gc] worktreePruneExpire = never\n");
    pass_default(grants, &text, "excludesfile", "ignore");
    pass_default(grants, &text, "attributesfile", "attributes");
    git_config_read_global(&global);
    FOR_EACH(setting, &global.settings)
        pass_setting(grants, &text, *setting);
    APPEND(&grants->texts,
           (struct granted_text){path_join(grants->home, ".gitconfig"), buffer_to_arena(&text)});
}
