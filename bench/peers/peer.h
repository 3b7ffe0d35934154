// What every peer program does alike: its arguments, the timing rule and its output.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { LONGEST_LIST = 64, CACHE_LINE = 64 };

struct list {
    size_t length;
    long values[LONGEST_LIST];
};

// Prints the message and exits with status 1.
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Uninitialised memory that starts on a cache line. Never null.
void *allocate(size_t count, size_t size);

// A whole number, or several between commas. Any outside `least..=most` ends the program.
long parse_number(const char *name, const char *text, long least, long most);
struct list parse_list(const char *name, const char *text, long least, long most);

uint64_t now_ns(void);
double seconds_since(uint64_t start_ns);

// The median of 3 to 15 runs, after one to warm up. `run` resets its data, does the work, checks
// the result, and returns the seconds that the work alone took.
double measure(double (*run)(void *context), void *context);

// Prints the line that compare.py reads, with one more field if `key` is not null.
void report(const char *peer, double seconds, const char *key, long value);
