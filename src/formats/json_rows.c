#include "formats/json_rows.h"

#include "base/text.h"

void json_put(FILE *out, json_t *value)
{
    json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
}

void json_put_open(FILE *out, json_t *object)
{
    fputc('{', out);
    json_dumpf(object, out, JSON_COMPACT | JSON_EMBED);
    json_decref(object);
}

json_t *json_printable(const char *text)
{
    g_autofree char *printable = text_printable(text);

    return json_string(printable);
}

char *json_format_number(char *at, uint64_t number)
{
    char *end = at + 1;

    for (uint64_t rest = number; rest >= 10; rest /= 10)
        end++;
    for (char *digit = end; digit > at; number /= 10)
        *--digit = '0' + number % 10;
    return end;
}

void json_put_element(FILE *out, size_t index, uint64_t number)
{
    char text[1 + MAX_DIGITS] = ",", *start = index ? text : text + 1;

    fwrite_unlocked(start, 1, json_format_number(text + 1, number) - start, out);
}
