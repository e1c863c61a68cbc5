# For fish without modules: source this to preload cudaresolve; run cudaresolve_unload to undo it.

# It may be another release's.
functions -q cudaresolve_unload; and cudaresolve_unload

function cudaresolve_unload
    set -q _cudaresolve_prefix; or return 0
    set -l at
    set -q _cudaresolve_bin; and set at (contains -i -- $_cudaresolve_bin $PATH); and set -e PATH[$at]
    set -e _cudaresolve_bin
    set at (contains -i -- $_cudaresolve_prefix/share/man $MANPATH); and set -e MANPATH[$at]
    set -l preloads (string split -n : -- $LD_PRELOAD "")
    set at (contains -i -- $_cudaresolve_library $preloads); and set -e preloads[$at]
    set -gx LD_PRELOAD (string join : -- $preloads)
    test -n "$LD_PRELOAD"; or set -e LD_PRELOAD
    set -e _cudaresolve_prefix
    set -e _cudaresolve_library
end

set -l prefix (dirname (dirname (dirname (realpath (status filename)))))
set -l libdir (cat $prefix/share/cudaresolve/libdir 2>/dev/null; or echo lib)
set -l library (command realpath -m $prefix/$libdir)/libcudaresolve.so
if test -r $library
    set -g _cudaresolve_prefix $prefix
    set -g _cudaresolve_library $library
    # A directory that is on PATH already, such as /usr/bin, keeps its place.
    if not contains -- $prefix/bin $PATH
        set -g _cudaresolve_bin $prefix/bin
        set -gx PATH $prefix/bin $PATH
    end
    # Without a MANPATH, man finds the manual through PATH.
    test -n "$MANPATH"; and set -gx MANPATH $prefix/share/man $MANPATH
    if string match -qr '[ :$]' $library
        echo "cudaresolve: LD_PRELOAD cannot hold the space, colon or dollar sign in $library; use cudaresolve run" >&2
    else if not contains -- $library (string split : -- $LD_PRELOAD "")
        set -gx LD_PRELOAD (string join -n : -- $library $LD_PRELOAD)
    end
else
    echo "cudaresolve: source share/cudaresolve/env.fish of an installed tree" >&2
    false
end
