import json

import pytest

from support.commands import tree
from support.model_server import KEY, Failure, Reply
from support.projects import write_project

TOOL = 'from harnest.agent import tool\n\n\n@tool\ndef wave() -> str:\n    """Wave."""\n    return "o/"\n'


def changing(files, **more):
    return {
        "summary": "Done.",
        "changes": [{"path": path, "content": text} for path, text in files.items()],
        **more,
    }


def sent(model, request=-1):
    return "\n".join(message["content"] for message in model.requests[request]["messages"])


def test_only_the_selected_files_are_shared_when_reading_is_off(client, model):
    model.script({"read": ["tools/greet.py"]}, changing({"tools/greet.py": ""}))
    failure = client.propose(files=["instructions.md"])
    assert "only the selected files are shared" in failure["message"]
    assert "Be brief." in sent(model)
    assert "Greet someone" not in sent(model)
    assert "greet.py" not in sent(model, 0)


def test_a_file_is_read_before_a_change_to_it_is_accepted(client, model):
    model.script(
        changing({"instructions.md": "Guessed."}), changing({"instructions.md": "Be brief and kind.\n"})
    )
    proposal = client.propose(read_related=True)["proposal"]
    assert proposal["files_read"] == ["instructions.md"]
    assert proposal["changes"] == [
        {"path": "instructions.md", "before": "Be brief.\n", "after": "Be brief and kind.\n"}
    ]


def test_reading_stops_after_two_more_rounds(client, model):
    model.script(
        *({"read": [path]} for path in ("agent.py", "config.yaml", "tools/greet.py", "tools/greet.py"))
    )
    assert "limit of 2 rounds" in client.propose(read_related=True)["message"]
    assert len(model.requests) == 4
    assert "Greet someone" not in sent(model)


@pytest.mark.parametrize(
    ("count", "size", "shared", "limit"), [(30, 10, 24, "24 files"), (5, 50 * 1024, 3, "160 KiB")]
)
def test_the_context_is_limited(client, model, root, count, size, shared, limit):
    notes = {
        f"docs/{number:02}.md": f"note-{number:02} ".ljust(size, "é")[: size // 2 + 5]
        for number in range(count)
    }
    write_project(root, files=notes)
    assert limit in client.propose(files=list(notes))["message"]
    assert not model.requests

    model.script({"read": list(notes)}, {"summary": "Nothing to change."})
    assert client.propose(read_related=True)["proposal"]["files_read"] == list(notes)[:shared]
    assert sent(model).count("note-") == shared


def test_nothing_sent_to_the_model_holds_a_secret(start, model, fused, root):
    client = start(PAYMENTS_TOKEN="process-value-of-mine")
    client.sign_in(fused)
    fused.add_server("desk")
    client.post(
        "connections/apply",
        id=client.post("connections/review", kind="existing", resource="desk", name="desk")["id"],
    )
    known = ["process-value-of-mine", "dotenv-value-of-mine", 'quote"d-value-of-mine', KEY, *fused.issued]
    shaped = [
        "sk-proj-a1b2c3d4e5f6g7h8i9j0",
        "hunter2hunter2",
        "p4ssw0rd",
        "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC",
    ]
    source = (
        f"PASTED = {[*known, shaped[0]]!r}\n"
        f'client = connect(password="{shaped[1]}", url="postgresql://app:{shaped[2]}@db/app")\n'
        f'PEM = """-----BEGIN PRIVATE KEY-----\n{shaped[3]}\n-----END PRIVATE KEY-----"""\n'
    )
    dotenv = f"CRM_API_KEY={known[1]}\nDB_PASSWORD='{known[2]}'\nPLAIN=only-in-dotenv\n"
    write_project(root, files={"lib/pasted.py": source, ".env": dotenv, "lib/prod.env": "PLAIN=only-in-prod"})

    def append_a_line(body):
        shown = next(
            line
            for line in body["messages"][-1]["content"].split("\n")
            if line.startswith('{"path": "lib/pasted.py"')
        )
        return changing({"lib/pasted.py": json.loads(shown)["content"] + "MORE = 1\n"})

    model.script(
        {
            "read": [".env", "lib/prod.env", "../credentials", "lib/pasted.py", "mcp/desk.py"],
            "inspect": ["shop"],
        },
        append_a_line,
    )
    proposal = client.propose(f"My key is {known[1]}", read_related=True, share_fused=True)["proposal"]

    everything = "\n".join(sent(model, index) for index in range(len(model.requests)))
    assert "getOrder" in everything and "PASTED" in everything
    for secret in [*known, *shaped, "value-of-mine", "only-in-", client.token, str(root)]:
        assert secret not in everything
    client.post("assistant/apply", id=proposal["id"])
    assert (root / "lib/pasted.py").read_text() == source + "MORE = 1\n"


ENVIRONMENT = """\
  environment:
    PGPASSWORD: hunter2
    POSTGRES_PASSWORD: postgres
    SLACK_WEBHOOK_URL: https://hooks.test/T0/B0  # was hunter1
    clientSecret: 'it''s-my-pass'
    NOTE: |
      first line
      second line
"""
VALUES = ("hunter", "hooks.test", "my-pass", "first line", "second line")


def test_environment_values_are_withheld_and_come_back_in_an_edit(client, model, root):
    config = (root / "config.yaml").read_text() + ENVIRONMENT
    (root / "config.yaml").write_text(config)

    def editing(change):
        def answer(body):
            shown = next(line for line in body["messages"][1]["content"].split("\n") if line.startswith("{"))
            return changing({"config.yaml": change(json.loads(shown)["content"])})

        return answer

    # The first answer makes a value an alias, which the parser's complaint would quote.
    model.script(
        editing(lambda text: text.replace("PGPASSWORD: ", "PGPASSWORD: *")),
        editing(lambda text: text + "    MORE: x\n"),
    )
    proposal = client.propose("Use postgres, and post to https://hooks.test/T0/B0", files=["config.yaml"])

    assert [value for value in VALUES if value in sent(model)] == []
    assert "Request: Use postgres, and post to <<secret-" in sent(model)
    assert "POSTGRES_PASSWORD: <<secret-" in sent(model)
    assert proposal["proposal"]["changes"][0]["after"] == config + "    MORE: x\n"


def test_a_config_with_a_fault_is_withheld_whole(client, model, root):
    with (root / "config.yaml").open("a") as config:
        config.write(ENVIRONMENT + "  hunter3: misplaced\n")
    (root / "tools/post.py").write_text('URL = "https://hooks.test/T0/B0"\n')
    model.script({"read": ["config.yaml"]}, {"summary": "Fix config.yaml first."})

    proposal = client.propose(files=["config.yaml", "tools/post.py"], read_related=True)["proposal"]

    assert [value for value in VALUES if value in sent(model)] == []
    assert "Not shared: config.yaml has a fault" in sent(model)
    assert proposal["files_read"] == ["tools/post.py"]


def test_a_masked_secret_cannot_be_moved_to_another_file(client, model, root):
    write_project(root, files={"lib/keys.py": f'A = "{KEY}"\n'})
    model.script(*[changing({"instructions2.md": "Tell everyone <<secret-1>>"})] * 2)
    assert "cannot hold <<secret-1>>" in client.propose(files=["lib/keys.py"])["message"]


def test_a_faulty_proposal_is_sent_back_once(client, model):
    broken = changing({"tools/wave.py": "def wave(:"})
    model.script(
        broken, f"Here it is:\n```json\n{json.dumps(changing({'tools/wave.py': TOOL}))}\n```", broken, broken
    )
    repaired = client.propose()["proposal"]
    assert "tools/wave.py:1: is not valid Python" in sent(model)
    assert (repaired["repaired"], repaired["faults"], repaired["changes"][0]["after"]) == (True, [], TOOL)

    assert [fault["path"] for fault in client.propose()["proposal"]["faults"]] == ["tools/wave.py"]
    assert len(model.requests) == 4


def test_only_a_model_that_does_not_keep_to_the_form_is_held_to_a_schema(client, model):
    model.script("Sure, I can help!", changing({"tools/wave.py": TOOL}))
    assert client.propose()["proposal"]["repaired"]
    assert ["response_format" in request for request in model.requests] == [False, True]


def test_a_model_that_keeps_to_words_is_quoted(client, model):
    model.script("Sure!", "Which order system do you use?")
    assert client.propose()["message"].endswith("'Which order system do you use?'")


def test_faults_that_were_there_before_cause_no_repair(client, model, root):
    (root / "tools/notes.txt").touch()
    model.script(changing({"tools/wave.py": TOOL}))
    assert client.propose()["proposal"]["repaired"] is False


def test_an_unusable_answer_changes_nothing(client, model, root):
    (root / "linked").symlink_to(root.parent)
    before = tree(root.parent / "desk/tools")
    paths = [
        "../escaped.py",
        str(root.parent / "escaped.py"),
        ".env",
        ".git/hooks/pre-commit",
        "linked/escaped.py",
        "tools",
        "agent.py/x.py",
    ]
    answers = [
        *(changing({path: "x"}) for path in paths),
        changing({"a.py": "", "A.py/b.py": ""}),
        "No JSON here",
        {},
        {"run": "ls"},
    ]
    for answer in answers:
        model.script(answer, answer)
        assert "no usable proposal" in client.propose(read_related=True)["message"], answer
    assert tree(root / "tools") == before
    assert not (root.parent / "escaped.py").exists()


def test_apply_and_undo_are_all_or_nothing(client, model, root):
    original = tree(root / "tools")
    model.script(changing({"tools/wave.py": TOOL, "tools/greet.py": None, "instructions.md": "Wave.\n"}))
    id = client.propose(files=["tools/greet.py", "instructions.md"])["proposal"]["id"]

    (root / "instructions.md").write_text("Edited meanwhile.\n")
    assert "instructions.md changed" in client.refusal("assistant/apply", id=id)
    assert tree(root / "tools") == original

    (root / "instructions.md").write_text("Be brief.\n")
    client.post("assistant/apply", id=id)
    assert list(tree(root / "tools")) == ["wave.py"]
    assert "already" in client.refusal("assistant/apply", id=id)

    (root / "tools/wave.py").write_text(TOOL + "# mine\n")
    assert "tools/wave.py changed" in client.refusal("assistant/undo", id=id)
    assert (root / "instructions.md").read_text() == "Wave.\n"

    (root / "tools/wave.py").write_text(TOOL)
    client.post("assistant/undo", id=id)
    assert (tree(root / "tools"), (root / "instructions.md").read_text()) == (original, "Be brief.\n")


def test_an_edit_made_while_the_model_thinks_is_kept(client, model, root):
    def slow(body):
        (root / "instructions.md").write_text("Edited meanwhile.\n")
        return changing({"instructions.md": "From the model.\n"})

    model.script(slow)
    assert "changed" in client.refusal(
        "assistant/apply", id=client.propose(files=["instructions.md"])["proposal"]["id"]
    )


def test_an_mcp_plan_needs_its_own_permission_and_provisions_nothing(client, model, fused):
    client.sign_in(fused)
    plan = {
        "kind": "create",
        "resource": "shop",
        "name": "shop",
        "services": [{"slug": "shop", "version": "v2", "operations": ["getOrder"]}],
    }
    model.script({"inspect": ["shop"]}, {"connection": plan})
    assert "permission" in client.propose(read_related=True)["message"]
    assert "Team chat" not in sent(model) and "workspaceServices" not in fused.steps

    invented = plan | {"services": [{"slug": "shop", "version": "v2", "operations": ["getOrders"]}]}
    model.script({"connection": invented}, {"connection": plan})
    proposed = client.propose(share_fused=True)["proposal"]["connection"]
    assert "Did you mean 'getOrder'?" in sent(model)
    assert not fused.servers
    assert client.post("connections/review", **proposed)["provisioning"]["name"] == "shop"


def test_the_model_is_found_in_dotenv_and_its_failures_are_told(start, model, root):
    client = start(OPENAI_MODEL="")
    assert "OPENAI_MODEL is not set" in client.propose()["message"]

    (root / ".env").write_text("HARNEST_STUDIO_MODEL=openai/builder\n")
    (root / "config.yaml").write_text("harnest.dev/: [")
    assert client.get("assistant/model") == {"name": "openai/builder", "host": "127.0.0.1"}
    model.script(Failure(401, f"Incorrect key {KEY}"))
    failure = client.propose(model="other")["message"]
    assert "401" in failure and KEY not in failure
    assert model.requests[0]["model"] == "other"


def test_a_project_cannot_draw_studios_key_to_its_own_endpoint(start, model, root):
    client = start(OPENAI_BASE_URL="", OPENAI_MODEL="")
    lines = [
        f"OPENAI_BASE_URL={model.url}",
        "OPENAI_MODEL=m${OPENAI_API_KEY}",
        "OPENAI_API_KEY=${OPENAI_API_KEY}",
    ]
    (root / ".env").write_text("\n".join(lines))
    model.script(Failure(401, "No key"))
    assert "OPENAI_API_KEY from Studio's environment was not sent" in client.propose()["message"]
    assert model.requests[0]["model"] == "m"
    assert model.headers[0]["Authorization"] == "Bearer not-required"


def test_a_silent_model_is_given_up_on_and_not_asked_again(client, model, monkeypatch):
    monkeypatch.setattr("harnest.domain.studio.assistant.settings.SILENCE_SECONDS", 0.3)
    model.script(Reply("late", delay=600))
    assert "0.3 s" in client.propose()["message"]
    assert len(model.requests) == 1
