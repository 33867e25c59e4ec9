/* JSON too big to build as a tree: Jansson writes the small parts, and the long arrays go out as text. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

enum {
    MAX_DIGITS = 20
};

/* Writes a value, and frees it. */
void json_put(FILE *out, json_t *value);

/* The same for an object, without its closing brace, so that more members can follow. */
void json_put_open(FILE *out, json_t *object);

/* A string, made safe to print. */
json_t *json_printable(const char *text);

/* Writes the digits at `at` and returns their end. printf takes five times as long. */
char *json_format_number(char *at, uint64_t number);

/* An element of an array, after a comma unless it is the first. */
void json_put_element(FILE *out, size_t index, uint64_t number);
