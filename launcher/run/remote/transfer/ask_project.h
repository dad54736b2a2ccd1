/* Asks gym-remote about paths of the real project; see project_facts.h. */
#pragma once

#include "run/remote/project_facts.h"
#include "run/remote/transfer/transfer.h"

struct question {
    const char *path;
    bool is_dir;
    uint64_t stamp;
    int facts; /* the answer */
};

DEFINE_VEC(question_vec, struct question);

int ask_project(struct transfer *transfer, const struct question_vec *questions);
