#!/bin/sh
# Makes a virtual environment with AgentPM and the pinned dependencies of one server. Run it in the repository's root.
#
#     sh deploy/install.sh task /opt/agentpm
set -eu
server=${1:?Name the server: task, dependency, brief, plane-bridge or gateway}
target=${2:?Name the folder to install in}

if ! command -v uv >/dev/null; then
    pip install --quiet --no-cache-dir "$(grep -o '^uv==[0-9.]*' requirements.lock)"
fi
python -m venv --without-pip "$target"
install() {
    uv pip install --quiet --python "$target/bin/python" "$@"
}
install --group "$server" --constraints requirements.lock
install --no-deps --build-constraints requirements.lock .
