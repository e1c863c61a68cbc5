"""What users mistype gets the command that they meant, and that command works."""

import re
import sys
from pathlib import Path

from harness import TOOL, TOP, Case, tool

ERROR = "libcudnn.so.9: cannot open shared object file: No such file or directory"


class Slips(Case):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{TOOL.parent}:{Path(sys.executable).parent}:{self.env['PATH']}"

    def complaint(self, *words):
        done = self.run_(TOOL, *words)
        self.assertIn(done.returncode, (2, 125, 126, 127), done.stderr)
        self.assertLessEqual(len(done.stderr.splitlines()), 3, done.stderr)
        return done.stderr

    def follow(self, *words):
        return self.run_("sh", "-c", re.search("try: (.*)", self.complaint(*words))[1]).stdout

    def test_mistyped_names(self):
        for words, meant in (
            (["docter"], "doctor"),
            (["wyh", "true"], "why"),
            (["--verison"], "--version"),
            (["doctor", "--jsno"], "--json"),
            (["why", "--markdwn", "true"], "--markdown"),
            (["run", "--log-fiel=x", "true"], "--log-file"),
            (["explain", "libary-missing"], "library-missing"),
            (["doctor", "--ignore", "shadowd"], "shadowed"),
        ):
            self.assertIn(f"did you mean '{meant}'?", self.complaint(*words))
        self.assertNotIn("did you mean", self.complaint("frobnicate"))

    def test_commands_that_are_not_as_they_must_be(self):
        self.write("train.py", "print('ran')")
        self.write("job", "#!/bin/sh\necho ran\n", 0o755)
        for words in (
            ["python3", "train.py"],
            ["train.py"],
            ["why", "echo ran | cat"],
            ["why", "WORD=ran", "printenv", "WORD"],
            ["why", "train.py"],
            ["why", "./train.py"],
            ["why", "job"],
            ["run", "train.py"],
        ):
            self.assertEqual(self.follow(*words), "ran\n", words)

    def test_text_of_an_error(self):
        for words in [ERROR], ["why", ERROR], ["doctor", ERROR], ["doctor", *ERROR.split()]:
            self.assertIn("[library-missing]", self.follow(*words))

    def test_no_secret_is_repeated(self):
        self.assertNotIn("s3cr3t", self.complaint("why", "HF_TOKEN=s3cr3t", "true"))

    def test_help_starts_with_the_purpose_and_fits(self):
        self.assertRegex(self.ok(TOOL, "--help").stdout, "(?s)^cudaresolve finds out why.*example")
        for command in "why", "doctor", "report", "explain", "--version":
            lines = self.ok(TOOL, command, "--help").stdout.splitlines()
            self.assertLessEqual(max(map(len, lines)), 80, command)


class Completion(Case):
    def offers(self, shell, line):
        self.env["PATH"] = f"{TOOL.parent}:{self.env['PATH']}"
        *words, last = line.split(" ")
        script = {
            "bash": f"COMP_WORDS=({' '.join(words)} '{last}') COMP_CWORD={len(words)};"
            "_cudaresolve cudaresolve; echo ${COMPREPLY[@]}",
            "fish": f"complete -C '{line}'",
        }[shell]
        return self.ok(
            tool(shell), "-c", f"source {TOP}/scripts/completion.{shell}; {script}"
        ).stdout

    def test_bash_and_fish(self):
        for shell in "bash", "fish":
            self.assertIn("explain", self.offers(shell, "cudaresolve ex"))
            self.assertIn("stub-driver", self.offers(shell, "cudaresolve explain stub"))
            self.assertIn("--markdown", self.offers(shell, "cudaresolve doctor --mar"))
            self.assertIn("--fail-on", self.offers(shell, "cudaresolve why --f"))
            self.assertIn("observe", self.offers(shell, "cudaresolve run --mode "))

    def test_zsh(self):
        self.env["PATH"] = f"{TOOL.parent}:{self.env['PATH']}"
        self.link("functions/_cudaresolve", TOP / "scripts/completion.zsh")
        script = f"""zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'fpath=({self.root}/functions $fpath); autoload compinit; compinit -u'
        zpty -w shell 'show() {{ echo "<$BUFFER>"; zle kill-buffer; }}'
        zpty -w shell 'zle -N show; bindkey ^T show'
        for typed in ex 'explain stub-d' 'doctor --mar' 'why --mode ob'; do
            zpty -w -n shell "cudaresolve $typed\t\x14"
            zpty -r shell line '*<cudaresolve*>*'; echo "<${{line##*<}}"
        done"""

        completed = re.findall(
            "<cudaresolve (.*?)[ =]*>", self.ok(tool("zsh"), "-fc", script).stdout
        )

        wanted = ["explain", "explain stub-driver", "doctor --markdown", "why --mode observe"]
        self.assertEqual(completed, wanted)
