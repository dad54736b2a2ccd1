/* The values that records are made of: LEB128 numbers, times, and names behind their length. */
#pragma once

#include "lib/buf.h"
#include "lib/stat_data.h"
#include "lib/vec.h"

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

void put_number(struct buf *out, uint64_t number);
void put_time(struct buf *out, struct timespec time);
void put_name(struct buf *out, const char *name);
void put_stat_data(struct buf *out, const struct stat_data *identity);
void put_strings(struct buf *out, const struct strvec *strings);

/* Once `bad` is set it stays set and all reads give zeros, so one check at the end is enough. */
struct varint_reader {
    const char *at;
    const char *end;
    bool bad;
};

uint64_t get_number(struct varint_reader *in);
struct timespec get_time(struct varint_reader *in);
struct stat_data get_stat_data(struct varint_reader *in);
/* What put_name() wrote, of any length, for the caller to free. */
char *get_text(struct varint_reader *in);
/* Appends what put_strings() wrote. */
void get_strings(struct varint_reader *in, struct strvec *strings);
/* Only what can name an entry in a directory is good. */
void get_name(struct varint_reader *in, char name[static 256]);
