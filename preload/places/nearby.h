/* The places that the process's own objects point to. Each function adds struct root. */
#pragma once

#include "places/query.h"

/* The CUDA libraries that are loaded, which may answer to other names than the wanted one. */
void nearby_loaded(const struct place_query *query, struct list *roots);

/* These add an object's directory as it was named, then with links resolved. */
void nearby_requester(const struct place_query *query, struct list *roots);
void nearby_program(const struct place_query *query, struct list *roots);

/* The same for the loaded CUDA libraries: the driver's for a part of it, otherwise the others. */
void nearby_libraries(const struct place_query *query, struct list *roots);

/* The run paths of the requester, of what brought it in, and of the program. A RUNPATH is not
 * inherited, and that is how most libraries come to be missed. */
void nearby_run_paths(const struct place_query *query, struct list *roots);
