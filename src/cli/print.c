/* Prints tsjail's own lines, tables and JSON, with outside text escaped. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"

void say(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    must_allocate(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    fflush(stdout);
    const char *line = arena_format("tsjail: %s\n", escaped(text));
    write_all(2, line, strlen(line));
    free(text);
}

int print_error(const struct error *error)
{
    say("%s%s%s", error->message, error->hint[0] ? "; " : "", error->hint);
    return EXIT_OWN_FAILURE;
}

void die(const struct error *error)
{
    exit(print_error(error));
}

void print_json(json *value)
{
    puts(json_line(value));
}

void print_escaped(const char *bytes, size_t size)
{
    AUTO_BUFFER text = {0};
    append_escaped_lines(&text, bytes, size);
    fputs(buffer_text(&text), stdout);
}

void print_option_line(const char *name, const char *argument, const char *help)
{
    enum { COLUMN = 27 };
    const char *left = arena_format("%s %s", name, argument ? argument : "");
    if (strlen(left) > COLUMN)
        printf("  %s\n  %*s %s\n", left, COLUMN, "", help);
    else
        printf("  %-*s %s\n", COLUMN, left, help);
}

void table_row(table *rows, size_t count, const char *const *cells)
{
    strings row = {0};
    for (size_t i = 0; i < count; i++)
        APPEND(&row, escaped(cells[i] ? cells[i] : "-"));
    APPEND(rows, row);
}

void print_table(const table *rows)
{
    enum { MOST_COLUMNS = 8, WIDEST_PADDING = 60 };
    size_t widths[MOST_COLUMNS] = {0};
    FOR_EACH(row, rows)
        for (size_t i = 0; i + 1 < row->count; i++)
            widths[i] = MAX(widths[i], strnlen(row->items[i], WIDEST_PADDING));
    FOR_EACH(row, rows) {
        AUTO_BUFFER line = {0};
        for (size_t i = 0; i < row->count; i++)
            buffer_format(&line, "%-*s  ", (int)widths[i], row->items[i]);
        while (line.size && line.data[line.size - 1] == ' ')
            buffer_resize(&line, line.size - 1);
        puts(buffer_text(&line));
    }
}

void print_rows(const table *rows)
{
    if (!as_json) {
        print_table(rows);
        return;
    }
    AUTO_JSON *array = json_object_new_array();
    for (size_t i = 1; i < rows->count; i++) {
        json *object = json_push(array, json_object_new_object());
        for (size_t column = 0; column < rows->items[i].count; column++)
            json_set_text(object, lower_case(rows->items[0].items[column]),
                          rows->items[i].items[column]);
    }
    print_json(array);
}
