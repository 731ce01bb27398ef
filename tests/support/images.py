"""Images as other people's tools see them: unpacked by umoci, run by bubblewrap, checked against schemas."""

import json
import shutil
import subprocess
import tarfile

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def configuration(image, transport="oci-archive"):
    return json.loads(output_of("skopeo", "inspect", "--config", "--raw", f"{transport}:{image}"))


def layers(image):
    """Each layer's name in the archive, and the headers of what it holds."""
    with tarfile.open(image) as archive:
        (listed,) = json.load(archive.extractfile("manifest.json"))
        return {
            name: tarfile.open(fileobj=archive.extractfile(name)).getmembers() for name in listed["Layers"]
        }


def valid_bill(build):
    """The components of a build's bill of materials, by name."""
    text = build.with_name(f"{build.name}.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    bill = json.loads(text)
    known = [each["bom-ref"] for each in (bill["metadata"]["component"], *bill["components"])]
    needs = {each["ref"]: each["dependsOn"] for each in bill["dependencies"]}
    assert len(known) == len(set(known))
    assert {reference for each in needs.values() for reference in each} <= set(known)
    return {each["name"]: each | {"needs": needs.get(each["bom-ref"])} for each in bill["components"]}


class Container:
    """An image's root and nothing else: read-only, with its volume, and as its user."""

    def __init__(self, image, reference, folder):
        self.root, self.volume = folder / "bundle/rootfs", folder / "volume"
        self.settings = configuration(image)["config"]
        self.volume.mkdir(parents=True)
        (folder / "layout").mkdir()
        output_of("tar", "-xf", image, "-C", folder / "layout")
        output_of(
            "umoci", "unpack", "--rootless", "--image", f"{folder}/layout:{reference}", self.root.parent
        )

    def command(self, *arguments, **variables):
        settings = self.settings
        user, group = settings["User"].split(":")
        (volume,) = settings["Volumes"]
        options = ["--unshare-user", "--uid", user, "--gid", group, "--unshare-pid", "--as-pid-1"]
        options += ["--ro-bind", self.root, "/", "--bind", self.volume, volume, "--proc", "/proc"]
        options += ["--dev", "/dev", "--chdir", settings["WorkingDir"], "--die-with-parent", "--clearenv"]
        for pair in (dict(each.split("=", 1) for each in settings["Env"]) | variables).items():
            options += ["--setenv", *pair]
        return [shutil.which("bwrap"), *map(str, options), *arguments]
