/* Compiles one kernel with NVRTC. The declarations spare the example NVRTC's header. */
#include <stdio.h>

int nvrtcCreateProgram(void **program, const char *source, const char *name, int count,
                       const char **headers, const char **names);
int nvrtcCompileProgram(void *program, int count, const char **options);
const char *nvrtcGetErrorString(int error);

int main(void)
{
    void *program = NULL;
    int error = nvrtcCreateProgram(&program, "__global__ void k(float *x) { *x = sinf(*x); }",
                                   "k.cu", 0, NULL, NULL);
    if (!error)
        error = nvrtcCompileProgram(program, 0, NULL);
    puts(nvrtcGetErrorString(error));
    return error != 0;
}
