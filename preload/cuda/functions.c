#include "cuda/functions.h"

#include "base/str.h"

#define IN_RUNTIME                                                                                 \
    "ArrayGet* BindSurface* BindTexture* ChooseDevice ConfigureCall CreateChannelDesc "            \
    "Create*Object* Destroy*Object ExecutionCtx* Free Free[AHM]* GetChannelDesc GetDevice* "       \
    "GetDriver* GetFunc* GetKernel GetLastError GetMipmapped* GetSurface* GetSymbol* GetTexture* " \
    "Host[AGRU]* InitDevice Malloc Malloc[3AFHMP]* PeekAtLastError RuntimeGet* SetDevice* "        \
    "SetDouble* SetValidDevices SetupArgument Thread[EGS]* UnbindTexture"

bool functions_belong_to(const struct catalogue_row *row, const char *function)
{
    return str_glob_any(row->symbols, function) &&
           (!str_equal(row->pattern, "libcudart") ||
            str_glob_any(FUNCTION_FAMILIES IN_RUNTIME, function + strlen("cuda")));
}
