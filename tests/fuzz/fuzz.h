/*
 * What the fuzz targets share. A target defines fuzz_one(), and is linked twice: with libfuzzer.c,
 * and with replay.c, which any compiler builds. It runs no command and reaches no network.
 */
#pragma once

#include "lib/alloc.h"
#include "lib/buf.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Runs in a folder of its own, which is also HOME, and keeps its contents between calls. */
void fuzz_one(const struct buf *input);

/*
 * Calls fuzz_one(). «1000×ab» in `bytes` stands for 1000 times "ab", as far as `most` bytes allow,
 * so a small file can hold a large input.
 */
void fuzz_try(const char *bytes, size_t length, size_t most);

/* A property that does not hold is a crash. */
#define require(property) ((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))
_Noreturn void fuzz_fail(const char *file, int line, const char *property);

/* Whether a check that takes quadratic time can be afforded. */
bool is_small(const struct buf *input);
bool same_bytes(const struct buf *a, const struct buf *b);
/* Writes a file in place, and makes the folders above it. */
void put_bytes(const char *path, const struct buf *bytes);

/* Bytes as a stream might deliver them. The cuts follow from the bytes, so a run repeats. */
struct pieces {
    const char *at;
    size_t length; /* of the piece at `at` */
    size_t left;   /* behind it */
    uint64_t random_state;
};

struct pieces pieces_of(const char *bytes, size_t length);
bool next_piece(struct pieces *pieces);
