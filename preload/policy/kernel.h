/* Whether a libcuda or an NVML can serve this machine, and this process. */
#pragma once

#include "policy/request.h"

/* NULL if nothing shows that it cannot. */
const struct reason *kernel_fault(struct resolver *resolver, const struct request *request,
                                  struct library *library);

/* Only the part of that which depends on the CUDA major. */
const struct reason *kernel_too_old(struct resolver *resolver, struct library *library,
                                    struct majors majors);
