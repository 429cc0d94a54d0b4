#!/bin/sh
# Create .venv with the Python version in .python-version, whichever version is the default.
# An existing .venv of that version is reused.
set -eu
cd "$(dirname "$0")/.."
version=$(cat .python-version)

has_version() {
    case $("$1" --version 2>/dev/null) in "Python $version."*) ;; *) return 1 ;; esac
}

if has_version .venv/bin/python && [ -x .venv/bin/pip ]; then
    exit 0
elif has_version "python$version"; then
    exec "python$version" -m venv --clear .venv
fi

echo "python$version is not on PATH; using uv to find or download it." >&2
if ! command -v uv >/dev/null; then
    uv_directory=$(mktemp -d)
    trap 'rm -rf "$uv_directory"' EXIT
    # Outside the clone, pyenv ignores .python-version and runs the default interpreter.
    (cd "$uv_directory" && python3 -m venv . && bin/pip install --quiet uv)
    PATH="$PATH:$uv_directory/bin"
fi
uv venv --quiet --clear --seed --python "$version" .venv || {
    echo "Cannot create .venv: install Python $version and run the command again." >&2
    exit 1
}
