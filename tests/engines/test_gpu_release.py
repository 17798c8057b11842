"""Every name that we use is in the release that requirements/gpu.txt pins."""

import ast
import re
import tomllib

import pytest
import yaml
from msgspec import inspect

from aspectstream.engines import hardware, remote
from tests.engines import release
from tests.engines.release import FUNCTIONS, ROOT, AbsentError, find

ENGINES = ROOT / "worker/aspectstream/engines"
CODE = sorted([*ROOT.glob("worker/**/*.py"), *ROOT.glob("benchmarks/**/*.py")])
CALLERS = [file for file in CODE if re.search(r"from vllm\b|\.llm\b", file.read_text())]
CHART = ROOT / "helm/aspectstream"
COMPLETIONS = "vllm.entrypoints.openai.completion.protocol"
SERVING = "vllm.entrypoints.serve.engine.protocol"

# What our code calls the objects that it passes around as Any.
UNTYPED = {
    "llm": ("vllm", "AsyncLLMEngine"),
    "arguments": ("vllm", "AsyncEngineArgs"),
    "output": ("vllm", "RequestOutput"),
    "logprobs": ("vllm.logprobs", "FlatLogprobs"),
}


def follow(node, scope):
    """Walks our code in order, looking up each use of vLLM. Returns what `node` is, if vLLM's."""
    match node:
        case ast.ImportFrom(module=module) if module and module.split(".")[0] == "vllm":
            scope |= {one.asname or one.name: find(module, one.name) for one in node.names}
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            inner = dict(scope)
            for one in node.args.args + node.args.kwonlyargs:
                inner[one.arg] = follow(one.annotation, scope)
            for statement in node.body:
                follow(statement, inner)
        case ast.Assign(targets=[target], value=value) | ast.comprehension(target, value):
            follow(target, scope)
            names = [one.id for one in getattr(target, "elts", [target]) if hasattr(one, "id")]
            scope |= dict.fromkeys(names, follow(value, scope))
        case ast.ListComp() | ast.GeneratorExp():
            return [follow(part, scope) for part in (*node.generators, node.elt)][-1]
        case ast.Name(id=name):
            return scope.get(name) or (find(*UNTYPED[name]) if name in UNTYPED else None)
        case ast.Attribute(value=value, attr=name):
            if (owner := follow(value, scope)) and isinstance(owner.node, ast.ClassDef):
                return release.attribute(owner, name)
            return find(*UNTYPED[name]) if name == "llm" else None
        case ast.Call():
            for value in (*node.args, *node.keywords):
                follow(value, scope)
            if callee := follow(node.func, scope):
                check_fields(callee, {one.arg: None for one in node.keywords if one.arg})
                if isinstance(callee.node, FUNCTIONS):
                    return release.kind(callee.module, callee.node.returns)
            return callee
        case ast.Await(value=value):
            return follow(value, scope)
        case ast.AST():
            for child in ast.iter_child_nodes(node):
                follow(child, scope)
    return None


def check_fields(owner, fields):
    for name, value in fields.items():
        kind = release.parameter(owner, name)
        if isinstance(value, dict) and value:
            check_fields(kind, value)
        elif isinstance(value, str) and kind and isinstance(kind.node, ast.Tuple):
            assert value in ast.literal_eval(kind.node), f"{name} cannot be {value}"


def keys(node):
    """The keys of the dictionaries in a piece of code, nested as they are there."""
    if isinstance(node, ast.Dict):
        return {key.value: keys(one) for key, one in zip(node.keys, node.values, strict=True)}
    if isinstance(node, ast.keyword) and node.arg == "headers":
        return {}
    return {key: one for child in ast.iter_child_nodes(node) for key, one in keys(child).items()}


def shape(kind):
    if isinstance(kind, inspect.StructType):
        return {field.encode_name: shape(field.type) for field in kind.fields}
    parts = getattr(kind, "types", None) or getattr(kind, "item_types", None)
    inner = parts[0] if parts else getattr(kind, "item_type", None)
    return inner and shape(inner)


@pytest.mark.parametrize("file", CALLERS, ids=lambda file: file.name)
def test_imports_keywords_and_attributes_exist(file):
    follow(ast.parse(file.read_text()), {})


@pytest.mark.parametrize(
    "code",
    [
        "from vllm.absent import tokens_input",
        "from vllm.inputs import absent",
        "from vllm import SamplingParams; SamplingParams(absent=1)",
        "from vllm.sampling_params import RequestOutputKind as Kind; Kind.absent",
        "config = self.llm.vllm_config; config.cache_config.absent",
        "self.llm.generate(absent=1)",
        "arguments.create_model_config().absent",
        "[answer] = output.outputs; answer.logprobs.absent",
        "[one.absent async for one in self.llm.generate()]",
    ],
)
def test_an_absent_name_is_caught(code):
    with pytest.raises(AbsentError, match="absent"):
        follow(ast.parse(code), {})


@pytest.mark.parametrize("device", [hardware.GPU, hardware.CPU], ids=["gpu", "cpu"])
def test_engine_arguments_exist(device, monkeypatch):
    monkeypatch.setattr(hardware, "cpu_dtype", lambda: "bfloat16")
    check_fields(find("vllm", "AsyncEngineArgs"), hardware.engine_arguments(device))


def test_an_unknown_choice_is_caught():
    arguments = {"structured_outputs_config": {"backend": "absent"}}
    with pytest.raises(AssertionError, match="backend cannot be absent"):
        check_fields(find("vllm", "AsyncEngineArgs"), arguments)


def test_variables_are_read():
    deployment = [*CHART.glob("templates/*.*"), *ROOT.glob("docker/*.yaml")]
    text = "".join(file.read_text() for file in [*CODE, *deployment, ROOT / "docker/Dockerfile"])
    ours = set(re.findall(r"\bVLLM_\w+", text))
    assert ours
    assert ours <= keys(release.names("vllm.envs")["environment_variables"]).keys()


def test_the_plugin_is_loaded_and_silences_a_real_logger():
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    assert release.names("vllm.plugins")["DEFAULT_PLUGINS_GROUP"].value.value in groups

    [logger] = re.findall(r'getLogger\("(vllm.*?)"', (ENGINES / "launching.py").read_text())
    assert "init_logger(__name__)" in release.read(logger)
    assert find(logger, "dump_engine_exception")


def test_the_server_takes_what_we_send_and_sends_what_we_read():
    code = (ENGINES / "remote.py").read_text()
    body = keys(ast.parse(code))
    assert "prompt" in body
    check_fields(find(COMPLETIONS, "CompletionRequest"), body)

    check_fields(find(SERVING, "ModelList"), shape(inspect.type_info(remote._Models)))
    reply = shape(inspect.type_info(remote._Generation))
    check_fields(find(COMPLETIONS, "CompletionResponse"), reply)
    details = dict.fromkeys(re.findall(r'\.get\("(\w+)"', code))
    check_fields(find(SERVING, "PromptTokenUsageInfo"), details)


def test_the_server_takes_the_flags_of_the_chart():
    pool = yaml.safe_load((CHART / "values.yaml").read_text())["pool"]
    assert f":v{release.pin().split()[0].removeprefix('vllm==')}" in pool["image"]

    fixed = re.findall(r"--([a-z][\w-]+)=", (CHART / "templates/pool.yaml").read_text())
    for flag, value in (dict.fromkeys(fixed) | pool["arguments"]).items():
        # The engine's flags are written out, and the front end's are made from its fields.
        if f'"--{flag}"' in release.read("vllm.engine.arg_utils"):
            owner = find("vllm", "AsyncEngineArgs")
        else:
            owner = find("vllm.entrypoints.common.cli_args", "FrontendArgs")
        check_fields(owner, {flag.replace("-", "_"): value})
