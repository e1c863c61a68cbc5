#compdef cudaresolve

_cudaresolve_findings() {
    compadd "$@" -- ${(f)"$(cudaresolve explain | grep -o '^[a-z-]*')"}
}

local -a of_reports=(
    '(-v --verbose)'{-v,--verbose}'[add the notes, the libraries and all the evidence]'
    '(-o --output)'{-o+,--output=}'[write the report there]:file:_files'
    '--json[print JSON]'
    '--markdown[print Markdown, for a bug tracker]'
    '*--ignore=[leave out these findings]:finding:_sequence _cudaresolve_findings'
    '--fail-on=[exit with 1 for this severity]:severity:(error warning)'
)
local -a of_runs=(
    '--mode=[what the library does]:mode:(repair observe off)'
    '--log=[how much it logs]:level:(off changes cuda libs all)'
    '--log-file=[where it logs]:file:_files'
    '--log-format=[how it logs]:format:(text json)'
    '--calls[log failed set-up calls too]'
    '--scope=[where libraries may come from]:scope:(all runfiles)'
    '*--path=[look for CUDA libraries here first]:directory:_directories'
    '*--rules=[rules that redirect, keep or block]:rules:'
    '--config=[a file of rules]:file:_files'
    '--lock=[load the files of this lock]:file:_files'
    '--strict[refuse a locked file that has changed]'
)

if ((CURRENT == 2)); then
    compadd -- why doctor explain run enable disable lock report --help --version
    return
fi
shift words
((CURRENT--))
case $words[1] in
why) _arguments -S $of_reports $of_runs '--no-capture[do not read the output of the command]' '(-)*::command:_normal' ;;
run) _arguments -S $of_runs '(-)*::command:_normal' ;;
lock) _arguments -S $of_runs {-o+,--output=,--check=}':file:_files' --json '(-)*::command:_normal' ;;
explain) _arguments --json '*:finding:_cudaresolve_findings' ;;
enable | disable) _directories ;;
report)
    _arguments $of_reports '--since=[only the records from then on]:time:' \
        '--by=[sum up by this field]:field:(user job host program)' '*:log:_files'
    ;;
doctor)
    _arguments $of_reports '*--gpu=[judge for these GPUs]:GPUs:' \
        '--driver=[judge for this driver]:version:' \
        '--root=[examine this root file system or image]:root:_files' \
        '*--pid=[examine a live process]:process:_pids' \
        '*--link-line=[examine a link command]:command:' \
        '--build[compile and link a small kernel]' \
        '--probe[add the result of cudaresolve-probe]' '*:file:_files'
    ;;
esac
