/* The one table behind flags, profile keys and help. */
#pragma once

#include "spec/spec.h"

enum option_kind {
    OPTION_SWITCH,
    OPTION_DURATION,
    OPTION_SIZE,
    OPTION_COUNT,
    OPTION_THOUSANDTHS,
    OPTION_CHOICE,
    OPTION_TEXT,
    OPTION_LIST,
    OPTION_MODE, /* a switch that is short for one --workspace-mode */
};

enum option_trait {
    IS_PATH = 1 << 0, /* made absolute, with ~ expanded */
    IS_NAME_OR_FILE = 1 << 1,
    MAY_BE_ABSENT = 1 << 2, /* a leading - on the path is kept */
    FLAG_ONLY = 1 << 3,     /* never a profile key */
    NEVER_NONE = 1 << 4,
    SETS_MODE = 1 << 5,  /* a value also sets --workspace-mode, to `least` */
    IS_GUARD = 1 << 6,   /* a path that need not exist, so a typo in it needs a check of its own */
    IS_PATTERN = 1 << 7, /* a regular expression */
    RESTRICTS = 1 << 8,  /* its values restrict the command, so clearing the list gets a notice */
    ANY_DEPTH = 1 << 9,  /* a path that starts with two stars counts from the workspace */
    /* The runs of a session may differ in it: it holds for one command, or it names paths, which
       are compared once they are resolved. */
    PER_COMMAND = 1 << 10,
    /* The caller could do as much without tsjail, so a flag may set it unless the ceiling does. */
    CALLERS_CHOICE = 1 << 11,
    NAMES_TEXT = 1 << 12, /* what counts is the file's text, and not its path */
    NEVER_CLEARED = 1 << 13,
    WRITES_TO_HOST = 1 << 14, /* a read-only call gives it up */
    OPENS_NETWORK = 1 << 15,  /* an offline call gives it up */
};

/* Which change to an option lets a command do more. compare/compare.h goes by this. */
enum wider {
    WIDER_NEVER,      /* it grants nothing, or is short for another option */
    WIDER_WITH_MORE,  /* a new value, a larger number, a looser choice, or switched on */
    WIDER_WITH_LESS,  /* a value removed, or switched off */
    WIDER_IF_CHANGED, /* either way can widen, or its text alone does not tell */
};

struct option {
    const char *name;
    const char *argument; /* for help; the choices of an OPTION_CHOICE, split by | */
    enum option_kind kind;
    size_t offset; /* in struct spec */
    enum wider wider;
    const char *help;
    unsigned traits;
    const char *tightest_first; /* the choices in that order, if `argument` has another */
    const char *harmless;       /* a value that widens nothing */
    const char *needs;          /* an option without which this one has no effect */
    int64_t least, most;        /* 0 for no bound; `least` is an OPTION_MODE's mode */
    const char *variable;       /* of the environment, which sets it when the flag is absent */
    const char *inverse;        /* of a switch, if it is not the name with or without "no-" */
    int (*check)(const char *value, struct error *error);
    const char *heading; /* starts a group in help */
};

extern const struct option options[]; /* ends with a NULL name */

/* One assignment, from a flag or a profile's line. */
struct setting {
    const struct option *option;
    bool inverted;
    const char *value;
    const char *folder; /* that relative paths count from */
    struct origin origin;
    bool is_bare; /* from a profile, and not in quotes */
};

const struct option *option_named(const char *name); /* which must exist */
/* Fills `option` and `inverted`. `dashes` is put before names in the error. */
int option_find(const char *name, const char *dashes, struct setting *setting, struct error *error);
bool option_takes_value(const struct option *option);
/* NAME=VALUE pairs that switch off each option with one of those traits, and those that need one of
 * them. */
strings options_given_up(unsigned traits);
const char *option_inverse(const struct option *option);

/* The value, with a path made absolute. ${workspace} stays until the grants are resolved. */
const char *option_absolute(const struct setting *setting);
int option_apply(struct spec *spec, const struct setting *setting, struct error *error);
bool option_is_active(const struct spec *spec, const struct option *option);
bool option_has_what_it_needs(const struct spec *spec, const struct option *option);
int64_t option_number(const struct spec *spec, const struct option *option);
/* The current value, or values, as a profile would write them. */
entries option_values(const struct spec *spec, const struct option *option);
const char *option_choice(const char *option, int value);
