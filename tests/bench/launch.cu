/* Prints the nanoseconds that each launch of an empty kernel takes. */
#include <chrono>
#include <cstdio>

__global__ void nothing() {}

int main()
{
    const int count = 200000;
    nothing<<<1, 1>>>();
    cudaDeviceSynchronize();
    auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        nothing<<<1, 1>>>();
    int code = cudaDeviceSynchronize();
    printf("%f\n", std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - began).count() / count);
    return code;
}
