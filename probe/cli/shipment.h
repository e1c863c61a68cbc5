/* The inputs of doctor that are not for this machine: an image, a root file system, wheels and
 * tars. They are unpacked in a scratch directory, and the door is entered there. */
#pragma once

#include "doctor/doctor.h"

/* Sets the inputs' shipment, if they are one, and leaves only the paths inside it. `root` is the
 * value of --root, or NULL. */
void shipment_open(struct arena *arena, struct inputs *inputs, const char *root);
