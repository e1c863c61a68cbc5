# shellcheck shell=bash
# Completion for cudaresolve and cudaresolve-probe. Anything else falls back to file names.

_cudaresolve() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices=
    case ${1##*/}:$COMP_CWORD:${COMP_WORDS[1]}:$previous:$word in
    cudaresolve-probe:*:-*) choices='--nvrtc --driver --compile-only --driver-only --list --device --timeout --json --help --version' ;;
    cudaresolve:1:*) choices='why run doctor enable disable lock report --help --version' ;;
    *:run:--mode:* | *:why:--mode:*) choices='repair observe off' ;;
    *:run:--log:*) choices='off changes cuda libs all' ;;
    *:run:--log-format:*) choices='text json' ;;
    *:run:*:-*) choices='--mode --log --log-file --log-format --lock --strict --calls --scope --path --rules --config --help' ;;
    *:why:*:-*) choices='--json --output --verbose --mode --scope --path --rules --config --help' ;;
    *:run:run:* | *:run:--:* | *:why:why:* | *:why:--:*) choices=$(compgen -c -- "$word") ;;
    *:doctor:*:-*) choices='--json --verbose --gpu --driver --pid --probe --link-line --help' ;;
    *:lock:*:-*) choices='--output --check --json --help' ;;
    *:report:--by:*) choices='user job host program' ;;
    *:report:*:-*) choices='--json --since --by --help' ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _cudaresolve cudaresolve cudaresolve-probe
