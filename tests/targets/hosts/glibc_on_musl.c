/* What a Python that was built for glibc calls on starting, and musl lacks. With this preloaded, musl's
 * loader runs it: its threads, locks and memory are then all musl's. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define AS(name, function) __asm__(".globl " #name "\n.set " #name ", " #function)
#define KEPT __attribute__((used)) static

/* A checked function takes a size after its usual arguments, which the usual one ignores. */
#define FORWARD(name, function)                                                                              \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ": jmp " #function "@plt")

FORWARD(__memcpy_chk, memcpy);
FORWARD(__memmove_chk, memmove);
FORWARD(__memset_chk, memset);
FORWARD(__strcpy_chk, strcpy);
FORWARD(__strncat_chk, strncat);
FORWARD(__realpath_chk, realpath);
FORWARD(__open64_2, open);
FORWARD(__sysconf, sysconf);
FORWARD(fcntl64, fcntl);
FORWARD(__isoc23_strtol, strtol);
FORWARD(__isoc23_strtoul, strtoul);
FORWARD(__isoc23_wcstol, wcstol);

#define UNUSED __attribute__((unused))

__attribute__((format(printf, 5, 0))) KEPT int format_list(char *text, size_t size, UNUSED int level,
                                                           UNUSED size_t room, const char *format,
                                                           va_list arguments)
{
    return vsnprintf(text, size, format, arguments);
}
AS(__vsnprintf_chk, format_list);

__attribute__((format(printf, 4, 5))) KEPT int format_unbounded(char *text, UNUSED int level,
                                                                UNUSED size_t room, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsprintf(text, format, arguments);
    va_end(arguments);
    return length;
}
AS(__sprintf_chk, format_unbounded);

/* Stands for all the others. */
KEPT void never_called(void)
{
    abort();
}
AS(missing, never_called);
