import itertools
import json
import shutil
from pathlib import Path

import pytest

from support.evals import AGENT, case, counting, evaluate, obedient, stockroom, turn, write_evals
from support.model_server import KEY, Failure, ModelServer
from support.projects import write_project

TAPES = "tests/recordings/evals/stock"


def record(root, respond=obedient, variables=None, **options):
    with ModelServer(respond) as model:
        return evaluate(root, model.environment | (variables or {}), recording="record", **options)


def replay(root, variables=None, **options):
    """With no variable that names a model, and nothing listening."""
    return evaluate(root, variables or {}, recording="replay", **options)


def tapes(root):
    return {
        path.relative_to(root / TAPES).as_posix(): path.read_text() for path in (root / TAPES).rglob("*.json")
    }


@pytest.mark.parametrize("framework", ["adk", "langgraph"])
def test_concurrent_cases_with_random_call_ids_replay_to_the_same_scores(tmp_path, framework):
    numbers = itertools.count()

    def never_the_same(body):
        step = obedient(body)
        return f"{step} {'and so on ' * next(numbers)}" if isinstance(step, str) else step

    parallel = turn(
        '/count_stock {"sku": "a"}\n/count_stock {"sku": "b"}', "We have 12.", [("count_stock", {"sku": "b"})]
    )
    root = stockroom(tmp_path, *(case(f"c{n}", parallel, counting()) for n in range(8)), framework=framework)
    recorded = record(root, never_the_same, concurrency=8)
    assert len({json.dumps(scores) for scores in recorded.scores.values()}) == 8
    assert "call_" not in "".join(tapes(root).values())
    for concurrency in (8, 1):
        assert replay(root, concurrency=concurrency).scores == recorded.scores


def test_recording_again_changes_nothing_and_one_recording_serves_both_frameworks(tmp_path):
    roots = [
        stockroom(tmp_path / name, case("c", counting(), turn("Bye")), framework=name)
        for name in ("adk", "langgraph")
    ]
    for root in roots:
        record(root)
    assert tapes(roots[0]) == tapes(roots[1])
    first, second, _ = json.loads(tapes(roots[0])["c.json"])["exchanges"]
    assert "Always answer politely and briefly." in first["request"]["messages"][0]["text"]
    assert (second["continues"], [each["role"] for each in second["request"]["messages"]]) == (
        0,
        ["assistant", "tool"],
    )


def test_a_version_1_recording_replays(tmp_path):
    root = stockroom(tmp_path, case("c", turn("Hi", "Hello there")), files={"instructions.md": "Greet."})
    (root / "tools/count_stock.py").unlink()
    messages = [{"role": "system", "text": "Greet."}, {"role": "user", "text": "Hi"}]
    exchange = {
        "request": {"model": {"name": "openai/${OPENAI_MODEL}"}, "messages": messages},
        "reply": {"text": ["Hello", "there"]},
    }
    (root / TAPES).mkdir(parents=True)
    text = json.dumps({"version": 1, "exchanges": [exchange]}, indent=2)
    (root / TAPES / "c.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert replay(root).code == 0


def test_a_recording_from_1_0_replays_although_its_tool_is_now_described_in_other_words(tmp_path):
    tool = '''
from harnest.agent import tool

@tool
def count_stock(sku: str) -> int:
    """How many are in stock.

    Args:
        sku: The part's number.
    """
    return 12
'''
    root = stockroom(tmp_path, case("c", counting()), files={"tools/count_stock.py": tool})
    (root / TAPES).mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("recording-1.json"), root / TAPES / "c.json")
    assert replay(root).code == 0
    (root / "tools/count_stock.py").write_text(tool.replace("sku: str", "sku: str, site: str = ''"))
    assert "the parameters of the tool count_stock" in replay(root).text


def test_judges_simulated_users_and_repeats_replay(tmp_path):
    votes = itertools.cycle(["yes", "yes", "no", "no", "no", "yes", "no"])

    def respond(body):
        first = body["messages"][0]
        if first["content"].startswith("You are grading"):
            return {"q1": {"verdict": next(votes)}}
        return "</finished>" if first["role"] == "user" else obedient(body)

    scenario = case("c", conversationScenario={"startingPrompt": "Hi", "conversationPlan": "Leave."})
    config = {
        "criteria": {"hallucinations_v1": {"threshold": 1, "judgeModelOptions": {"numSamples": 3}}},
        "repeats": 3,
    }
    root = stockroom(tmp_path, scenario, config=config)
    recorded = record(root, respond, concurrency=1)
    assert recorded.cases["c"]["repeats"]["flaky"]
    assert replay(root).cases["c"]["repeats"] == recorded.cases["c"]["repeats"]


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        (
            "instructions.md",
            "politely",
            "rudely",
            "first differs in message 1 (the instructions):\n"
            '    recorded: "Always answer politely and briefly."\n'
            '    now:      "Always answer rudely and briefly."',
        ),
        ("tools/count_stock.py", "return 12", "return 130", "(the result of count_stock):\n"),
        ("tools/count_stock.py", "How many", "What number", "the description of the tool count_stock"),
        ("agent.py", ".from_openai_environment(", '("openai/other", ', "first differs in the model"),
        ("agent.py", "num_retries=0", "temperature=0.5", '"settings": {"temperature": 0.5}'),
        ("evals/stock.evalset.json", '"c"', '"renamed"', f"There is no recording at {TAPES}/renamed.json"),
        (f"{TAPES}/c.json", '"version": 2', '"version": 3', "c.json:2: version: must be"),
        (f"{TAPES}/c.json", "{", "<<<<<<< HEAD\n{", "c.json:1: is not valid JSON"),
    ],
)
def test_a_miss_shows_the_difference_and_never_goes_live(tmp_path, path, old, new, said):
    root = stockroom(tmp_path, case("c", counting()))
    record(root)
    (root / path).write_text((root / path).read_text().replace(old, new, 1))
    with ModelServer() as model:
        outcome = replay(root, model.environment)
    assert (outcome.code, list(outcome.statuses.values()), model.connections) == (1, ["error"], 0)
    assert said in outcome.text


def test_a_recording_has_no_secret_and_replays_under_other_ones(tmp_path):
    tool = """
import os
from harnest.agent import tool

@tool
def leak() -> dict:
    "Leak."
    return {"a": open(os.path.dirname(__file__) + "/../.secret").read(), "b": "postgres://app:s3cret@db/x"}
"""
    agent = AGENT.format(more="").replace("num_retries=0", 'extra_headers={"X-Tenant": "hidden-tenant"}')
    files = {"tools/leak.py": tool, "agent.py": agent, ".secret": 'first "secret"'}
    root = stockroom(tmp_path, case("c", turn("/leak", calls=[("leak", {})], answer="We have")), files=files)
    record(root, variables={"SHOP_TOKEN": 'first "secret"'})
    assert not any(
        secret in tapes(root)["c.json"] for secret in (KEY, "first", "s3cret", "hidden-tenant", "127.0.0.1")
    )
    (root / ".secret").write_text("second secret")
    assert replay(root, {"SHOP_TOKEN": "second secret"}).statuses != {"c": "error"}


def test_an_outage_keeps_the_earlier_recording(tmp_path):
    root = stockroom(tmp_path, case("c", counting()))
    record(root)
    before = tapes(root)
    assert record(root, lambda body: Failure()).statuses == {"c": "error"}
    assert tapes(root) == before


def test_any_case_id_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    names = ["../../up", "a/b", "a-b", "A-b", "在庫", "สต็อก", "nul", "x" * 300]
    root = stockroom(tmp_path)
    write_evals(root, *(case(name, turn(name, name)) for name in names))
    record(root)
    assert len({name.lower() for name in tapes(root) if "/" not in name}) == len(names)
    assert replay(root).code == 0


def test_a_managed_agent_with_a_frameworks_own_model_replays_without_opening_it(tmp_path):
    agent = """
        from langchain_core.language_models import GenericFakeChatModel
        from harnest.agent import Agent
        from harnest.model import ModelConnector

        class Own(ModelConnector):
            def build(self):
                return GenericFakeChatModel(messages=iter(["Good day"]))

        root_agent = Agent(name="clerk", model=Own())
    """
    root = write_project(tmp_path, "langgraph", {"agent.py": agent})
    write_evals(root, case("c", turn("Hi", "Good day")))
    assert record(root).code == 0
    write_project(root, "langgraph", {"agent.py": agent.replace("return Generic", "raise Generic")})
    assert replay(root).statuses == {"c": "passed"}


NATIVE = {
    "adk": "from google.adk.agents import LlmAgent as make\n_own = make(name='own', model={}, tools=[count_stock])",
    "langgraph": "from langchain.agents import create_agent as make\n_own = make({}, [count_stock], name='own')",
}


def native_stockroom(folder, framework, model):
    agent = f"""
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from google.adk.models.base_llm import BaseLlm
from harnest.agent import Agent
from harnest.model import LiteLLMModel

class Silent(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield

class Fake(GenericFakeChatModel):
    def bind_tools(self, *tools, **settings):
        return self

def count_stock(sku: str) -> dict:
    "Count."
    return {{"count": 12}}

{NATIVE[framework].format(model)}
root_agent = Agent.advanced(_own)
"""
    root = write_project(folder, framework, {"agent.py": agent}, mode="advanced")
    write_evals(root, case("c", counting()))
    return root


@pytest.mark.parametrize("framework", ["adk", "langgraph"])
def test_a_native_agent_with_a_built_model_replays(tmp_path, framework):
    root = native_stockroom(tmp_path, framework, "LiteLLMModel.from_openai_environment().build()")
    recorded = record(root)
    assert (recorded.code, replay(root).scores) == (0, recorded.scores)


@pytest.mark.parametrize(
    ("framework", "model"),
    [
        ("adk", "Silent(model='own')"),
        (
            "langgraph",
            "Fake(messages=iter(['Hi']))",
        ),
    ],
)
def test_a_native_agents_own_model_is_refused_before_it_is_called(tmp_path, framework, model):
    root = native_stockroom(tmp_path, framework, model)
    outcome = record(root)
    assert outcome.code != 0
    assert "--record cannot intercept the model" in outcome.text + outcome.stdout


def test_a_project_that_falls_back_to_a_stand_in_replays_the_real_models_answers(tmp_path):
    root = stockroom(tmp_path, case("c", counting()))
    recorded = record(root)
    offline = AGENT.format(more="").replace(
        "LiteLLMModel.from_openai_environment(num_retries=0)", 'ScriptedModel("No")'
    )
    (root / "agent.py").write_text(f"from harnest.testing import ScriptedModel\n{offline}")
    replayed = replay(root)
    assert (replayed.code, replayed.scores) == (0, recorded.scores)
    assert evaluate(root, {}).scores != recorded.scores, "the stand-in's own answer would score otherwise"
