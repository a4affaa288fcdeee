# List the recipes
default:
    @just --list

# Write the gRPC stubs, the tool snapshots and the references again
generate:
    ./run python -m scripts.generate_stubs
    ./run python -m scripts.generate_proto_reference
    ./run python -m scripts.generate_tool_reference
    ./run python -m scripts.generate_settings_reference

# Pin the dependencies of pyproject.toml in requirements.lock
lock:
    ./run uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 --generate-hashes --no-header --no-annotate --quiet -o requirements.lock

# Format the Python and proto files
format:
    ./run ruff check --fix --quiet --exit-zero
    ./run ruff format
    ./run buf format --write

# Check style, layering, the protos and that generated files are current
lint:
    ./run ruff check
    ./run ruff format --check
    ./run lint-imports
    ./run buf lint
    ./run python scripts/check_breaking.py
    ./run python -m scripts.generate_stubs --check
    ./run python -m scripts.generate_proto_reference --check
    ./run python -m scripts.generate_tool_reference --check
    ./run python -m scripts.generate_settings_reference --check

# Check the source's types
typecheck:
    ./run mypy

# Run the tests
test *arguments:
    ./run pytest {{ arguments }}

# Serve MCP on stdio
serve:
    @./run agentpm serve

# Run PostgreSQL, the four services and the HTTP gateway as plain processes
up *arguments:
    @./run python scripts/up.py {{ arguments }}

# Measure AgentPM beside Task Master and Backlog.md, as plans grow, and with 1,000 agents
bench *arguments:
    ./run python -m benchmarks.peers {{ arguments }}
    ./run python -m benchmarks.crowd
    ./run python -m benchmarks.scaling

# Kill 500 writers, with full disks and git rewinds in between, and 200 runners
chaos kills="500" runners="200":
    CHAOS_KILLS={{ kills }} CHAOS_RUNNER_KILLS={{ runners }} ./run pytest tests/e2e/chaos -s -n0

# Feed every parser this many times the inputs that the tests do
fuzz times="50":
    FUZZ_TIMES={{ times }} ./run pytest tests/integration/fuzz --timeout=0

# Try every limit from both sides under a memory cap, with plans of 100,000 tasks and 256 MB
limits *arguments:
    LARGE_LIMITS=1 ./run pytest tests/e2e/limits -s -n0 --timeout=0 {{ arguments }}
