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
while [ -L "$self" ] && [ ! -r "$self.runfiles_manifest" ] && [ ! -x "$self.runfiles/$tool" ] && [ ! -x "${self%.runfiles/*}.runfiles/$tool" ]; do
    target=$(readlink "$self")
    case $target in
    /*) self=$target ;;
    *) self=${self%/*}/$target ;;
    esac
done
for runfiles in "$self.runfiles" "${self%.runfiles/*}.runfiles" "${RUNFILES_DIR-}" "${TEST_SRCDIR-}" ''; do
    [ ! -x "$runfiles/$tool" ] || break
done

# Prints the place of the runfile $1, by the manifest. A line that starts with a space has escapes.
listed() {
    NAME=$1 awk '{
        escaped = sub(/^ /, ""); at = index($0, " "); name = substr($0, 1, at - 1); place = substr($0, at + 1)
        if (escaped) { gsub(/\\s/, " ", name); gsub(/\\b/, "\\", name); gsub(/\\b/, "\\", place) }
        if (name == ENVIRON["NAME"]) { print place; exit }
    }' "$manifest"
}

if [ -n "$runfiles" ]; then
    start=$runfiles/$tool
    [ -z "$actual" ] || { export RUNFILES_DIR="$runfiles" && set -- "$runfiles/$actual" "$@"; }
else
    for manifest in "$self.runfiles_manifest" "$self.runfiles/MANIFEST" "${RUNFILES_MANIFEST_FILE-}" ''; do
        [ ! -r "$manifest" ] || { start=$(listed "$tool") && [ -x "$start" ] && break; }
    done
    if [ -z "$manifest" ]; then
        echo "cudaresolve: $self.runfiles lacks $tool; deploy that directory with the program" >&2
        exit 125
    fi
    [ -z "$actual" ] || { export RUNFILES_MANIFEST_FILE="$manifest" && set -- "$(listed "$actual")" "$@"; }
fi

if [ -n "${TEST_UNDECLARED_OUTPUTS_DIR-}" ] && [ -z "${CUDARESOLVE_LOG_FILE-}" ]; then
    outputs=$(printf '%s' "$TEST_UNDECLARED_OUTPUTS_DIR" | sed 's/%/%%/g')
    export CUDARESOLVE_LOG_FILE="$outputs/cudaresolve-%p.log"
    export CUDARESOLVE_LOG_FORMAT="${CUDARESOLVE_LOG_FORMAT:-json}"
fi
exec "$start" run -- "$@"
