/* The release of cudaresolve, and of its JSON formats. */
#pragma once

#define CUDARESOLVE_VERSION "0.1.0"
#define CUDARESOLVE_JSON_VERSION 1
