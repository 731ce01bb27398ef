import json
import stat
import zipfile

import pytest

from support.extension_index import ExtensionIndex, wheel
from support.folders import extension, faults, harnest, load, manifest, project, snapshot, tool, write
from support.wheels import forget_index_settings

MODULE, INFO = "harnest_extension_w", "harnest_extension_w-1.0.0.dist-info"
TOOLS = "contributes: {tools: [tools/]}\ncapabilities: [content.tools]\n"


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    forget_index_settings(monkeypatch, tmp_path / "cache")
    monkeypatch.chdir(project(tmp_path / "project"))
    return tmp_path / "project"


@pytest.fixture(autouse=True)
def index(root, monkeypatch):
    with ExtensionIndex() as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        yield index


def install(*arguments):
    return harnest("extensions", "install", *arguments)


def search(*arguments):
    return json.loads(harnest("extensions", "search", "--json", *arguments).out)


def test_init_writes_a_sound_extension_with_the_folders_of_its_capabilities(root):
    result = harnest(
        "extensions", "init", "ware-house", "--capability", "content.tools", "--capability", "http.routes"
    )

    assert result.code == 0
    assert load(root).plan.extensions[0].capabilities == ("content.tools", "http.routes")
    assert {path.name for path in root.glob("extensions/ware_house/*/")} >= {"tools", "lifecycle"}
    assert "already exists" in harnest("extensions", "init", "ware_house").err
    assert (
        "Did you mean 'content.tools'?"
        in harnest("extensions", "init", "b", "--capability", "content.tool").err
    )


def test_a_folder_is_installed_whole_and_replaced_only_by_force(root, tmp_path):
    source = write(tmp_path / "any-name", extension("w", TOOLS, {"lib/old.py": "", ".git/HEAD": ""}))
    (source / "tools").mkdir()

    assert install(source).out == "Installed w 1.0.0 in extensions/w\n  Capabilities: content.tools\n"
    assert snapshot(root / "extensions/w").keys() == {
        "extension.yaml",
        "extension.py",
        "lib/old.py",
        "tools/.gitkeep",
    }
    assert "Pass --force" in install(source).err
    newer = write(tmp_path / "newer", extension("w", version="2.0.0"))
    assert install(newer, "--force").code == 0
    assert snapshot(root / "extensions/w") == snapshot(newer)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (extension("w", files={"notes.txt": ""}), "source/notes.txt: does not belong here"),
        (extension("w", "requires: {extensions: [v]}"), "harnest extensions install v"),
        (extension("w", TOOLS, {"tools/mine.py": tool("mine")}), "also comes from tools/mine.py"),
        ({"README.md": ""}, "source/extension.yaml: is missing"),
    ],
)
def test_a_refused_folder_leaves_the_installed_version(root, tmp_path, files, expected):
    write(root / "extensions/w", extension("w"))
    before = snapshot(write(root, {"tools/mine.py": tool("mine")}))

    result = install(write(tmp_path / "source", files), "--force")

    assert result.code == 2 and expected in result.err
    assert snapshot(root) == before


@pytest.mark.parametrize("as_json", [False, True])
def test_the_newest_usable_wheel_is_installed_without_harnests_own_requirements(root, index, as_json):
    index.as_json = as_json
    write(root, {"harnest.lock": "python: 3.12"})
    requires = ["harnest>=1,<2", "asyncpg", "sdk>=2", "docs; extra == 'docs'"]
    headers = "".join(f"Requires-Dist: {each}\n" for each in requires)
    index.publish(wheel("w", "1.2.0"))
    index.publish(wheel("w", "1.10.0", summary='Say "hi" \\', headers=headers, files={"__init__.py": ""}))
    index.publish(wheel("w", "2.0.0"), yanked=True)
    index.publish(wheel("w", "3.0.0"), requires_python=">=3.14")
    index.publish(wheel("w", "4.0.0", tag="cp311-cp311-linux_x86_64"))
    index.publish(wheel("w", "5.0.0rc1"))

    assert install("w").out == "Installed w 1.10.0 in extensions/w\n  Dependencies: sdk>=2\n"
    assert snapshot(root / "extensions/w").keys() == {"extension.yaml", "extension.py", "pyproject.toml"}
    assert faults(root) == []
    assert install("Harnest_Extension_W==2.0.0", "--force").out.startswith("Reinstalled w 2.0.0")


def test_pips_settings_and_credentials_are_honoured_and_never_shown(index, monkeypatch):
    index.login = "me:s3cret"
    index.publish(wheel("w"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("//", "//me:wr0ng@"))
    refused = install("w")
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:s3cret@"))

    assert "401" in refused.err and "wr0ng" not in refused.err
    assert install("w").code == 0


def test_a_private_index_is_not_shadowed_by_a_newer_public_release(index, monkeypatch):
    index.publish(wheel("w", "9.0.0"))
    with ExtensionIndex() as private:
        private.publish(wheel("w", "1.0.0"))
        monkeypatch.setenv("UV_INDEX", private.url)

        assert install("w").out.startswith("Installed w 1.0.0")
    assert "cannot read" in install("w", "--force").err


def test_a_local_wheel_and_find_links_work(tmp_path, monkeypatch):
    name, content = wheel("w")
    monkeypatch.setenv("UV_FIND_LINKS", str(write(tmp_path / "wheels", {name: content})))

    assert install(tmp_path / "wheels" / name).code == 0
    assert install("w", "--force").code == 0
    assert [each["name"] for each in search()] == ["harnest-extension-w"]


def test_an_unknown_name_and_a_wrong_digest_are_named(index):
    index.publish(wheel("w"), digest="0" * 64)

    assert "has no pure-Python wheel of harnest-extension-v" in install("v").err
    assert "does not have the sha256 digest" in install("w").err


def member(name, mode=stat.S_IFREG, compression=zipfile.ZIP_STORED):
    info = zipfile.ZipInfo(f"{MODULE}/{name}")
    info.external_attr, info.compress_type = mode << 16, compression
    return info


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ({f"{MODULE}/../../agent.py": ""}, "leaves its folder"),
        ({"/tmp/x": ""}, "leaves its folder"),
        ({f"{MODULE}/lib\\..\\x.py": ""}, "leaves its folder"),
        ({member("lib/x", stat.S_IFLNK): "/"}, "as a link or special file"),
        ({member("lib/x", stat.S_IFIFO): ""}, "as a link or special file"),
        ({member("lib/x", compression=zipfile.ZIP_BZIP2): ""}, "a compression that wheels do not use"),
        ({member("extension.py"): ""}, "twice"),
        ({f"{MODULE}/Extension.py": ""}, "at the same place as"),
        ({f"{MODULE}/lib/a.py": "", f"{MODULE}/LIB/b.py": ""}, "at the same place as"),
        ({f"{MODULE}/lib": "", f"{MODULE}/lib/b.py": ""}, "at the same place as"),
        ({f"{MODULE}/lib/zeros": 65 * 2**20}, "unpacks to more than the limit"),
        ({f"{MODULE}/extension.yaml": None}, "is not a Harnest extension"),
        ({f"{MODULE}/extension.yaml": manifest("rag")}, "according to its extension.yaml"),
        ({f"{MODULE}/payload.pth": ""}, "none-any.whl/payload.pth: does not belong here"),
        ({f"{INFO}/METADATA": "Name: other\nVersion: 1.0.0"}, "according to its METADATA"),
        (
            {f"{INFO}/METADATA": f"Name: {MODULE}\nVersion: 1.0.0\nRequires-Dist: -r x"},
            "malformed requirement",
        ),
        ({f"{INFO}/entry_points.txt": "[harnest.extensions]\nw = os:system"}, "needs one entry point"),
        ({"other-1.dist-info/METADATA": ""}, "2 .dist-info folders"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_hostile_wheel_is_refused_and_nothing_is_installed(root, index, members, expected):
    members = {
        name: bytes(content) if isinstance(content, int) else content for name, content in members.items()
    }
    index.publish(wheel("w", members=members))
    before = snapshot(root)

    result = install("w")

    assert result.code == 2 and expected in result.err
    assert snapshot(root) == before


def test_a_damaged_wheel_is_refused(index):
    name, content = wheel("w")
    index.publish((name, content[:-30]))

    assert "is not a readable wheel" in install("w").err


@pytest.mark.parametrize("as_json", [False, True])
def test_search_lists_conforming_wheels_by_name_then_description(index, as_json):
    index.as_json = as_json
    index.publish(wheel("archive", summary="Cold STORAGE\x1b[2J"))
    index.publish(wheel("rag", "0.1.3", summary="Retrieval"))
    index.publish(wheel("storage"))
    index.publish(wheel("w", summary="storage", members={f"{INFO}/entry_points.txt": None}))
    index.publish(("storage_sdk-1.0-py3-none-any.whl", b""))

    assert search("--limit", "1") == [
        {
            "name": "harnest-extension-rag",
            "version": "0.1.3",
            "description": "Retrieval",
            "trust": "official",
            "url": f"{index.url}harnest-extension-rag/",
        }
    ]
    assert [(each["name"], each["description"], each["trust"]) for each in search("storage")] == [
        ("harnest-extension-storage", "", "community"),
        ("harnest-extension-archive", "Cold STORAGE [2J", "community"),
    ]


def test_search_remembers_the_index_until_refreshed(index):
    index.publish(wheel("a"))
    search()
    index.publish(wheel("b"))
    index.requests.clear()

    assert (len(search()), index.requests) == (1, [])
    assert len(search("--refresh")) == 2
