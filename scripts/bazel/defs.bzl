"""Wraps a binary or a test, so that cudaresolve travels in its runfiles and starts it."""

def _quoted(word):
    return "'" + word.replace("'", "'\\''") + "'"

def _runfile(ctx, file):
    path = file.short_path
    return path[len("../"):] if path.startswith("../") else ctx.workspace_name + "/" + path

def _environment(ctx):
    values = {}
    inherited = list(ctx.attr.env_inherit)
    targets = list(ctx.attr.data)
    if ctx.attr.actual:
        targets = depset(targets + [ctx.attr.actual]).to_list()
        if RunEnvironmentInfo in ctx.attr.actual:
            values.update(ctx.attr.actual[RunEnvironmentInfo].environment)
            inherited += ctx.attr.actual[RunEnvironmentInfo].inherited_environment
    for name, value in ctx.attr.env.items():
        values[name] = ctx.expand_location(value, targets)
    return RunEnvironmentInfo(environment = values, inherited_environment = inherited)

def _wrapper(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name)
    runfiles = ctx.runfiles(files = [ctx.file._tool, ctx.file._library] + ctx.files.data)
    actual = ""
    for target in ctx.attr.data:
        runfiles = runfiles.merge(target[DefaultInfo].default_runfiles)
    if ctx.attr.actual:
        actual = _runfile(ctx, ctx.executable.actual)
        runfiles = runfiles.merge(ctx.runfiles(files = [ctx.executable.actual]))
        runfiles = runfiles.merge(ctx.attr.actual[DefaultInfo].default_runfiles)
    ctx.actions.expand_template(
        template = ctx.file._launcher,
        output = launcher,
        is_executable = True,
        substitutions = {
            "'@ACTUAL@'": _quoted(actual),
            "'@TOOL@'": _quoted(_runfile(ctx, ctx.file._tool)),
        },
    )
    return [DefaultInfo(executable = launcher, runfiles = runfiles), _environment(ctx)]

_ATTRS = {
    "actual": attr.label(executable = True, cfg = "target", doc = "What to run; without it, the arguments."),
    "data": attr.label_list(allow_files = True, doc = "More runfiles, such as the builtins."),
    "env": attr.string_dict(doc = "Variables for bazel run and bazel test; $(rootpath) and its like are expanded."),
    "env_inherit": attr.string_list(doc = "Variables to take from the shell, besides those that actual takes."),
    "_launcher": attr.label(default = Label("//:launcher.sh"), allow_single_file = True),
    "_library": attr.label(default = Label("//:lib/libcudaresolve.so"), allow_single_file = True),
    "_tool": attr.label(default = Label("//:bin/cudaresolve"), allow_single_file = True),
}

cudaresolve_binary = rule(implementation = _wrapper, attrs = _ATTRS, executable = True)

cudaresolve_test = rule(implementation = _wrapper, attrs = _ATTRS, test = True)
