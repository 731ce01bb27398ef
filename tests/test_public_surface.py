"""What users import. A change here is a change to the product, and belongs in the changelog."""

import ast
import builtins
from importlib import import_module
from pathlib import Path

import pytest

import harnest
from harnest.agent.approval import ApprovalDenied
from harnest.context import ContextResourceError
from harnest.credentials import CredentialError
from harnest.errors import AuthoringError, CallerError, HarnestError, RunFailed
from harnest.structured import StructuredOutputError

PACKAGE = Path(harnest.__file__).parent
LAYERS = ("adapters", "domain", "entrypoints")
NOT_ON_THE_ROOT = "harnest.adapters.bundled.recipes"
"""The build hook runs it before Harnest is installed."""

EXPORTS = {
    "harnest.a2a": "A2AClient A2AClientError A2AResult A2AUpdate RemoteAgent RemoteAgentError",
    "harnest.agent": """
        Agent AgentDefinition AgentRuntimePermissionError AgentRuntimePrincipal ClientToolError SubAgent
        SubAgentClosedError SubAgentDepthError SubAgentError SubAgentUnavailableError ToolCallRequest
        client_input client_tool instruction_file tool
    """,
    "harnest.agent.approval": """
        ApprovalDenied ApprovalEnforcementError ApprovalError ApprovalExpired request_human_approval
        require_human_approval
    """,
    "harnest.assets": """
        AssetMediaMetadata AssetNotFoundError AssetQuotaError AssetRecord AssetScope AssetStorage AssetStore
        AssetStoreError AssetURLStorage AssetValidationError MemoryAssetStore Stored
    """,
    "harnest.content": """
        AssetRef Audio AudioConstraints ContentPart Data File FileConstraints Image ImageConstraints Text Video
        VideoConstraints constraint_schema_extension content_constraints content_schema_extension
    """,
    "harnest.auth": "AuthPrincipal AuthenticationError ConnectionContext",
    "harnest.authoring": """
        ChangeKind ChangePlan Pack ProjectContext ProjectError ProjectPack ProjectPlan ProjectPlanner
        WritePolicy apply_project_plan load_pack
    """,
    "harnest.context": """
        AgentContext AgentPendingResponse AgentResponse AgentSessionNotFoundError
        ContextResourceError ContextUnavailableError MemoryContext current
        extensions mcp provider resource storage
    """,
    "harnest.continuation": """
        ContinuationConflictError ContinuationError ContinuationFailure ContinuationRecord
        ContinuationValidationError
    """,
    "harnest.credentials": """
        Credential CredentialError CredentialProvider CredentialProviderError CredentialRequest
        CredentialUnavailableError
    """,
    "harnest.cron": """
        Cron CronConflictError CronJob CronNotFoundError CronRuntimeError CronUnavailableError cancel create cron
        delete get list pause resume update
    """,
    "harnest.durable": "current_native_durable_call",
    "harnest.external_continuation": "ExternalContinuationFailed ExternalContinuationUnavailableError",
    "harnest.errors": "AuthoringError CallerError Diagnostic HarnestError InvalidProject RunFailed",
    "harnest.eval_capture": """
        CaptureEvent CaptureRecord CaptureStore LocalCaptureStore ToolActivity default_redactor
    """,
    "harnest.evaluation": "MetricContext MetricScore metric",
    "harnest.extensions": """
        Extension ExtensionCapabilityError ExtensionContext ExtensionContextUnavailableError
        ExtensionStartContext extension_mutation
    """,
    "harnest.tokens": """
        TokenBudgetExceeded TokenCount TokenPolicy TokenPolicyError TokenReport TokenRequest token_policy_scope
    """,
    "harnest.graph": "Edge Event Graph GraphContext Join START node",
    "harnest.http": "AgentInvoker AgentResponse HTTPCallRequest HTTPHookContext HTTPResponseHead",
    "harnest.lifecycle": """
        DROP_EVENT HookContext ModelCallRequest ModelCallResponse ModelMessage agent authenticate
        credential_provider evals framework_extension http http_routes mcp model output_policy resource
        storage telemetry_exporter tool
    """,
    "harnest.logging": "EventLogger get_logger",
    "harnest.mcp": """
        MCPClient MCPClientContext MCPClientLifecycle MCPError MCPHTTPClientOptions MCPResourceError
        MCPToolCallRequest MCPToolError
    """,
    "harnest.memory": """
        InMemoryStore MemoryCleanupPage MemoryConflictError MemoryPage MemoryRecord MemoryScope
        MemoryStorageError MemoryStore PostgresMemoryStore RedisMemoryStore
    """,
    "harnest.model": """
        LiteLLMModel Message Model ModelConnector ModelError ModelReply ModelRequest ToolCall Usage
        resolve_model
    """,
    "harnest.output": "AgentMetadataMode OutputPolicy",
    "harnest.runtime": "InvocationRequest InvocationResult",
    "harnest.sandbox": """
        Sandbox SandboxBudget SandboxCancelledError SandboxContext SandboxExecutionError SandboxFile
        SandboxInputFilesUnsupportedError SandboxNetworkMode SandboxNetworkPolicy
        SandboxPolicyUnsupportedError SandboxProvider SandboxProviderCapabilities SandboxRequest
        SandboxResult SandboxStatus control
    """,
    "harnest.store": "MemoryStore PostgresStore RedisStore",
    "harnest.structured": "StructuredOutputError",
    "harnest.task": """
        MemoryTaskStore PostgresTaskStore Task TaskCancelledError TaskError TaskFailedError TaskHandle
        TaskNotFoundError TaskUnavailableError task
    """,
    "harnest.testing": """
        AgentTestError MemoryStoreConformanceMixin Message ModelError ModelReply ModelRequest ScriptedModel
        SmokeClient ToolCall Usage call call_named_tool
    """,
    "harnest.telemetry": """
        TelemetryExporter TelemetryExporterError TelemetryState configure_observability get_tracer
        instrument_fastapi
    """,
    "harnest.tracing": "current_trace_ids get_tracer span traced",
    "harnest.ui": "emit",
    "harnest_postgres": "PostgresMemoryStore PostgresStore",
    "harnest_redis": "RedisMemoryStore RedisStore",
}


def module_name(file):
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def classes_in(file):
    return [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ClassDef)]


def test_every_public_module_is_listed():
    files = [file for file in PACKAGE.rglob("*.py") if file.relative_to(PACKAGE).parts[0] not in LAYERS]
    found = {module_name(file) for file in files} - {"harnest", "harnest.__main__"}
    assert found == {name for name in EXPORTS if name.startswith("harnest.")}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_public_module_exports_exactly_these_names(name):
    module = import_module(name)
    assert sorted(module.__all__) == EXPORTS[name].split()
    assert [each for each in module.__all__ if not hasattr(module, each)] == []


@pytest.mark.parametrize("name", sorted(EXPORTS.keys() - {"harnest.model"}))
def test_a_public_module_only_re_exports(name):
    tree = ast.parse(Path(import_module(name).__file__).read_bytes())
    assert not [node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)]


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("domain.conversation.exchange", "TurnRequest"),
        ("domain.progress", "Notice StepEnded StepStarted"),
        ("entrypoints.containers.agent", "AgentContainer running"),
        ("entrypoints.containers.harness", "HarnessContainer"),
        ("entrypoints.containers.tool", "ToolContainer"),
    ],
)
def test_what_embedders_import_is_defined_where_the_manual_says(module, names):
    found = import_module(f"harnest.{module}")
    assert {getattr(found, name).__module__ for name in names.split()} == {found.__name__}


def test_every_exception_derives_from_the_root():
    """Those on `BaseException` are signals, which no handler of errors may catch."""
    builtin = {
        name
        for name, kind in vars(builtins).items()
        if isinstance(kind, type) and issubclass(kind, Exception)
    }
    on_builtins = [
        getattr(import_module(module_name(file)), node.name)
        for file in PACKAGE.rglob("*.py")
        if not module_name(file).startswith(NOT_ON_THE_ROOT)
        for node in classes_in(file)
        if builtin & set(map(ast.unparse, node.bases))
    ]
    assert HarnestError in on_builtins
    assert [error for error in on_builtins if not issubclass(error, HarnestError)] == []


@pytest.mark.parametrize(
    ("error", "who_acts", "builtin"),
    [
        (ApprovalDenied, CallerError, RuntimeError),
        (ContextResourceError, AuthoringError, LookupError),
        (CredentialError, RunFailed, RuntimeError),
        (StructuredOutputError, RunFailed, ValueError),
    ],
)
def test_an_error_says_who_must_act_and_is_still_caught_as_a_builtin(error, who_acts, builtin):
    assert issubclass(error, who_acts)
    assert issubclass(error, builtin)
