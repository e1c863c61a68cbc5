# For csh and tcsh without modules: source this to preload cudaresolve; run cudaresolve_unload to
# undo it.

if ( $?_cudaresolve_library ) then
    cudaresolve_unload
endif

# csh cannot name the file that it is sourcing, but has it open.
set _cudaresolve_prefix = "`readlink /proc/$$/fd/[0-9]* | sed -n 's,/share/cudaresolve/env[.]csh,,p' | tail -n 1`"
set _cudaresolve_dir = "$_cudaresolve_prefix/lib"
if ( -r "$_cudaresolve_prefix/share/cudaresolve/libdir" ) then
    set _cudaresolve_dir = "`cat $_cudaresolve_prefix:q/share/cudaresolve/libdir`"
    set _cudaresolve_dir = "`realpath -m $_cudaresolve_prefix:q/$_cudaresolve_dir:q`"
endif

if ( "$_cudaresolve_prefix" == "" || ! -r "$_cudaresolve_dir/libcudaresolve.so" ) then
    sh -c 'echo "cudaresolve: source share/cudaresolve/env.csh of an installed tree" >&2; exit 1'
else if ( "$_cudaresolve_dir" =~ *" "* || "$_cudaresolve_dir" =~ *:* || "$_cudaresolve_dir" =~ *'$'* ) then
    sh -c 'echo "cudaresolve: LD_PRELOAD cannot hold the space, colon or dollar sign in $0; use cudaresolve run" >&2' "$_cudaresolve_dir"
    set _cudaresolve_bin = "$_cudaresolve_prefix/bin"
else
    set _cudaresolve_library = "$_cudaresolve_dir/libcudaresolve.so"
    set _cudaresolve_bin = "$_cudaresolve_prefix/bin"
    if ( $?LD_PRELOAD ) then
        setenv LD_PRELOAD "${_cudaresolve_library}:$LD_PRELOAD"
    else
        setenv LD_PRELOAD "$_cudaresolve_library"
    endif
    # Without a MANPATH, man finds the manual through PATH.
    if ( "`printenv MANPATH`" != "" ) then
        setenv MANPATH "$_cudaresolve_prefix/share/man:$MANPATH"
    endif
    alias cudaresolve_unload 'source $_cudaresolve_prefix/share/cudaresolve/unload.csh'
endif
unset _cudaresolve_dir

# A directory that is on PATH already, such as /usr/bin, keeps its place.
if ( $?_cudaresolve_bin ) then
    if ( ":${PATH}:" =~ *":${_cudaresolve_bin}:"* ) then
        unset _cudaresolve_bin
    else
        setenv PATH "${_cudaresolve_bin}:$PATH"
    endif
endif
