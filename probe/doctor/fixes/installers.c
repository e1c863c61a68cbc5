#include "doctor/fixes/installers.h"

#include "common/shell.h"
#include "doctor/facts/conda.h"

/* In a command, an option is left out with its value if the environment has none. An installer with
 * no commands gets advice. */
static const struct {
    const char *install, *uninstall;
    const char *force; /* the options that install one package again */
    bool takes_wheels;
} installers[INSTALLERS] = {
    [INSTALLER_PIP] = {"PIP install", "PIP uninstall -y", "--force-reinstall --no-deps", true},
    [INSTALLER_UV] = {"uv pip install -p PYTHON --target TREE",
                      "uv pip uninstall -p PYTHON --target TREE", "--force-reinstall --no-deps",
                      true},
    [INSTALLER_CONDA] = {"CONDA install -y -c conda-forge -p PREFIX", NULL, "--force-reinstall",
                         false},
};

bool installer_takes_wheels(const struct install_env *env)
{
    return installers[env->installer].takes_wheels;
}

static const char *value_of(struct arena *arena, const struct install_env *env, const char *word)
{
    return str_equal(word, "PYTHON")   ? env->python
           : str_equal(word, "TREE")   ? (env->is_tree ? env->site->dir : NULL)
           : str_equal(word, "PREFIX") ? env->prefix
           : str_equal(word, "CONDA")  ? conda_tool(arena, env->prefix)
                                       : word;
}

static const char *command(struct arena *arena, const struct install_env *env, const char *pattern,
                           struct list packages)
{
    struct list words = {0};
    bool has_own_pip = env->python && (!env->prefix || site_find(env->site, "pip"));
    if (str_after(pattern, "PIP "))
        pattern = str_printf(arena, "%s %s", has_own_pip ? "PYTHON -m pip" : "pip --python PYTHON",
                             str_after(pattern, "PIP "));
    LIST_EACH_OF (const char, word, str_split(arena, pattern, " ")) {
        if (value_of(arena, env, word))
            list_add(arena, &words, value_of(arena, env, word));
        else
            words.count--;
    }
    list_extend(arena, &words, packages);
    return shell_command(arena, words);
}

/* pip empties each directory that it writes to in a tree, such as nvidia/, and cannot uninstall
 * from one. So the wheels are put elsewhere and copied in, and then replace the records of the old.
 */
static const char *tree_install_line(struct arena *arena, const struct fix *fix)
{
    const struct site *site = fix->env->site;
    struct list names = {0};
    struct list records = {0};
    list_extend(arena, &names, fix->dropped);
    LIST_EACH (const char, word, fix->words)
        list_add(arena, &names, requirement_parse(arena, word).name);
    LIST_EACH (const char, name, names)
        list_add_unique(arena, &records,
                        site_find(site, name) ? site_find(site, name)->info : NULL);
    /* What the new wheels require comes too, at the releases that the tree has. */
    struct list pins = {0};
    LIST_EACH (const struct distribution, other, site->distributions)
        if (!fix->force && !list_has_string(names, other->name) &&
            str_glob_any("nvidia-* cuda-* cutensor* tensorrt*", other->name))
            list_add(arena, &pins, str_printf(arena, "%s==%s", other->name, other->version));
    return str_printf(
        arena,
        "(new=$(mktemp -d) && %s%s %s --target \"$new\" %s && %s"
        "cp -R --remove-destination \"$new\"/* %s && rm -r \"$new\")",
        pins.count ? str_printf(arena, "printf '%%s\\n' %s >\"$new/.pins\" && ",
                                shell_command(arena, pins))
                   : "",
        command(arena, fix->env, "PIP install", (struct list){0}),
        fix->force   ? "--no-deps"
        : pins.count ? "-c \"$new/.pins\""
                     : "",
        shell_command(arena, fix->words),
        records.count ? str_printf(arena, "rm -r %s && ", shell_command(arena, records)) : "",
        shell_quote(arena, site->dir));
}

const char *installer_line(struct arena *arena, const struct fix *fix)
{
    const struct install_env *env = fix->env;
    if (env->is_tree && env->installer == INSTALLER_PIP)
        return tree_install_line(arena, fix);
    const char *pattern = installers[env->installer].install;
    if (fix->force)
        pattern = str_printf(arena, "%s %s", pattern, installers[env->installer].force);
    const char *install = command(arena, env, pattern, fix->words);
    if (!fix->dropped.count)
        return install;
    /* The removal takes shared files with it, so it waits until the wheel is known to be had. */
    return str_printf(arena, "%s && %s && %s", install,
                      command(arena, env, installers[env->installer].uninstall, fix->dropped),
                      install);
}
