#!/bin/sh
# The template of a wrapper that defs.bzl makes. Both paths are relative to the runfiles.
set -eu
tool='@TOOL@'
actual='@ACTUAL@'

case $0 in
/*) self=$0 ;;
*) self=$PWD/$0 ;;
esac
# The runfiles lie beside this file, or beside one of the links that lead to it.
while [ -L "$self" ] && [ ! -x "$self.runfiles/$tool" ] && [ ! -x "${self%.runfiles/*}.runfiles/$tool" ]; do
    target=$(readlink "$self")
    case $target in
    /*) self=$target ;;
    *) self=${self%/*}/$target ;;
    esac
done
for runfiles in "$self.runfiles" "${self%.runfiles/*}.runfiles" "${RUNFILES_DIR-}" "${TEST_SRCDIR-}" ''; do
    [ ! -x "$runfiles/$tool" ] || break
done
if [ -z "$runfiles" ]; then
    echo "cudaresolve: $self.runfiles lacks $tool; deploy that directory with the program" >&2
    exit 125
fi

if [ -n "${TEST_UNDECLARED_OUTPUTS_DIR-}" ] && [ -z "${CUDARESOLVE_LOG_FILE-}" ]; then
    outputs=$(printf '%s' "$TEST_UNDECLARED_OUTPUTS_DIR" | sed 's/%/%%/g')
    export CUDARESOLVE_LOG_FILE="$outputs/cudaresolve-%p.log"
    export CUDARESOLVE_LOG_FORMAT="${CUDARESOLVE_LOG_FORMAT:-json}"
fi
if [ -n "$actual" ]; then
    export RUNFILES_DIR="$runfiles"
    set -- "$runfiles/$actual" "$@"
fi
exec "$runfiles/$tool" run -- "$@"
