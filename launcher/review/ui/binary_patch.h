/* A whole file as a hunk of git's binary patch, with memory that does not grow with the file. */
#pragma once

/* Prints "literal SIZE", the encoded bytes and an empty line. A negative `fd` is an empty file. */
int binary_patch_print(int fd);
