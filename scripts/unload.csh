# What the alias cudaresolve_unload of env.csh does.

if ( $?_cudaresolve_library ) then
    if ( $?_cudaresolve_bin ) then
        setenv PATH "`printenv PATH | tr : '\n' | grep -vxF $_cudaresolve_bin | paste -sd :`"
        unset _cudaresolve_bin
    endif
    if ( "`printenv MANPATH`" != "" ) then
        setenv MANPATH "`printenv MANPATH | tr : '\n' | grep -vxF $_cudaresolve_prefix/share/man | paste -sd :`"
    endif
    setenv LD_PRELOAD "`printenv LD_PRELOAD | tr : '\n' | grep -vxF $_cudaresolve_library | paste -sd :`"
    if ( "$LD_PRELOAD" == "" ) unsetenv LD_PRELOAD
    unset _cudaresolve_library
endif
