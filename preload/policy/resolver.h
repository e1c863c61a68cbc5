/* What every part of the policy works with. */
#pragma once

#include "cuda/decision.h"
#include "cuda/library.h"
#include "policy/rules.h"

struct resolver {
    struct arena *arena;
    struct process *process;
    struct inventory *inventory;
    const struct rules *rules;
    struct memo *memo;
    struct list *notices; /* gets a struct notice for each limit that a search meets */
    bool with_releases;   /* decisions name their files' releases, which takes more reading */
};
