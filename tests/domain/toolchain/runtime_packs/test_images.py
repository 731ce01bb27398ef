"""Images around a tiny runtime. test_real_executable.py runs a whole one."""

import hashlib
import json
import os
import random
import re
import shutil
import sys
import tarfile

import pytest
import yaml

from harnest.domain.common.errors import HarnestError
from harnest.domain.toolchain.runtime_packs.formats import Platform
from harnest.entrypoints.cli.pack_views import report_view
from support.images import configuration, layers, output_of, valid_bill
from support.manual import REPOSITORY, Page
from support.packs import rewrite


def build(bench, root, name="agent.tar", **options):
    return bench.container.images().compile(root, bench.folder / "dist" / name, **options)


def test_skopeo_reads_an_image_both_as_oci_and_as_docker_load_does(bench):
    image = build(bench, bench.agent("sales", files={".env": "GREETING=secret"}))

    # Copying checks every digest.
    for source in (f"oci-archive:{image.path}", f"docker-archive:{image.path}:sales:latest"):
        output_of("skopeo", "--insecure-policy", "copy", source, f"dir:{bench.folder / source[:3]}")
    assert configuration(image.path) == configuration(image.path, "docker-archive")
    assert output_of("skopeo", "inspect", "-f", "{{.Digest}}", f"oci-archive:{image.path}").split() == [
        image.report.digest
    ]
    entries = [entry for layer in layers(image.path).values() for entry in layer]
    assert "opt/harnest/agent/source/agent.py" in [entry.name for entry in entries]
    assert not [entry for entry in entries if entry.name.endswith(".env")]
    # Any user can read all of it, and the image's own can write only in two places.
    assert [entry.name for entry in entries if not entry.mode & 0o004] == ["data"]
    writable = [entry for entry in entries if (entry.uid or entry.mode & 0o022) and not entry.issym()]
    assert [(entry.name, entry.uid) for entry in writable] == [("data", 10001), ("tmp", 0)]

    report = bench.container.build_reports().read(image.path)
    assert (report, report.image_bytes) == (image.report, image.path.stat().st_size)
    assert "sales:latest" in report_view(report, everything=False).renderables[0]


def test_an_image_is_the_same_from_any_folder_and_an_edit_changes_only_its_last_layer(bench):
    sales = bench.agent("sales", "top", files={f"lib/{'é' * 90}.txt": "A name too long for plain tar."})
    (sales / "knowledge/house").mkdir(parents=True)
    (sales / "knowledge/house/KNOWLEDGE.md").write_text("---\ndescription: The house.\n---\n")
    (sales / "knowledge/house/guide.md").write_text(random.Random(1).randbytes(50_000).hex(" ", 4))
    pack = bench.pack(bench.lock(sales)).folder
    elsewhere = shutil.copytree(sales, bench.folder / "else/where", ignore=shutil.ignore_patterns(".harnest"))
    first = build(bench, sales, runtime=pack)
    umask = os.umask(0o077)
    try:
        second = build(bench, elsewhere, "second.tar", runtime=pack)
    finally:
        os.umask(umask)
    for suffix in ("", ".cdx.json", ".build-report.json"):
        assert (
            len({(each.path.parent / f"{each.path.name}{suffix}").read_bytes() for each in (first, second)})
            == 1
        )

    (kept,) = sales.glob(".harnest/**/runtime-layer")
    rewrite(kept, lambda content: content[:-9] + bytes(9))
    (sales / "instructions.md").write_text("Be thorough.")
    edited = build(bench, sales, runtime=pack)
    (changed,) = set(edited.report.layers) - set(first.report.layers)
    assert (changed.name, changed.size < 20_000) == ("agent", True)
    assert [layer.name for layer in edited.report.layers] == [
        "system",
        "runtime",
        "locks",
        "knowledge",
        "agent",
    ]
    with tarfile.open(edited.path) as archive:
        for blob in (member for member in archive if member.name.startswith("blobs/sha256/")):
            assert blob.name.endswith(hashlib.file_digest(archive.extractfile(blob), "sha256").hexdigest())


@pytest.mark.parametrize(("port", "exposed"), [("8080", {"8080/tcp": {}}), ("${PORT}", {})])
def test_the_health_check_follows_the_configured_port(bench, port, exposed):
    sales = bench.agent("sales")
    (sales / "config.yaml").write_text(
        f"{(sales / 'config.yaml').read_text()}server:\n  http:\n    port: {port}\n"
    )
    settings = configuration(build(bench, sales).path)["config"]
    assert (settings["Healthcheck"]["Test"][-1], settings["ExposedPorts"]) == (port, exposed)


def test_each_build_has_a_bill_of_materials_from_its_lock(bench):
    sales = bench.agent("sales", "top", "vendored @ file:///${PROJECT_ROOT}/vendored-1.0-py3-none-any.whl")
    shutil.copy(bench.index.publish("vendored", "1.0"), sales)
    wheel = bench.index.publish("base", "3.0")
    image, executable = build(bench, sales), bench.compile(sales)

    for built in (image, executable):
        bill = valid_bill(built.path)
        assert {package.name for package in built.report.runtime.packages} < set(bill)
        assert (bill["base"]["purl"], bill["top"]["needs"]) == ("pkg:pypi/base@3.0", ["package:base"])
        assert hashlib.sha256(wheel.read_bytes()).hexdigest() in json.dumps(bill["base"])
        assert not {"purl"} & {*bill["vendored"], *bill["harnest"]}
    assert f"glibc {valid_bill(image.path)['glibc']['version']}" == os.confstr("CS_GNU_LIBC_VERSION")
    assert re.fullmatch(r"pkg:golang/stdlib@1\.[\d.]+", valid_bill(executable.path)["stdlib"]["purl"])


def test_only_an_earlier_image_is_replaced_and_only_linux_builds_one(bench):
    sales, taken = bench.agent("sales"), bench.folder / "dist/notes.tar"
    taken.parent.mkdir()
    with tarfile.open(taken, "w") as archive:
        archive.add(sales / "agent.py", "index.json")
    for name in ("notes.tar", "."):
        with pytest.raises(HarnestError, match="is not a Harnest image"):
            build(bench, sales, name)

    bench.container.images.reset()
    bench.container.host.override(Platform(os="darwin", arch="arm64"))
    with pytest.raises(HarnestError, match="cannot be built on darwin"):
        build(bench, sales)


def test_the_manuals_compose_file_and_manifest_are_valid_and_fit_the_image(bench, tmp_path):
    import kubernetes_validate

    blocks = Page(REPOSITORY / "docs/ship/images.md").blocks()
    compose, manifest = (text for language, text, _ in blocks if language == "yaml")
    (tmp_path / "compose.yaml").write_text(compose)
    validate = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    output_of(*validate, tmp_path / "compose.yaml")
    deployment, service = yaml.safe_load_all(manifest)
    for resource in (deployment, service):
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(
            service | {"spek": {}}, kubernetes_validate.latest_version(), strict=True
        )

    image = build(bench, bench.agent("helpdesk"))
    settings = configuration(image.path)["config"]
    (volume,), (port,) = settings["Volumes"], settings["ExposedPorts"]
    composed = yaml.safe_load(compose)["services"]["helpdesk"]
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    assert composed["image"] == image.report.reference
    assert composed["volumes"][0].split(":")[-1] == container["volumeMounts"][0]["mountPath"] == volume
    assert (
        f"{composed['ports'][0].split(':')[-1]}/tcp"
        == f"{container['ports'][0]['containerPort']}/tcp"
        == port
    )
