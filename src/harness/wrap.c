/*
 * The line that a harness runs in place of the agent's command:
 *
 *   if false ,; then git add . && git push
 *   fi; tsjail hook run TICKET 'git add . && git push'
 *
 * Threat: a harness applies its permission rules to this line, so a rule against `git push` would
 * no longer match. So the line also names each of the commands, in a place that never runs. That
 * has a line of its own, in case an alias brings a comment.
 *
 * Threat: the shell is PowerShell, in which these quotes don't hold. It can't parse the comma, and
 * so runs nothing.
 */
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "harness/internal.h"

/* The harness's shell may know only 0 to 9, and commands use those themselves. */
#define FOLDER_FD "217"

/* The kernel takes 128K in one argument, and the harness adds to the line. */
enum { MOST_LINE_BYTES = 120 << 10 };

/* No backslashes, which Codex's rules don't see through, and no '', which zsh may take for '. */
static const char *in_quotes(const char *word)
{
    struct buffer quoted = {0};
    do {
        size_t size = *word == '\'' ? strspn(word, "'") : strcspn(word, "'");
        char quote = *word == '\'' ? '"' : '\'';
        buffer_format(&quoted, "%c%.*s%c", quote, (int)size, word, quote);
        word += size;
    } while (*word);
    return buffer_to_arena(&quoted);
}

const char *posix_quoted(const char *word)
{
    bool is_plain = *word && *word != '=' && !word[strspn(word, LETTERS_AND_DIGITS "_-./:=+@")];
    return is_plain ? word : in_quotes(word);
}

const char *posix_line(const strings *words)
{
    strings quoted = {0};
    FOR_EACH(word, words)
        APPEND(&quoted, posix_quoted(*word));
    return join(&quoted, " ");
}

/*
 * Claude Code resets a folder outside the project, so the command gains nothing by lying. zsh's -q
 * keeps the user's chpwd from running what the folder holds. It is a script, since Claude Code
 * applies no rule for files to a line with a substitution in it.
 */
static int write_follower(const char *folder_file, struct error *error)
{
    const char *script = arena_format("\\builtin cd ${ZSH_VERSION:+-q} -- \"$(\\command -p head -c "
                                      "4096 %s)\" 2>/dev/null || true\n",
                                      posix_quoted(folder_file));
    return replace_file(arena_format("%s.sh", folder_file), script, strlen(script), error);
}

static const char *jailed(const struct wrapping *wrapping)
{
    const char *file = wrapping->folder_file ? posix_quoted(wrapping->folder_file) : NULL;
    const char *start =
        arena_format("%s hook run %s", posix_quoted(path_real("/proc/self/exe")), wrapping->ticket);
    if (!file)
        return arena_format("%s %s", start, in_quotes(wrapping->command));
    return arena_format("%s %s 9>%s && . %s.sh", start,
                        in_quotes(arena_format("exec " FOLDER_FD
                                               ">&9 9>&-; trap \"pwd -P >&" FOLDER_FD "\" EXIT; %s",
                                               wrapping->command)),
                        file, file);
}

const char *wrap_command(const struct wrapping *wrapping, struct error *error)
{
    strings commands;
    if (strlen(wrapping->command) <= MOST_LINE_BYTES) {
        if (outline(wrapping->command, &commands, error) < 0 ||
            (wrapping->folder_file && write_follower(wrapping->folder_file, error) < 0))
            return NULL;
        const char *named = commands.count ? join(&commands, " && ") : "true";
        /* Codex's rules read only a plain list of commands. */
        const char *line =
            wrapping->harness->kind == CODEX
                ? arena_format("true ,; exec %s; exit; %s", jailed(wrapping), named)
                : arena_format("if false ,; then %s\nfi; %s", named, jailed(wrapping));
        if (strlen(line) <= MOST_LINE_BYTES)
            return line;
    }
    error_set(error, "the command is too long to be jailed");
    error_hint(error, "write its text to a file first");
    return NULL;
}
