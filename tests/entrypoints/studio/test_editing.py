import json

import pytest

from support.commands import tree
from support.projects import write_project

SKILL = {
    "skills/tone/SKILL.md": "---\nname: tone\ndescription: How to sound.\n---\nBe warm.\n",
    "skills/tone/assets/.keep": "",
    "skills/tone/references/words.md": "please\n",
}


def save(client, file, text):
    return client.send("PUT", "file", file | {"text": text})


def delete(client, id):
    return client.post("deletion", id=id, revision=client.get("deletion", id=id)["revision"])


def test_a_save_never_overwrites_a_concurrent_edit(client, root):
    opened = client.get("file", path="instructions.md")
    saved = save(client, opened, "Mine.\n").json()
    assert saved == client.get("file", path="instructions.md")

    (root / "instructions.md").write_text("Theirs.\n")
    for stale in (saved, saved | {"revision": None}):
        assert save(client, stale, "Mine again.\n").json()["kind"] == "conflict"
    assert (root / "instructions.md").read_text() == "Theirs.\n"


def test_a_file_keeps_the_manner_it_was_saved_in(client, root):
    (root / "instructions.md").write_bytes("\ufeffCafé\r\nau lait".encode())
    opened = client.get("file", path="instructions.md")
    assert opened["text"] == "Café\nau lait"
    save(client, opened, "Thé\nau lait")
    assert (root / "instructions.md").read_bytes() == "\ufeffThé\r\nau lait".encode()

    (root / "notes.txt").write_bytes("Café".encode("utf-16"))
    assert "is not UTF-8 text" in client.send("GET", "file", path="notes.txt").json()["message"]
    (root / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    assert client.send("GET", "file", path="photo.png").json()["message"] == "photo.png: is not a text file"


def test_unsaved_text_is_checked_without_being_written(client, root):
    before = tree(root)
    (fault,) = client.post("check", drafts={"tools/greet.py": "\ndef greet(:\n"})
    assert (fault["path"], fault["line"]) == ("tools/greet.py", 2)
    assert tree(root) == before


@pytest.mark.parametrize("mode", ["managed", "advanced"])
def test_a_new_agent_is_listed_and_sound(start, root, mode):
    (root / "config.yaml").unlink()
    client = start()
    client.project = client.post("workspace/create", folder="team/sales", framework="langgraph", mode=mode)[
        "id"
    ]
    view = client.get("project")
    assert (client.project, view["framework"], view["mode"], view["diagnostics"]) == (
        "team/sales",
        "langgraph",
        mode,
        [],
    )
    assert "not empty" in client.refusal("workspace/create", folder="team/sales")


def test_every_kind_of_capability_can_be_added_and_then_deleted(client, root):
    for kind in ("subagent", "tool", "skill", "knowledge", "sandbox", "lifecycle", "context", "eval"):
        path = client.post("capabilities", kind=kind, name=f"my-{kind}", owner="agent.py")[0]
        assert path in client.get("deletion", id=path)["files"]
    added = client.post("capabilities", kind="tool", name="inner", owner="subagents/my_subagent/agent.py")
    assert added == ["subagents/my_subagent/tools/inner.py"]
    assert client.get("project")["diagnostics"] == []
    assert "already exists" in client.refusal("capabilities", kind="tool", name="greet", owner="agent.py")
    assert "cannot own" in client.refusal("capabilities", kind="tool", name="x", owner="../agent.py")


def test_deleting_an_entrypoint_takes_its_whole_package_and_restoring_returns_it(client, root):
    write_project(root, files=SKILL | {"instructions.md": "Be brief.\nUse the tone skill, not a monotone.\n"})
    before = tree(root / "skills")
    preview = client.get("deletion", id="skills/tone/SKILL.md")
    assert set(preview["files"]) == set(SKILL)
    assert [(each["path"], each["line"]) for each in preview["references"]] == [("instructions.md", 2)]

    deleted = delete(client, "skills/tone/SKILL.md")
    assert not (root / "skills/tone").exists()
    assert (root / ".harnest/builder-deleted" / deleted["id"] / "source/references/words.md").exists()
    assert client.get("deleted") == [deleted]

    client.post("restore", id=deleted["id"])
    assert tree(root / "skills") == before
    assert client.get("deleted") == []
    assert not any((root / ".harnest/builder-deleted").glob("*"))


def test_root_files_and_category_folders_cannot_be_deleted(client):
    for id in ("agent.py", "config.yaml", "instructions.md", "tools", "."):
        assert "not a capability" in client.refusal("deletion", id=id, revision="")


def test_what_changed_since_its_preview_is_not_deleted(client, root):
    write_project(root, files=SKILL)
    preview = client.get("deletion", id="skills/tone/SKILL.md")
    (root / "skills/tone/new.md").write_text("unseen")
    assert "changed" in client.refusal("deletion", id="skills/tone/SKILL.md", revision=preview["revision"])
    assert (root / "skills/tone/new.md").exists()


def test_restore_overwrites_nothing_and_trusts_no_record(client, root):
    deleted = delete(client, "tools/greet.py")
    (root / "tools/greet.py").write_text("# new")
    assert "will not overwrite" in client.refusal("restore", id=deleted["id"])
    assert (root / "tools/greet.py").read_text() == "# new"

    record = root / ".harnest/builder-deleted" / deleted["id"] / "record.json"
    for path in ("../escaped.py", ".env"):
        record.write_text(json.dumps(json.loads(record.read_text()) | {"path": path}))
        client.refusal("restore", id=deleted["id"])
        assert not (root / path).exists()


def test_a_version_1_record_restores(client, root):
    record = '{"version": 1, "kind": "lib", "name": "old", "path": "lib/old.py", "deleted": "2027-01-01T00:00:00Z"}'
    write_project(
        root,
        files={
            ".harnest/builder-deleted/a/record.json": record,
            ".harnest/builder-deleted/a/source": "x = 1\n",
        },
    )
    client.post("restore", id="a")
    assert (root / "lib/old.py").read_text() == "x = 1\n"


def test_a_capability_is_not_restored_before_its_deleted_owner(client, root):
    folder = "subagents/aide"
    tool = (root / "tools/greet.py").read_text()
    files = {"agent.py": "aide = 1", "instructions.md": "Help.", "tools/greet.py": tool}
    write_project(root, files={f"{folder}/{path}": text for path, text in files.items()})
    inner, owner = delete(client, f"{folder}/tools/greet.py"), delete(client, f"{folder}/agent.py")

    assert "Restore that first" in client.refusal("restore", id=inner["id"])
    for deleted in (owner, inner):
        client.post("restore", id=deleted["id"])
    assert (root / folder / "tools/greet.py").read_text() == tool


def test_an_api_is_added_from_a_file_with_only_the_picked_operations(client, root):
    paths = {"/pets": {"get": {"operationId": "list_pets"}, "post": {"operationId": "add_pet"}}}
    (root.parent / "pets.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    assert "cannot be read" in client.refusal("apis/survey", source="pets.json")
    assert "the API's description" in client.refusal("apis/survey", source="instructions.md")
    survey = client.post("apis/survey", source="../pets.json")
    assert [each["writes"] for each in survey["operations"]] == [False, True]
    assert survey["url"] is None

    api = {"source": "../pets.json", "name": "pets", "operations": ["list_pets"], "url": "https://pets.test"}
    (root / ".env").write_text("PETS_TOKEN=mine\n")
    before = tree(root)
    assert "already sets PETS_TOKEN" in client.refusal("apis", **api, token="other")
    assert tree(root) == before
    assert client.post("apis", **api | {"name": "zoo", "token": "a-key", "header": "X-Key"}) == ["mcp/zoo.py"]
    source = (root / "mcp/zoo.py").read_text()
    assert '{"X-Key": "${ZOO_TOKEN}"}' in source
    assert ("list_pets" in source, "add_pet" in source) == (True, False)
    assert client.get("project")["diagnostics"] == []
