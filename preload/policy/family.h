/* Whether a member of cuDNN, cuBLAS, TensorRT or the driver matches the rest of its family. */
#pragma once

#include "policy/request.h"

/* NULL if it does, or if nothing shows otherwise. */
const struct reason *family_fault(struct resolver *resolver, const struct request *request,
                                  struct library *library);
