/* json-c, with the limits, error places and UTF-8 care that every caller needs. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct json_object json;

enum { JSON_MOST_DEPTH = 128 };

void json_release(json **value);
#define AUTO_JSON __attribute__((cleanup(json_release))) json

/* An upper bound on what json_parse would build, counted without building anything. */
struct json_size {
    size_t values, containers;
};
struct json_size json_measure(const char *text, size_t size);

/* Exactly one RFC 8259 value. JSON's null is NULL. An error starts with "line N: ". */
int json_parse(const char *text, size_t size, json **value, struct error *error);
const char *json_line(json *value); /* owned by the value */

json *json_text(const char *text); /* null for NULL; U+FFFD for bytes that are not UTF-8 */
json *json_bytes(const char *bytes, size_t size);
json *json_texts(const strings *list);
json *json_decimal(double number); /* at most three decimals */

/* These take the value over, and return it. */
json *json_set(json *object, const char *key, json *value);
json *json_push(json *array, json *value);
void json_set_text(json *object, const char *key, const char *text);
void json_set_int(json *object, const char *key, int64_t number);
void json_set_bool(json *object, const char *key, bool truth);

/* These give NULL, 0 or false for whatever is absent or of another type. */
json *json_get(json *object, const char *key);
const char *json_get_text(json *object, const char *key);
int64_t json_get_int(json *object, const char *key);
bool json_get_bool(json *object, const char *key);
const char *json_as_text(json *value);
size_t json_count(json *array);
json *json_at(json *array, size_t index);
strings json_strings(json *array);

/* Masks every string in it, but those under the keys that stand between spaces in `spared`. */
void json_mask(json *value, const char *(*mask)(const char *), const char *spared);

typedef LIST(int) line_numbers;
/* The line on which each item of a top-level key's list starts. json-c keeps no places. */
line_numbers json_item_lines(const char *valid_text, const char *key);
