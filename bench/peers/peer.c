#include "peer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FEWEST_RUNS = 3, MOST_RUNS = 15 };
static const double ENOUGH_SECONDS = 1.0;

void fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    // Exit handlers would unload libraries under workers that are still running.
    _Exit(1);
}

void *allocate(size_t count, size_t size) {
    void *memory;
    if (posix_memalign(&memory, CACHE_LINE, count * size) != 0)
        fail("cannot allocate %zu bytes; choose a smaller problem", count * size);
    return memory;
}

struct list parse_list(const char *name, const char *text, long least, long most) {
    struct list list = {0};
    for (const char *next = text; list.length < LONGEST_LIST;) {
        char *end;
        errno = 0;
        long value = strtol(next, &end, 10);
        if (errno || end == next || (*end && *end != ',') || value < least || value > most)
            fail("%s is \"%s\", but takes whole numbers from %ld to %ld", name, text, least, most);
        list.values[list.length++] = value;
        if (!*end)
            return list;
        next = end + 1;
    }
    fail("%s takes at most %d numbers", name, LONGEST_LIST);
}

long parse_number(const char *name, const char *text, long least, long most) {
    if (strchr(text, ','))
        fail("%s is \"%s\", but takes one number", name, text);
    return parse_list(name, text, least, most).values[0];
}

uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

double seconds_since(uint64_t start_ns) { return (now_ns() - start_ns) * 1e-9; }

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double measure(double (*run)(void *context), void *context) {
    run(context);
    double times[MOST_RUNS], total = 0;
    size_t count = 0;
    while (count < FEWEST_RUNS || (count < MOST_RUNS && total < ENOUGH_SECONDS))
        total += times[count++] = run(context);
    qsort(times, count, sizeof *times, ascending);
    return times[count / 2];
}

void report(const char *peer, double seconds, const char *key, long value) {
    printf("{\"peer\": \"");
    for (const unsigned char *c = (const unsigned char *)peer; *c; c++)
        printf(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    printf("\", \"seconds\": %.6e", seconds);
    if (key)
        printf(", \"%s\": %ld", key, value);
    puts("}");
    fflush(stdout);
}
