/* How to come by code for other GPUs. */
#pragma once

#include "doctor/facts/code.h"
#include "doctor/fixes/fix.h"

/* `build` is NULL for code that a program makes as it runs. `gpus` holds struct gpu. */
void rebuild_advise(struct finding *finding, const struct build *build, const struct gpu_code *code,
                    struct list gpus);
