/*
 * 64-bit FNV-1a, followed by a mixing step so that the low bits are usable on their own. Checksums
 * and names in stored sessions depend on these values: they never change.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t hash_bytes(const void *bytes, size_t length);
uint64_t hash_string(const char *text);
/* One to one: two numbers with the same hash are the same number. */
uint64_t hash_number(uint64_t number);
