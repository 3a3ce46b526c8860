/* The verbs, and what they share. Only this folder prints tsjail's own messages, or sets its exit
 * status. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/json.h"
#include "run/run.h"
#include "spec/flags.h"
#include "spec/options.h"

typedef const char *const *words; /* ends with NULL */

extern bool as_json; /* --json, of those verbs */
#define JSON_FLAG                                                                                  \
    {                                                                                              \
        "--json", NULL, "Print JSON", .is_set = &as_json                                           \
    }
extern const struct flag json_only[], no_flags[];

struct verb {
    const char *name, *operands, *help;
    int (*run)(const struct verb *verb, words arguments);
    const struct verb *
        actions; /* in place of `run`; ends with a NULL name. A last one called "" takes all else */
    const struct verb *parent; /* filled in when it is chosen */
};

extern const struct verb verbs[];
extern const struct verb audit_actions[];
extern const struct verb profile_actions[];
extern const struct verb shell_actions[];
extern const struct verb session_actions[];
extern const struct verb cache_actions[];
extern const struct verb undo_actions[];
extern const struct verb held_actions[];
extern const struct verb seccomp_actions[];
extern const struct verb policy_actions[];
extern const struct verb stage_actions[];

int run_verb(words arguments);
int run_parsed(struct spec *spec, const struct error *bad_usage); /* which may be NULL */
int doctor_verb(const struct verb *verb, words arguments);
int learn_syscalls(const struct verb *verb, words arguments);
int learn_profile(const struct verb *verb, words arguments);
int learn_commands(const struct verb *verb, words arguments);
int gate_verb(const struct verb *verb, words arguments);
int mcp_verb(const struct verb *verb, words arguments);
int hook_verb(const struct verb *verb, words arguments);
int setup_verb(const struct verb *verb, words arguments);
int tsjail_sh_main(const char *self, words arguments);
int report_as_result(const struct error *error); /* where --json promises one */
int print_reference(void);
int print_flag_reference(const struct flag *flags);
const char *shown_default(const struct spec *defaults, const struct option *option);
int print_outcome(struct run *run); /* returns the exit status */
struct session;
void stop_session(const struct session *session); /* and says what it has left to review */
void print_plan(const struct run *run);

void handle_help(const struct verb *verb, words arguments, const struct flag *flags); /* may exit */
/* Handles --help, and exits on bad usage. Returns the operands, those after -- included. */
strings parse_arguments(const struct verb *verb, words arguments, const struct flag *flags,
                        size_t least, size_t most);
/* The same for a verb that takes the options of a run, with or without a command. */
void parse_run_options(const struct verb *verb, words arguments, const struct flag *flags,
                       struct spec *spec, bool with_command);
/* These exit on a bad value. The first two give NONE for "none" and for NULL. */
int64_t duration_option(const char *flag, const char *text);
int64_t size_option(const char *flag, const char *text);
size_t choice_option(const char *flag, const char *text, strings choices);
bool asks_for_help(words arguments);
void print_option_line(const char *name, const char *argument, const char *help);

/* One line on stderr, after "tsjail: ", with outside text escaped. */
void say(const char *format, ...) PRINTF_LIKE(1);
int print_error(const struct error *error); /* returns EXIT_OWN_FAILURE */
_Noreturn void die(const struct error *error);
void print_json(json *value);
void print_escaped(const char *bytes, size_t size); /* all but tabs and newlines */

typedef LIST(strings) table;
void table_row(table *rows, size_t count, const char *const *cells);
#define ROW(rows, ...)                                                                             \
    table_row(rows, COUNT(((const char *[]){__VA_ARGS__})), (const char *[]){__VA_ARGS__})
void print_table(const table *rows); /* escapes every cell */
/* The same or, under --json, an array of objects whose keys are the first row in lower case. */
void print_rows(const table *rows);
