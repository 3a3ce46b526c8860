/* Keeps outside text from acting on a terminal or a shell. */
#pragma once

#include "base/buffer.h"

/* These mask secrets first: see base/mask.h. */

/* One printable line: control, invisible and invalid bytes become \n, \x1b, \u202e. */
char *escaped(const char *text);
/* A command as one could paste it into bash. */
char *shell_quoted(const char *word);
char *shell_line(const strings *argv);

/* These mask nothing. They are for text that will be run or compared, or is masked already. */

char *escaped_exactly(const char *text);
char *shell_quoted_exactly(const char *word);
char *shell_line_exactly(const strings *argv);
void append_escaped_lines(struct buffer *out, const char *bytes, size_t size); /* keeps \n and \t */
