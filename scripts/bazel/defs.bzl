"""Wraps a binary or a test, so that cudaresolve travels in its runfiles and starts it."""

def _quoted(word):
    return "'" + word.replace("'", "'\\''") + "'"

def _wrapper(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name)
    runfiles = ctx.runfiles(files = [ctx.file._tool, ctx.file._library] + ctx.files.data)
    actual = ""
    providers = []
    for target in ctx.attr.data:
        runfiles = runfiles.merge(target[DefaultInfo].default_runfiles)
    if ctx.attr.actual:
        actual = ctx.workspace_name + "/" + ctx.executable.actual.short_path
        runfiles = runfiles.merge(ctx.runfiles(files = [ctx.executable.actual]))
        runfiles = runfiles.merge(ctx.attr.actual[DefaultInfo].default_runfiles)
    environment = {}
    if ctx.attr.actual and RunEnvironmentInfo in ctx.attr.actual:
        environment.update(ctx.attr.actual[RunEnvironmentInfo].environment)
    environment.update(ctx.attr.env)
    if environment:
        providers.append(RunEnvironmentInfo(environment = environment))
    ctx.actions.expand_template(
        template = ctx.file._launcher,
        output = launcher,
        is_executable = True,
        substitutions = {
            "'@ACTUAL@'": _quoted(actual),
            "'@TOOL@'": _quoted(ctx.workspace_name + "/" + ctx.file._tool.short_path),
        },
    )
    return [DefaultInfo(executable = launcher, runfiles = runfiles)] + providers

_ATTRS = {
    "actual": attr.label(executable = True, cfg = "target", doc = "What to run; without it, the arguments."),
    "data": attr.label_list(allow_files = True, doc = "More runfiles, such as the builtins."),
    "env": attr.string_dict(doc = "Variables for bazel run and bazel test."),
    "_launcher": attr.label(default = Label("//:launcher.sh"), allow_single_file = True),
    "_library": attr.label(default = Label("//:lib/libcudaresolve.so"), allow_single_file = True),
    "_tool": attr.label(default = Label("//:bin/cudaresolve"), allow_single_file = True),
}

cudaresolve_binary = rule(implementation = _wrapper, attrs = _ATTRS, executable = True)

cudaresolve_test = rule(implementation = _wrapper, attrs = _ATTRS, test = True)
