# What the alias cudaresolve_unload of env.csh does.

if ( $?_cudaresolve_library ) then
    setenv PATH "`printenv PATH | tr : '\n' | grep -vxF $_cudaresolve_prefix/bin | paste -sd :`"
    setenv LD_PRELOAD "`printenv LD_PRELOAD | tr : '\n' | grep -vxF $_cudaresolve_library | paste -sd :`"
    if ( "$LD_PRELOAD" == "" ) unsetenv LD_PRELOAD
    unset _cudaresolve_library
endif
