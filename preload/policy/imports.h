/* Whether a library has the symbols that its users import from it. */
#pragma once

#include "policy/request.h"

/* NULL if it has; otherwise what the first user that is let down lacks. */
const struct reason *imports_fault(struct resolver *resolver, const struct request *request,
                                   const struct library *library);

/* True if an object of the process links against this one and imports a symbol that it defines. */
bool imports_bind_to(struct resolver *resolver, const struct object *library);
