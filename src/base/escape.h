/* Keeps outside text from acting on a terminal or a shell. */
#pragma once

#include "base/arena.h"

/* One printable line: control, invisible and invalid bytes become \n, \x1b, \u202e. */
char *escaped(const char *text);
/* A command as one could paste it into bash. */
char *shell_quoted(const char *word);
char *shell_line(const strings *argv);
