/* Telling quickly, with no lock and no model of the process, that a load is none of our business.
 * A wrong answer here can only miss a repair. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct bypass_query {
    const char *name;
    uint64_t key;
    struct stat status; /* of the file, if the name is a path; otherwise zero */
};

/* True if the same call was plain before, or names a file that needs only system libraries. */
bool bypass_applies(struct bypass_query *query, const char *name, const void *return_address);

/* `no_rules` lets later calls be judged by their files alone. */
void bypass_learn(const struct bypass_query *query, bool is_plain, bool no_rules);
