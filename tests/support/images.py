"""Container images that a test puts together, layer by layer."""

import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path

from harness import TOOL, must
from packaged import ReportCase

RUNTIME = "libcudart.so.12"


class Link(str):
    """The target of a symbolic link."""


class HardLink(str):
    """The entry that this one is a hard link to."""


def tar_of(entries):
    """`entries` maps names to text, bytes, a built file, a link, or None for a directory."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in entries.items():
            info = tarfile.TarInfo(name)
            info.mode = 0o755
            if content is None:
                info.type, content = tarfile.DIRTYPE, b""
            elif isinstance(content, (Link, HardLink)):
                info.type = tarfile.SYMTYPE if isinstance(content, Link) else tarfile.LNKTYPE
                info.linkname, content = str(content), b""
            elif not isinstance(content, bytes):
                content = content.read_bytes() if isinstance(content, Path) else content.encode()
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def saved(layers, config):
    """The files of `docker save` before Docker 25."""
    files = {f"{i:064x}/layer.tar": tar_of(layer) for i, layer in enumerate(layers)}
    manifest = [{"Config": "config.json", "Layers": list(files)}]
    return {**files, "config.json": json.dumps(config), "manifest.json": json.dumps(manifest)}


def layout(layers, config, pack=gzip.compress):
    """The files of an OCI layout with a nested index, as buildx writes it."""
    files = {"oci-layout": '{"imageLayoutVersion": "1.0.0"}'}

    def blob(data):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        files[f"blobs/sha256/{hashlib.sha256(data).hexdigest()}"] = data
        return {"digest": f"sha256:{hashlib.sha256(data).hexdigest()}"}

    image = blob({"config": blob(config), "layers": [blob(pack(tar_of(x))) for x in layers]})
    attestation = blob({"config": blob({"os": "unknown"}), "layers": [blob({})]})
    absent = {"digest": "sha256:" + "0" * 64}
    index = {"manifests": [blob({"manifests": [absent, image, attestation]})]}
    return {**files, "index.json": json.dumps(index)}


class ImageCase(ReportCase):
    def setUp(self):
        super().setUp()
        self.env["TMPDIR"] = self.at("scratch/x").parent
        system = [word for word in must("ldd", self.host()).split() if word.startswith("/")]
        self.base = {path[1:]: Path(path) for path in system}
        self.base["etc/os-release"] = "ID=debian\n"
        self.base["bin/sh"] = self.host()
        self.runtime = self.lib(f"built/{RUNTIME}")

    def tearDown(self):
        super().tearDown()
        self.assertEqual(list(self.env["TMPDIR"].iterdir()), [])

    def app(self, *needs, **options):
        return self.host("built/app", needs=needs or [RUNTIME], **options)

    def config(self, command=("/app/solve",), directory="", architecture=None, **variables):
        env = [f"{name}={value}" for name, value in variables.items()]
        settings = {"Env": env, "Cmd": list(command), "WorkingDir": directory}
        return {"os": "linux", "architecture": architecture, "config": settings}

    def image(self, *layers, **config):
        return self.write("image.tar", tar_of(saved([self.base, *layers], self.config(**config))))

    def refusal(self, *arguments, **options):
        done = self.run_(TOOL, "doctor", *arguments, **options)
        self.assertEqual(done.returncode, 2, done.stdout)
        return done.stderr
