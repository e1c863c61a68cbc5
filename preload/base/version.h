/* The release of cudaresolve, that of its JSON formats, and the name of its library. */
#pragma once

#define CUDARESOLVE_VERSION "0.3.0"
#define CUDARESOLVE_JSON_VERSION 1
#define LIBRARY_NAME "libcudaresolve.so"
