# shellcheck shell=sh
# For sites without modules: source this to preload cudaresolve; run cudaresolve_unload to undo it.

# It may be another release's.
! command -v cudaresolve_unload >/dev/null || cudaresolve_unload

# Prints the colon-separated list $1 without the entry $2.
_cudaresolve_without() {
    set -- ":$1:" "$2"
    case $1 in *":$2:"*) set -- "${1%%":$2:"*}:${1#*":$2:"}" ;; esac
    set -- "${1#:}"
    printf '%s' "${1%:}"
}

cudaresolve_unload() {
    [ -n "${_cudaresolve_prefix-}" ] || return 0
    [ -z "${_cudaresolve_bin-}" ] || PATH=$(_cudaresolve_without "$PATH" "$_cudaresolve_bin")
    LD_PRELOAD=$(_cudaresolve_without "${LD_PRELOAD-}" "$_cudaresolve_library")
    [ -n "$LD_PRELOAD" ] || unset LD_PRELOAD
    [ -z "${MANPATH-}" ] || MANPATH=$(_cudaresolve_without "$MANPATH" "$_cudaresolve_prefix/share/man")
    unset _cudaresolve_prefix _cudaresolve_library _cudaresolve_bin
}

# bash, ksh93 and zsh name the file that they are sourcing; other shells only have it open.
# shellcheck disable=SC3028
_cudaresolve_self=${BASH_SOURCE:-$0}
# shellcheck disable=SC2016
case ${KSH_VERSION-} in Version*) eval '_cudaresolve_self=${.sh.file}' ;; esac
for _cudaresolve_file in "$_cudaresolve_self" "/proc/$$/fd"/*; do
    _cudaresolve_file=$(readlink -f "$_cudaresolve_file" 2>/dev/null) || continue
    case $_cudaresolve_file in
    */share/cudaresolve/env.sh) _cudaresolve_prefix=${_cudaresolve_file%/share/*} && break ;;
    esac
done
unset _cudaresolve_self _cudaresolve_file

if [ -n "${_cudaresolve_prefix-}" ]; then
    _cudaresolve_library=$(cat "$_cudaresolve_prefix/share/cudaresolve/libdir" 2>/dev/null || echo lib)
    _cudaresolve_library=$(realpath -m "$_cudaresolve_prefix/$_cudaresolve_library")/libcudaresolve.so
fi
if [ ! -r "${_cudaresolve_library-}" ]; then
    echo "cudaresolve: source share/cudaresolve/env.sh of an installed tree" >&2
    unset _cudaresolve_prefix _cudaresolve_library
    return 1
fi
# A directory that is on PATH already, such as /usr/bin, keeps its place.
case :$PATH: in
*":$_cudaresolve_prefix/bin:"*) ;;
*)
    _cudaresolve_bin=$_cudaresolve_prefix/bin
    export PATH="$_cudaresolve_bin:$PATH"
    ;;
esac
# Without a MANPATH, man finds the manual through PATH.
[ -z "${MANPATH-}" ] || MANPATH=$_cudaresolve_prefix/share/man:$MANPATH
case $_cudaresolve_library in
*[\ :$]*)
    echo "cudaresolve: LD_PRELOAD cannot hold the space, colon or dollar sign in $_cudaresolve_library; use cudaresolve run" >&2
    ;;
*)
    LD_PRELOAD=$(_cudaresolve_without "${LD_PRELOAD-}" "$_cudaresolve_library")
    export LD_PRELOAD="$_cudaresolve_library${LD_PRELOAD:+:$LD_PRELOAD}"
    ;;
esac
