# shellcheck shell=sh
# For sites without modules: source this to preload cudaresolve; run cudaresolve_unload to undo it.

# Prints the colon-separated list $1 without the entry $2.
_cudaresolve_without() {
    set -- ":$1:" "$2"
    case $1 in *":$2:"*) set -- "${1%%":$2:"*}:${1#*":$2:"}" ;; esac
    set -- "${1#:}"
    printf '%s' "${1%:}"
}

cudaresolve_unload() {
    [ -n "${_cudaresolve_prefix-}" ] || return 0
    PATH=$(_cudaresolve_without "$PATH" "$_cudaresolve_prefix/bin")
    LD_PRELOAD=$(_cudaresolve_without "${LD_PRELOAD-}" "$_cudaresolve_prefix/lib/libcudaresolve.so")
    [ -n "$LD_PRELOAD" ] || unset LD_PRELOAD
    unset _cudaresolve_prefix
}

cudaresolve_unload

# bash and zsh name the file that they are sourcing; other shells only have it open.
# shellcheck disable=SC3028
_cudaresolve_self=${BASH_SOURCE:-$0}
for _cudaresolve_file in "$_cudaresolve_self" "/proc/$$/fd"/*; do
    _cudaresolve_file=$(readlink -f "$_cudaresolve_file" 2>/dev/null) || continue
    case $_cudaresolve_file in
    */share/cudaresolve/env.sh) _cudaresolve_prefix=${_cudaresolve_file%/share/*} && break ;;
    esac
done
unset _cudaresolve_self _cudaresolve_file

case ${_cudaresolve_prefix-} in
'') echo "cudaresolve: source share/cudaresolve/env.sh of an installed tree" >&2 ;;
*[\ :]*)
    echo "cudaresolve: LD_PRELOAD cannot hold the space or colon in $_cudaresolve_prefix; use cudaresolve run" >&2
    export PATH="$_cudaresolve_prefix/bin:$PATH"
    ;;
*)
    export PATH="$_cudaresolve_prefix/bin:$PATH"
    export LD_PRELOAD="$_cudaresolve_prefix/lib/libcudaresolve.so${LD_PRELOAD:+:$LD_PRELOAD}"
    ;;
esac
